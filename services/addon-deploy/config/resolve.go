package config

import (
	"cmp"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
)

// Resolve is [ResolveOn] for a cluster of which nothing else is known.
func Resolve(cma *addonv1alpha1.ClusterManagementAddOn, addon *addonv1alpha1.ManagedClusterAddOn, placements []addonv1alpha1.PlacementRef) []Ref {
	return ResolveOn(cma, addon, nil, placements)
}

// ResolveOn returns an add-on's configs, sorted by group and resource, with the
// inherited ones last. For each kind, the add-on's own configs replace those of
// the last placement that chose its cluster, which replace those of the last
// choice by label that matches it, which replace the defaults. cluster may be nil,
// and placements are those that chose it.
//
// If cma is nil, because it was deleted, the configs that [Record] left on the
// add-on stand in for it.
func ResolveOn(cma *addonv1alpha1.ClusterManagementAddOn, addon *addonv1alpha1.ManagedClusterAddOn,
	cluster *clusterv1.ManagedCluster, placements []addonv1alpha1.PlacementRef,
) []Ref {
	layers := [][]Ref{refs(addon.Spec.Configs)}
	var inherited []Ref
	merge := addon.Annotations[api.MergeVariablesAnnotation] == "true"
	if cma != nil {
		layers = append(layers, placed(cma, placements))
		if cluster != nil {
			layers = append(layers, chosen(cma, cluster.Labels)...)
		}
		layers = append(layers, Defaults(cma))
		merge = merge || cma.Annotations[api.MergeVariablesAnnotation] == "true"
	} else {
		var used []Ref
		used, inherited = recorded(addon)
		layers, merge = append(layers, used), false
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

// NamedBy returns every config that a ClusterManagementAddOn names.
func NamedBy(cma *addonv1alpha1.ClusterManagementAddOn) []Ref {
	named := Defaults(cma)
	for _, placement := range cma.Spec.InstallStrategy.Placements {
		named = append(named, refs(placement.Configs)...)
	}
	choices, _ := choicesOf(cma) // ChoosesByLabel reports that.
	for _, c := range choices {
		named = append(named, c.configs...)
	}
	return named
}

// Record returns the value of [api.ConfigsAnnotation] that stands for resolved.
func Record(resolved []Ref) string {
	value, _ := json.Marshal(append([]Ref{}, resolved...)) // Strings and booleans always encode.
	return string(value)
}

func recorded(addon *addonv1alpha1.ManagedClusterAddOn) (used, inherited []Ref) {
	var all []Ref
	if json.Unmarshal([]byte(addon.Annotations[api.ConfigsAnnotation]), &all) != nil {
		return nil, nil
	}
	for _, ref := range all {
		if ref.Inherited {
			inherited = append(inherited, ref)
		} else {
			used = append(used, ref)
		}
	}
	return used, inherited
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
