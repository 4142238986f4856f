package addon

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// follow sets the handlers, each of which enqueues only the keys that its object
// bears on, found by index.
func (c *Controller) follow() {
	c.hub.AddOns.OnChange(func(change informer.Change[*hub.AddOn]) { c.queue.Add(keyOf(change.Object()), change.Followed()) })
	c.hub.Definitions.OnChange(c.definitionChanged)
	c.hub.Clusters.OnChange(c.clusterChanged)
	c.hub.Works.OnChange(c.workChanged)
	c.hub.Configs.OnChange(c.configChanged)
	c.hub.Configs.OnCurrent(c.queue.AddAll)
	c.hub.Placements.OnChange(c.enqueueCluster)
	c.hub.Rollouts.OnChange(func(addon *hub.AddOn, cause telemetry.Cause) { c.queue.Add(keyOf(addon), cause) })
	c.followDependencies()
	c.hub.OnSight(c.queue.AddAll)
}

func keyOf(addon *hub.AddOn) types.NamespacedName {
	return types.NamespacedName{Namespace: addon.Namespace, Name: addon.Name}
}

func (c *Controller) enqueue(addons []*hub.AddOn, cause telemetry.Cause) {
	for _, addon := range addons {
		c.queue.Add(keyOf(addon), cause)
	}
}

func (c *Controller) enqueueCluster(name string, cause telemetry.Cause) {
	c.enqueue(c.hub.AddOns.InNamespace(name), cause)
}

func (c *Controller) workChanged(change informer.Change[*workv1.ManifestWork]) {
	add := c.queue.Add
	if hub.Failed(change.New) && !hub.Failed(change.Old) {
		add = c.queue.AddFirst // A rollout that hears of it may spare the clusters that still wait.
	}
	for _, work := range []*workv1.ManifestWork{change.Old, change.New} {
		// An edit to its labels takes a work from one add-on, and may give it to another.
		if work != nil && (work == change.Object() || works.AddOnOf(work) != works.AddOnOf(change.Object())) {
			add(works.AddOnOf(work), change.Followed())
		}
	}
}

func (c *Controller) clusterChanged(change informer.Change[*clusterv1.ManagedCluster]) {
	if hub.ClusterChanged(change) {
		name, cause := change.Object().Name, change.Followed()
		c.enqueueCluster(name, cause)
		c.enqueue(c.hub.AddOns.ByIndex(hub.ByHosting, name), cause)
	}
}

func (c *Controller) definitionChanged(change informer.Change[*hub.Definition]) {
	if hub.DefinitionChanged(change, append(passedOn, api.ManagedAnnotation, api.PausedAnnotation, api.MergeVariablesAnnotation, api.ConfigsByLabelAnnotation)...) {
		c.enqueue(c.hub.AddOns.ByIndex(hub.ByName, change.Object().Name), change.Edited())
	}
}

func (c *Controller) configChanged(ref config.Ref, cause telemetry.Cause) {
	c.enqueue(c.hub.AddOns.ByIndex(hub.ByConfig, ref.Key()), cause)
	for _, cma := range c.hub.Definitions.ByIndex(hub.ByConfig, ref.Key()) {
		c.enqueue(c.hub.AddOns.ByIndex(hub.ByName, cma.Name), cause)
	}
}

// SourceChanged renders add-ons again although their input is the same: those
// that use a config, those of the cluster that is all a Ref names, or for the
// zero Ref all.
func (c *Controller) SourceChanged(ref config.Ref, cause telemetry.Cause) {
	c.hub.Configs.Touch(ref)
	switch ref {
	case config.Ref{}:
		c.queue.AddAll(cause)
	case config.Ref{Namespace: ref.Namespace}:
		c.enqueueCluster(ref.Namespace, cause)
	default:
		c.configChanged(ref, cause)
	}
}

// keys lists the add-ons that exist, or have left something behind.
func (c *Controller) keys() []types.NamespacedName {
	keys := sets.New(c.renderer.Hooks.AddOns()...)
	for _, addon := range c.hub.AddOns.List() {
		keys.Insert(keyOf(addon))
	}
	for _, work := range c.hub.Works.List() {
		keys.Insert(works.AddOnOf(work))
	}
	if c.registrar != nil {
		keys.Insert(c.registrar.Bound()...)
	}
	return keys.UnsortedList()
}
