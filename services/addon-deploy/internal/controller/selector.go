package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/install"
)

const (
	selectorApplied = "SelectorApplied"

	// removalDelay lets a change that arrives cluster by cluster, such as
	// "kubectl label --all", be counted whole before anything is removed.
	removalDelay = 2 * time.Second
	// removalBatch is how many add-ons go before the selector is read again.
	removalBatch   = 256
	removalWorkers = 8
)

// selectorOf returns the selector that is in force for cma, which may be nil.
func (c *Controller) selectorOf(cma *definition) *install.Selector {
	if !c.options.Core || cma == nil || cma.DeletionTimestamp != nil || paused(cma) {
		return nil
	}
	selector, _ := install.SelectorOf(cma) // reconcileFleet reports one that is invalid.
	if selector == nil || !c.deploys(cma) {
		return nil
	}
	return selector
}

// wanted reports whether a selector installs its add-on on a cluster.
func (c *Controller) wanted(cma *definition, cluster *clusterv1.ManagedCluster) bool {
	selector := c.selectorOf(cma)
	return selector != nil && cluster != nil && selector.Installs(cluster)
}

// unwanted reports whether a selector removes an add-on. If anything is unknown, it does not.
func (c *Controller) unwanted(cma *definition, addon *addOn, cluster *clusterv1.ManagedCluster) bool {
	selector := c.selectorOf(cma)
	return selector != nil && addon != nil && cluster != nil && selector.Removes(addon, cluster)
}

func (c *Controller) wantedKeys(cma *definition) []types.NamespacedName {
	selector := c.selectorOf(cma)
	if selector == nil {
		return nil
	}
	var keys []types.NamespacedName
	for _, cluster := range c.clusters.List() {
		if selector.Installs(cluster) {
			keys = append(keys, types.NamespacedName{Namespace: cluster.Name, Name: cma.Name})
		}
	}
	return keys
}

// install creates an add-on that a cluster lacks, if a selector wants it there.
func (c *Controller) install(ctx context.Context, cma *definition, name string) error {
	if cluster, _ := c.clusters.Get("", name); !c.wanted(cma, cluster) {
		return nil
	}
	_, err := c.patchAddOn.Create(ctx, install.NewAddOn(cma, name))
	if err != nil && !apierrors.IsAlreadyExists(err) && refusedByHub(err) {
		c.events.Warning(cma, "InstallFailed", err.Error())
	}
	return err
}

// removal is what a selector has to take away, and whether it may.
type removal struct {
	addons []*addOn
	// condition is nil without a selector.
	condition *metav1.Condition
}

func (c *Controller) planRemoval(cma *definition) removal {
	selector, err := install.SelectorOf(cma)
	switch {
	case err != nil:
		return removal{condition: new(conditions.False(selectorApplied, "InvalidSelector", err.Error()))}
	case selector == nil || cma.DeletionTimestamp != nil:
		return removal{}
	case paused(cma):
		return removal{condition: new(conditions.False(selectorApplied, api.ReasonPaused, "nothing is installed or removed while "+api.PausedAnnotation+" is set"))}
	}
	addons := slices.DeleteFunc(c.addons.ByIndex(byName, cma.Name), func(addon *addOn) bool {
		cluster, ok := c.clusters.Get("", addon.Namespace)
		return !ok || !selector.Removes(addon, cluster)
	})
	if held := install.Held(cma, len(addons), c.options.MaxRemovals); held != "" {
		return removal{condition: new(conditions.False(selectorApplied, "RemovalHeld", held))}
	}
	return removal{addons, new(conditions.True(selectorApplied, "SelectorApplied", "the add-on follows its cluster selector"))}
}

// remove deletes add-ons once no more have joined them for a moment, and returns
// when to go on.
func (c *Controller) remove(ctx context.Context, addons []*addOn, memory *fleetMemory) (time.Time, error) {
	leaving := sets.New[types.UID]()
	for _, addon := range addons {
		leaving.Insert(addon.UID)
	}
	if !memory.leaving.IsSuperset(leaving) {
		memory.removeAt = time.Now().Add(removalDelay)
	}
	memory.leaving = leaving
	if len(addons) == 0 {
		return time.Time{}, nil
	}
	if time.Now().Before(memory.removeAt) {
		return memory.removeAt, nil
	}

	batch := addons[:min(len(addons), removalBatch)]
	errs := make([]error, len(batch))
	var workers sync.WaitGroup
	for worker := range removalWorkers {
		workers.Go(func() {
			for i := worker; i < len(batch); i += removalWorkers {
				errs[i] = c.patchAddOn.Delete(ctx, batch[i])
			}
		})
	}
	workers.Wait()
	if err := errors.Join(errs...); err != nil {
		return time.Time{}, err
	}
	return time.Now(), nil
}
