package addon

import (
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/services/addon-deploy/internal/decide"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
)

// observeDependencies finds how the add-ons that a definition depends on stand on
// a cluster. cma may be nil.
func (c *Controller) observeDependencies(cma *hub.Definition, cluster string) (seen decide.Dependencies) {
	if cma == nil {
		return seen
	}
	var names []string
	if names, seen.Invalid = api.DependsOn(cma); len(names) > 0 {
		seen.Cycle = api.DependencyCycle(cma.Name, c.hub.DependsOn)
	}
	for _, name := range names {
		dependency := decide.Dependency{Name: name}
		if addon, ok := c.hub.AddOns.Get(cluster, name); ok {
			// When two add-ons are edited together, the status of one may have yet to say so.
			origin, ours := c.originOf(addon)
			dependency.AddOn, dependency.Outdated = addon, ours && c.observe(addon, origin).Outdated()
		}
		seen.On = append(seen.On, dependency)
	}
	return seen
}

func (c *Controller) followDependencies() {
	c.hub.AddOns.OnChange(func(change informer.Change[*hub.AddOn]) {
		for _, dependent := range c.hub.Definitions.ByIndex(hub.ByDependency, change.Object().Name) {
			c.queue.Add(types.NamespacedName{Namespace: change.Object().Namespace, Name: dependent.Name}, change.Followed())
		}
	})
	c.hub.OnDependenciesChange(c.queue.Add)
}
