package hub

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/telemetry"
)

// ByDependency indexes the definitions by the add-ons that they depend on.
const ByDependency = "dependency"

func dependsOn(cma *Definition) []string {
	if cma == nil {
		return nil
	}
	names, _ := api.DependsOn(cma) // The add-on's status reports a list that is invalid.
	return names
}

// DependsOn returns the add-ons that the named one depends on.
func (h *Hub) DependsOn(name string) []string {
	cma, _ := h.Definitions.Get("", name)
	return dependsOn(cma)
}

// OnDependenciesChange calls handle for each add-on that a change to some list of
// dependencies may bear on. As one edit can close or open a long cycle, that is
// every add-on that has or is a dependency.
func (h *Hub) OnDependenciesChange(handle func(types.NamespacedName, telemetry.Cause)) {
	list := func(cma *Definition) string {
		if cma == nil {
			return ""
		}
		return cma.Annotations[api.DependsOnAnnotation]
	}
	h.Definitions.OnChange(func(change informer.Change[*Definition]) {
		if list(change.Old) == list(change.New) {
			return
		}
		names := sets.New(change.Object().Name).Insert(dependsOn(change.Old)...)
		for _, cma := range h.Definitions.List() {
			if list(cma) != "" {
				names.Insert(cma.Name).Insert(dependsOn(cma)...)
			}
		}
		for name := range names {
			for _, addon := range h.AddOns.ByIndex(ByName, name) {
				handle(types.NamespacedName{Namespace: addon.Namespace, Name: name}, change.Observed())
			}
		}
	})
}
