package controller

import (
	"maps"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Each handler enqueues only the keys that its object bears on, found by index.

func keyOf(addon *addOn) types.NamespacedName {
	return types.NamespacedName{Namespace: addon.Namespace, Name: addon.Name}
}

func (c *Controller) enqueue(addons []*addOn, cause telemetry.Cause) {
	for _, addon := range addons {
		c.addonQueue.Add(keyOf(addon), cause)
	}
}

func (c *Controller) enqueueCluster(name string, cause telemetry.Cause) {
	c.enqueue(c.addons.InNamespace(name), cause)
}

func (c *Controller) workChanged(change informer.Change[*workv1.ManifestWork]) {
	for _, work := range []*workv1.ManifestWork{change.Old, change.New} {
		// An edit to its labels takes a work from one add-on, and may give it to another.
		if work != nil && (work == change.Object() || works.AddOnOf(work) != works.AddOnOf(change.Object())) {
			c.addonQueue.Add(works.AddOnOf(work), change.Followed())
		}
	}
}

func (c *Controller) addonChanged(change informer.Change[*addOn]) {
	c.addonQueue.Add(keyOf(change.Object()), change.Followed())
	cma, _ := c.definitions.Get("", change.Object().Name)
	cluster, _ := c.clusters.Get("", change.Object().Namespace)
	if c.unwanted(cma, change.Old, cluster) != c.unwanted(cma, change.New, cluster) {
		c.fleetQueue.Add(cma.Name, change.Observed())
	}
}

func (c *Controller) clusterChanged(change informer.Change[*clusterv1.ManagedCluster]) {
	if !change.Added() && !change.Deleted() && sameCluster(change.Old, change.New) {
		return
	}
	name, cause := change.Object().Name, change.Followed()
	c.enqueueCluster(name, cause)
	c.enqueue(c.addons.ByIndex(byHosting, name), cause)
	for _, cma := range c.definitions.List() {
		if addon, ok := c.addons.Get(name, cma.Name); !ok && c.wanted(cma, change.New) {
			c.addonQueue.Add(types.NamespacedName{Namespace: name, Name: cma.Name}, cause)
		} else if c.unwanted(cma, addon, change.Old) != c.unwanted(cma, addon, change.New) {
			c.fleetQueue.Add(cma.Name, cause)
		}
	}
}

func sameCluster(a, b *clusterv1.ManagedCluster) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) &&
		a.DeletionTimestamp.Equal(b.DeletionTimestamp) && equality.Semantic.DeepEqual(a.Status, b.Status)
}

func (c *Controller) definitionChanged(change informer.Change[*definition]) {
	cma, cause := change.Object(), change.Observed()
	c.fleetQueue.Add(cma.Name, cause)
	if !change.Added() && !change.Deleted() && sameDefinition(change.Old, change.New) {
		return
	}
	c.enqueue(c.addons.ByIndex(byName, cma.Name), cause)
	for _, key := range c.wantedKeys(cma) {
		c.addonQueue.Add(key, cause)
	}
}

// sameDefinition reports whether two versions mean the same to every add-on.
func sameDefinition(a, b *definition) bool {
	for _, key := range []string{api.ManagedAnnotation, api.PausedAnnotation, api.MergeVariablesAnnotation, api.ClusterSelectorAnnotation} {
		before, had := a.Annotations[key]
		if after, has := b.Annotations[key]; before != after || had != has {
			return false
		}
	}
	return a.Generation == b.Generation
}

func (c *Controller) configChanged(ref config.Ref, cause telemetry.Cause) {
	c.enqueue(c.addons.ByIndex(byConfig, ref.Key()), cause)
	for _, cma := range c.definitions.ByIndex(byConfig, ref.Key()) {
		c.fleetQueue.Add(cma.Name, cause)
		c.enqueue(c.addons.ByIndex(byName, cma.Name), cause)
	}
}

// SourceChanged renders add-ons again although their input is the same: those
// that use a config, those of the cluster that is all a Ref names, or for the
// zero Ref all.
func (c *Controller) SourceChanged(ref config.Ref, cause telemetry.Cause) {
	c.configs.touch(ref)
	switch ref {
	case config.Ref{}:
		c.addonQueue.AddAll(cause)
	case config.Ref{Namespace: ref.Namespace}:
		c.enqueueCluster(ref.Namespace, cause)
	default:
		c.configChanged(ref, cause)
	}
}

// addonKeys lists the add-ons that exist, have left works or bindings, or are to be installed.
func (c *Controller) addonKeys() []types.NamespacedName {
	keys := sets.New[types.NamespacedName]()
	for _, addon := range c.addons.List() {
		keys.Insert(keyOf(addon))
	}
	for _, work := range c.works.List() {
		keys.Insert(works.AddOnOf(work))
	}
	for _, cma := range c.definitions.List() {
		keys.Insert(c.wantedKeys(cma)...)
	}
	if c.registrar != nil {
		keys.Insert(c.registrar.Bound()...)
	}
	return keys.UnsortedList()
}
