package reviser

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/internal/revision"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// draft is an add-on's configs as the caches have them now.
type draft struct {
	spec v1alpha1.AddOnRevisionSpec
	// last is the newest revision, and lastWhole the newest without a problem. Each may be nil.
	last, lastWhole *v1alpha1.AddOnRevisionSpec

	definition *hub.Definition
	// refs are what it was made from, and configs those of them that exist.
	refs    []config.Ref
	configs config.Set
}

// draft returns nil for an add-on that we do not render.
func (r *Reviser) draft(ctx context.Context, name string) (*draft, error) {
	cma, defined := r.hub.Definitions.Get("", name)
	if handed, refusal := r.mode.HandedOver(cma); !defined || cma.DeletionTimestamp != nil || !handed || refusal != nil {
		return nil, nil //nolint:nilerr // The add-ons' status reports a refusal.
	}
	if !r.fleets.Follow(name) {
		return nil, hub.Behind("the clusters of add-on " + name)
	}
	d, revisions := &draft{definition: cma}, r.hub.Rollouts.Of(name)
	for _, stored := range revisions {
		if d.last = &stored.Spec; stored.Spec.Problem == "" {
			d.lastWhole = d.last
		}
	}
	named := config.NamedBy(cma)
	refs := slices.Concat(named, revision.Shared(r.fleets.ByIndex(hub.ByName, name), d.lastWhole))
	if source.Select(r.sources, name, cma, refs) == nil {
		return nil, nil
	}

	var problem string
	if err := r.mode.Misconfigured(cma); err != nil {
		problem = err.Error()
	}
	pins := map[string]revision.Pins{}
	for _, ref := range refs {
		if slices.Contains(d.refs, ref) || !r.hub.Configs.Watches(ref.Kind()) {
			continue
		}
		d.refs = append(d.refs, ref)
		c, exists := r.hub.Configs.Get(ref)
		if !exists {
			// What only add-ons name is missed by those add-ons, and stops no other.
			if slices.Contains(named, ref) {
				problem = cmp.Or(problem, ref.String()+" is not found")
			}
			continue
		}
		pinned, err := r.pinner.Pin(ctx, name, c, revisions)
		if source.IsPermanent(err) {
			problem = cmp.Or(problem, fmt.Sprintf("%s: %v", ref, err))
		} else if err != nil {
			return nil, fmt.Errorf("pinning %s: %w", ref, err)
		}
		d.configs, pins[ref.Key()] = append(d.configs, c), pinned
	}
	d.spec = revision.Draft(cma, d.configs, pins, problem)
	return d, nil
}

// confirm asks the hub whether a draft is current. One from a cache that lags behind
// another replica's would come after a newer revision, and so take its edit back.
func (r *Reviser) confirm(ctx context.Context, d *draft) error {
	live, err := r.hub.Client.Addon.AddonV1alpha1().ClusterManagementAddOns().Get(ctx, d.definition.Name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading ClusterManagementAddOn %s: %w", d.definition.Name, err)
	} else if live.ResourceVersion != d.definition.ResourceVersion {
		return hub.Behind("ClusterManagementAddOn " + live.Name)
	}
	for _, ref := range d.refs {
		var drafted, current string
		if i := slices.IndexFunc(d.configs, func(c config.Config) bool { return c.Ref == ref }); i >= 0 {
			drafted = d.configs[i].Hash
		}
		if c, err := r.hub.Configs.Read(ctx, ref); err == nil {
			current = c.Hash
		} else if !apierrors.IsNotFound(err) {
			return err
		}
		if drafted != current {
			return hub.Behind(ref.String())
		}
	}
	return nil
}
