package controller

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

// resume continues from Helm's history, if that is all there is of a release that the
// add-on made: it was detached, or our namespace was lost. Nothing is rendered, so no
// hook runs and no generated value changes.
func (r release) resume(ctx context.Context) error {
	if r.state.Latest.Exists() || r.setback.generation == r.Generation && r.DeletionTimestamp == nil {
		return nil
	}
	record, err := r.cluster.History(r.releaseName()).Latest(ctx)
	if apierrors.IsForbidden(err) {
		return nil // The account has installed nothing then, and making a revision will say why.
	} else if err != nil || record == nil || record.Origin.AddOn != r.Name {
		return err
	}
	revision, err := record.Revision()
	if err != nil {
		return err
	}
	resumed := state.Revision{
		Release: r.releaseName(), Number: record.Number, Upgrade: record.Origin.Upgrade, Inputs: record.Origin.Inputs,
		Stage: state.Deployed, Recorded: record.Info.Status,
	}
	if record.Info.Status != helmrelease.Deployed {
		// The history does not say how far it got, so another revision follows it.
		resumed.Inputs, resumed.Stage, resumed.Hooks = "", state.PreHooks, state.Progress{Failure: record.Info.Description, Tidied: true}
	}
	if err := r.inherit(ctx, helmrelease.Past{}); err != nil {
		return err
	}
	return r.begin(ctx, resumed, revision)
}

// inherit puts on the inventory what others installed for the release, so that whatever
// the next revision lacks is pruned.
func (r release) inherit(ctx context.Context, past helmrelease.Past) error {
	var objects []*unstructured.Unstructured
	if past.Offer != nil {
		for _, q := range past.Offer.Objects {
			objects = append(objects, q.Stub())
		}
	}
	revisions, err := r.cluster.History(r.releaseName()).Standing(ctx, past.Last)
	for _, revision := range revisions {
		objects = append(objects, revision.Objects...)
	}
	return errors.Join(err, r.adopt(ctx, objects))
}

// adopt lists objects without claiming them: the applier deletes one only if its own
// marks say that it is the release's.
func (r release) adopt(ctx context.Context, objects []*unstructured.Unstructured) error {
	manifests := make([]*manifest.Manifest, len(objects))
	for i, object := range objects {
		manifests[i] = manifest.New(object, r.Spec.Namespace)
	}
	r.applier.Resolve(ctx, manifests)
	for _, m := range manifests {
		if kubeclient.MayPass(m.Err, 0) {
			return m.Err // Its kind may well be served.
		}
		if m.Err == nil && !slices.ContainsFunc(r.state.Inventory, func(entry applier.Entry) bool { return entry.ID == m.ID() }) {
			r.state.Inventory = append(r.state.Inventory, inventory.For(m))
		}
	}
	return nil
}
