package config

import (
	"cmp"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
)

// Resolve returns an add-on's configs, sorted by group and resource, with the
// inherited ones last. For each kind, the add-on's own configs replace those of
// the last placement that chose its cluster, which replace the defaults.
// placements are those that chose the cluster.
//
// If cma is nil, because it was deleted, the configs that [Record] left on the
// add-on stand in for it.
func Resolve(cma *addonv1alpha1.ClusterManagementAddOn, addon *addonv1alpha1.ManagedClusterAddOn, placements []addonv1alpha1.PlacementRef) []Ref {
	layers := [][]Ref{refs(addon.Spec.Configs)}
	var inherited []Ref
	merge := addon.Annotations[api.MergeVariablesAnnotation] == "true"
	if cma != nil {
		layers = append(layers, placed(cma, placements), Defaults(cma))
		merge = merge || cma.Annotations[api.MergeVariablesAnnotation] == "true"
	} else {
		var chosen []Ref
		chosen, inherited = recorded(addon)
		layers, merge = append(layers, chosen), false
	}

	var resolved []Ref
	decided := map[schema.GroupResource]bool{}
	for _, layer := range layers {
		for _, ref := range layer {
			switch {
			case slices.Contains(resolved, ref):
			case !decided[ref.Kind()]:
				resolved = append(resolved, ref)
			case merge && ref.Kind() == DeploymentConfigs.GroupResource():
				ref.Inherited = true
				inherited = append(inherited, ref)
			}
		}
		for _, ref := range layer {
			decided[ref.Kind()] = true
		}
	}
	slices.SortStableFunc(resolved, func(a, b Ref) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource))
	})
	return append(resolved, inherited...)
}

// Defaults returns the configs that a ClusterManagementAddOn gives every cluster.
func Defaults(cma *addonv1alpha1.ClusterManagementAddOn) []Ref {
	var defaults []Ref
	for _, supported := range cma.Spec.SupportedConfigs {
		if supported.DefaultConfig != nil {
			defaults = append(defaults, NewRef(supported.ConfigGroupResource, *supported.DefaultConfig))
		}
	}
	return defaults
}

// Record returns the value of [api.ConfigsAnnotation] that stands for resolved.
func Record(resolved []Ref) string {
	value, _ := json.Marshal(append([]Ref{}, resolved...)) // Strings and booleans always encode.
	return string(value)
}

func recorded(addon *addonv1alpha1.ManagedClusterAddOn) (chosen, inherited []Ref) {
	var all []Ref
	if json.Unmarshal([]byte(addon.Annotations[api.ConfigsAnnotation]), &all) != nil {
		return nil, nil
	}
	for _, ref := range all {
		if ref.Inherited {
			inherited = append(inherited, ref)
		} else {
			chosen = append(chosen, ref)
		}
	}
	return chosen, inherited
}

func placed(cma *addonv1alpha1.ClusterManagementAddOn, placements []addonv1alpha1.PlacementRef) []Ref {
	if cma.Spec.InstallStrategy.Type != addonv1alpha1.AddonInstallStrategyPlacements {
		return nil
	}
	for _, strategy := range slices.Backward(cma.Spec.InstallStrategy.Placements) {
		if slices.Contains(placements, strategy.PlacementRef) {
			return refs(strategy.Configs)
		}
	}
	return nil
}

func refs(configs []addonv1alpha1.AddOnConfig) []Ref {
	all := make([]Ref, len(configs))
	for i, c := range configs {
		all[i] = NewRef(c.ConfigGroupResource, c.ConfigReferent)
	}
	return all
}
