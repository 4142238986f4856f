package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/manifestconfig"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

// set describes the release's objects to the applier, but for their manifests.
func (r release) set(revision state.Revision) applier.Set {
	return applier.Set{
		Key: r.Name, Edition: fmt.Sprint(r.UID, r.Generation, revision.ID),
		Owner:  applier.Owner{AddOn: r.Name, Release: revision.Release, TakeOver: r.Spec.TakeOver},
		Client: r.cluster.Dynamic,
		Keep: func(id manifest.ID) bool {
			// The release's namespace may be anybody's, and holds its history.
			home := manifest.ID{Resource: "namespaces", Name: revision.Release.Namespace}
			return id == home || render.Outlives(precious[schema.GroupResource{Group: id.Group, Resource: id.Resource}], r.Spec.DeleteKinds)
		},
		DeletesContents: true,
		Inventory:       r.state.Inventory,
		Save: func(ctx context.Context, entries []applier.Entry) error {
			r.state.Inventory = entries
			return r.save(ctx)
		},
	}
}

// precious gives the kinds that may outlive a release.
var precious = map[schema.GroupResource]schema.GroupKind{
	{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}: {Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"},
	{Resource: "namespaces"}:             {Kind: "Namespace"},
	{Resource: "persistentvolumeclaims"}: {Kind: "PersistentVolumeClaim"},
}

// apply brings the cluster to a revision, or only to the groundwork that its first hooks
// need. It unpacks no manifest while the last result stands.
func (r release) apply(ctx context.Context, revision state.Revision, groundwork bool) error {
	set := r.set(revision)
	edition := fmt.Sprint(set.Edition, groundwork)
	due := !r.applied.recheckAt.IsZero() && !time.Now().Before(r.applied.recheckAt)
	if !r.disturbed.Swap(false) && r.applied.edition == edition && !due {
		return nil
	}
	r.applied.edition = ""
	content, err := r.store.Content(ctx, revision.ID)
	if err != nil {
		return err
	}
	l := r.lay(content, revision, groundwork)
	set.Manifests, set.Policy = l.manifests, func(m *manifest.Manifest) applier.Policy { return r.policy(l, m, revision) }
	if groundwork {
		set.Spare = func(manifest.ID) bool { return true }
	}
	result, err := r.applier.Apply(ctx, set)
	if r.shareCRDs(l, result) {
		set.Inventory = r.state.Inventory
		result, err = r.applier.Apply(ctx, set)
	}
	if result.Outcomes == nil {
		return err
	}
	r.applied = summarize(l.manifests, result, revision)
	if !groundwork {
		r.watch(l.manifests, result)
	}
	if err == nil {
		r.applied.edition = edition
	}
	return err
}

// layout is a revision's manifests, and where each comes from.
type layout struct {
	manifests []*manifest.Manifest
	// crds are those of crds/. namespace is the release's, if we add it.
	crds      []*manifest.Manifest
	namespace *manifest.Manifest
}

func (r release) lay(content state.Content, revision state.Revision, groundwork bool) (l layout) {
	isHome := func(m *manifest.Manifest) bool {
		return m.Meta.Group == "" && m.Meta.Kind == "Namespace" && m.Meta.Name == revision.Release.Namespace
	}
	for i, raw := range slices.Concat(content.CRDs, content.Objects) {
		m := manifest.Decode(raw)
		if r.Spec.StripCRDDescriptions && render.IsCRD(m.Object) {
			render.StripDescriptions(m.Object)
			m = manifest.New(m.Object, "")
		}
		if i < len(content.CRDs) {
			l.crds = append(l.crds, m)
		}
		if !groundwork || i < len(content.CRDs) || isHome(m) {
			l.manifests = append(l.manifests, m)
		}
	}
	// A ServiceAccount's namespace exists, and the account may have no right to see it.
	if r.Spec.ServiceAccountName == "" && !slices.ContainsFunc(l.manifests, isHome) {
		name := revision.Release.Namespace
		l.namespace = manifest.New(&unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name, "labels": map[string]any{"name": name}},
		}}, "")
		l.manifests = append(l.manifests, l.namespace)
	}
	return l
}

func (r release) policy(l layout, m *manifest.Manifest, revision state.Revision) applier.Policy {
	fromCRDs := slices.Contains(l.crds, m)
	policy := applier.Policy{Settled: revision.Stage > state.Applying, Unlabelled: fromCRDs || m == l.namespace, Recreate: r.Spec.Recreate}
	if strategy := manifestconfig.For(r.Spec.ManifestConfigs, m.Meta).UpdateStrategy; strategy != nil {
		policy.Strategy = *strategy
	}
	if m == l.namespace || fromCRDs && r.sharedCRDs[m.Meta.Name] && !r.Spec.TakeOver {
		policy.Strategy = workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeCreateOnly}
	}
	return policy
}

// shareCRDs notes those of crds/ that are somebody else's, and reports whether it found a
// new one. As in Helm, the release makes do with such a CRD as it is.
func (r release) shareCRDs(l layout, result applier.Result) (found bool) {
	for i, outcome := range result.Outcomes {
		m := l.manifests[i]
		if is[*applier.Conflict](outcome.Err) && slices.Contains(l.crds, m) && !r.sharedCRDs[m.Meta.Name] {
			r.sharedCRDs[m.Meta.Name], found = true, true
		}
	}
	return found
}
