package decide

import (
	"slices"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/mode"
	"pennant.dev/pennant/services/addon-deploy/internal/revision"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// Origin is what an add-on of ours is rendered from.
type Origin struct {
	Source source.Source
	Refs   []config.Ref
	// Definition is nil if it is gone, or no longer names anything that we render.
	Definition *definition
	// Pace is what a rollout allows, which Definition has to follow.
	Pace revision.Pace
}

// OriginOf finds the source of an add-on. It returns false for somebody else's.
// cma and cluster may be nil, and placements are those that chose the cluster.
func OriginOf(m mode.Mode, sources []source.Source, addon *addOn, cma *definition,
	cluster *clusterv1.ManagedCluster, placements []addonv1alpha1.PlacementRef,
) (Origin, bool) {
	_, recorded := addon.Annotations[api.ConfigsAnnotation]
	// An add-on that was taken back may still hold our finalizers, and nobody else will clear them.
	owed := recorded && (cma == nil || addon.DeletionTimestamp != nil && config.ClaimedByStock(cma) == nil)
	if handed, refusal := m.HandedOver(cma); refusal != nil || !handed && !owed {
		return Origin{}, false
	}
	if cma != nil {
		refs := config.ResolveOn(cma, addon, cluster, placements)
		if src := source.Select(sources, addon.Name, cma, refs); src != nil {
			return Origin{Source: src, Refs: refs, Definition: cma}, true
		}
		// One that a placement has dropped has no configs, but may have to stay for its hooks or dependents.
		if addon.DeletionTimestamp == nil || !recorded && !slices.Contains(addon.Finalizers, api.DependentsFinalizer) {
			return Origin{}, false
		}
	}

	refs := config.Resolve(nil, addon, nil)
	// Status may tell which source's prober to go on with. It names no object, so
	// nothing can be rendered from it.
	kinds := slices.Clone(refs)
	for _, kind := range addon.Status.SupportedConfigs {
		kinds = append(kinds, config.Ref{Group: kind.Group, Resource: kind.Resource})
	}
	src := source.Select(sources, addon.Name, nil, kinds)
	return Origin{Source: src, Refs: refs}, src != nil
}
