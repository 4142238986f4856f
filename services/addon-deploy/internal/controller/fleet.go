package controller

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/addon-deploy/config"
)

// selectorEntry is the entry of status.installProgressions that reports on the
// cluster selector: a ClusterManagementAddOn has conditions nowhere else. No
// placement can be in a namespace of this name.
var selectorEntry = addonv1alpha1.PlacementRef{Namespace: api.Group, Name: "cluster-selector"}

// fleetMemory is what one reconcile of a ClusterManagementAddOn leaves for the next.
type fleetMemory struct {
	leaving  sets.Set[types.UID]
	removeAt time.Time
	// warned holds the reasons that an Event has been recorded for.
	warned sets.Set[string]
}

// reconcileFleet writes a ClusterManagementAddOn's status, and removes its add-on
// from the clusters that its selector has dropped.
func (c *Controller) reconcileFleet(ctx context.Context, name string) (queue.Result, error) {
	if c.blind() {
		return queue.Done, nil
	}
	cma, ok := c.definitions.Get("", name)
	if !ok || !c.handedOver(cma) || c.options.Core && !c.deploys(cma) {
		c.fleets.delete(name)
		return queue.Done, nil
	}
	memory := c.fleets.get(name)
	defer func() { c.fleets.set(name, memory) }()

	if err := c.refusal(cma); err != nil {
		c.warn(cma, &memory, conditions.False("", reasonClaimedByStock, err.Error()))
		return queue.Done, nil
	}
	if !c.options.Core {
		c.warn(cma, &memory, ignoredSelector(cma)...)
		_, err := c.patchDefinition.Status(ctx, cma, c.fillHashes)
		return queue.Done, err
	}

	removal := c.planRemoval(cma)
	cma, err := c.patchDefinition.Status(ctx, cma, func(cma *definition) {
		setReferences(cma, removal.condition)
		c.fillHashes(cma)
	})
	if err != nil {
		return queue.Done, err
	}
	var reported []metav1.Condition
	for _, entry := range cma.Status.InstallProgressions {
		reported = append(reported, entry.Conditions...)
	}
	c.warn(cma, &memory, reported...)

	next, err := c.remove(ctx, removal.addons, &memory)
	if len(removal.addons) == 0 && removal.condition != nil && removal.condition.Status == metav1.ConditionTrue {
		// A confirmation is good for one change.
		_, err = c.patchDefinition.Patch(ctx, cma, func(cma *definition) { delete(cma.Annotations, api.ConfirmRemovalAnnotation) })
	}
	return queue.At(next), err
}

func ignoredSelector(cma *definition) []metav1.Condition {
	if _, ok := cma.Annotations[api.ClusterSelectorAnnotation]; !ok {
		return nil
	}
	return []metav1.Condition{conditions.False("", "SelectorIgnored",
		api.ClusterSelectorAnnotation+" has no effect beside stock OCM: use the Placements install strategy")}
}

// warn records an Event for each problem that is new.
func (c *Controller) warn(cma *definition, memory *fleetMemory, problems ...metav1.Condition) {
	warned := sets.New[string]()
	for _, problem := range problems {
		if problem.Status != metav1.ConditionFalse || warned.Has(problem.Reason) {
			continue
		}
		if warned.Insert(problem.Reason); !memory.warned.Has(problem.Reason) {
			c.events.Warning(cma, problem.Reason, problem.Message)
		}
	}
	memory.warned = warned
}

// setReferences writes the part of the status that stock's manager would.
func setReferences(cma *definition, selector *metav1.Condition) {
	previous := cma.Status.InstallProgressions
	cma.Status = addonv1alpha1.ClusterManagementAddOnStatus{}
	for _, supported := range cma.Spec.SupportedConfigs {
		if supported.DefaultConfig != nil {
			cma.Status.DefaultConfigReferences = append(cma.Status.DefaultConfigReferences, addonv1alpha1.DefaultConfigReference{
				ConfigGroupResource: supported.ConfigGroupResource,
				DesiredConfig:       &addonv1alpha1.ConfigSpecHash{ConfigReferent: *supported.DefaultConfig},
			})
		}
	}
	report := func(ref addonv1alpha1.PlacementRef, condition metav1.Condition) {
		entry := addonv1alpha1.InstallProgression{PlacementRef: ref}
		if i := slices.IndexFunc(previous, func(p addonv1alpha1.InstallProgression) bool { return p.PlacementRef == ref }); i >= 0 {
			entry.Conditions = previous[i].Conditions
		}
		conditions.Set(&entry.Conditions, condition)
		cma.Status.InstallProgressions = append(cma.Status.InstallProgressions, entry)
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
}

// fillHashes hashes the configs that the status refers to. A missing one has none.
func (c *Controller) fillHashes(cma *definition) {
	fill := func(kind addonv1alpha1.ConfigGroupResource, desired *addonv1alpha1.ConfigSpecHash) {
		if desired == nil {
			return
		}
		if ref := config.NewRef(kind, desired.ConfigReferent); c.configs.watches(ref.Kind()) {
			found, _ := c.configs.get(ref)
			desired.SpecHash = found.Hash
		}
	}
	for _, reference := range cma.Status.DefaultConfigReferences {
		fill(reference.ConfigGroupResource, reference.DesiredConfig)
	}
	for _, progression := range cma.Status.InstallProgressions {
		for _, reference := range progression.ConfigReferences {
			fill(reference.ConfigGroupResource, reference.DesiredConfig)
		}
	}
}
