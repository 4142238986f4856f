package fleet

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
)

const (
	selectorApplied = "SelectorApplied"
	removalHeld     = "RemovalHeld"
)

// selectorEntry is the entry of status.installProgressions that reports on the
// cluster selector: a ClusterManagementAddOn has conditions nowhere else. No
// placement can be in a namespace of this name.
var selectorEntry = addonv1alpha1.PlacementRef{Namespace: api.Group, Name: "cluster-selector"}

func selectorCondition(cma *hub.Definition) metav1.Condition {
	for _, entry := range cma.Status.InstallProgressions {
		if entry.PlacementRef == selectorEntry {
			return conditions.Get(entry.Conditions, selectorApplied)
		}
	}
	return metav1.Condition{}
}

// statusOf returns the status that stock's manager would write, with the
// condition of the selector, if there is one.
func statusOf(cma *hub.Definition, selector *metav1.Condition) *addonv1alpha1.ClusterManagementAddOnStatus {
	status, previous := &addonv1alpha1.ClusterManagementAddOnStatus{}, cma.Status.InstallProgressions
	for _, supported := range cma.Spec.SupportedConfigs {
		if supported.DefaultConfig != nil {
			status.DefaultConfigReferences = append(status.DefaultConfigReferences, addonv1alpha1.DefaultConfigReference{
				ConfigGroupResource: supported.ConfigGroupResource,
				DesiredConfig:       &addonv1alpha1.ConfigSpecHash{ConfigReferent: *supported.DefaultConfig},
			})
		}
	}
	report := func(ref addonv1alpha1.PlacementRef, condition metav1.Condition) {
		entry := addonv1alpha1.InstallProgression{PlacementRef: ref}
		if i := slices.IndexFunc(previous, func(p addonv1alpha1.InstallProgression) bool { return p.PlacementRef == ref }); i >= 0 {
			entry.Conditions = slices.Clone(previous[i].Conditions)
		}
		conditions.Set(&entry.Conditions, condition)
		status.InstallProgressions = append(status.InstallProgressions, entry)
	}
	if selector != nil {
		report(selectorEntry, *selector)
	}
	if cma.Spec.InstallStrategy.Type == addonv1alpha1.AddonInstallStrategyPlacements {
		for _, placement := range cma.Spec.InstallStrategy.Placements {
			report(placement.PlacementRef, conditions.False(addonv1alpha1.ManagedClusterAddOnConditionProgressing, "PlacementsUnsupported",
				"placements need stock OCM, so this one installs nothing and its configs are not used: use the annotation "+api.ClusterSelectorAnnotation))
		}
	}
	return status
}

// fillHashes hashes the configs that a status refers to. A missing one has none.
func fillHashes(status *addonv1alpha1.ClusterManagementAddOnStatus, configs *hub.Configs) {
	fill := func(kind addonv1alpha1.ConfigGroupResource, desired *addonv1alpha1.ConfigSpecHash) {
		if desired == nil {
			return
		}
		if ref := config.NewRef(kind, desired.ConfigReferent); configs.Watches(ref.Kind()) {
			found, _ := configs.Get(ref)
			desired.SpecHash = found.Hash
		}
	}
	for _, reference := range status.DefaultConfigReferences {
		fill(reference.ConfigGroupResource, reference.DesiredConfig)
	}
	for _, progression := range status.InstallProgressions {
		for _, reference := range progression.ConfigReferences {
			fill(reference.ConfigGroupResource, reference.DesiredConfig)
		}
	}
}
