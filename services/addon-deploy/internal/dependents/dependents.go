// Package dependents keeps an add-on on its cluster for as long as others there
// depend on it, so that removal goes in the reverse order of installation. The
// list is kept on the add-on itself, because a dependent's definition, and the
// dependent too, may be gone long before its objects are.
package dependents

import (
	"slices"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Candidate is an add-on on the same cluster that may depend on the one at hand.
type Candidate struct {
	Name string
	// Defined is true if it has a definition, and Declared if that names the one at
	// hand as a dependency, outside of any cycle.
	Defined, Declared bool
	Installed         bool
	Works             []*works.Work
}

// Of returns the names of the add-ons that addon must be kept for, in order.
func Of(addon *hub.AddOn, candidates []Candidate) (names []string) {
	deleting := addon.DeletionTimestamp != nil
	if deleting && (addon.Annotations[api.SkipPreDeleteAnnotation] == "true" || !slices.Contains(addon.Finalizers, api.DependentsFinalizer)) {
		return nil
	}
	for _, c := range candidates {
		depends := c.Declared || !c.Defined && slices.Contains(api.Dependents(addon), c.Name)
		// Works that were orphaned are nobody's, and will never go.
		deployed := slices.ContainsFunc(c.Works, func(w *works.Work) bool { return c.Installed || !w.Orphaned() })
		// One that has yet to be delivered cannot be, once this add-on is being deleted.
		if depends && (deployed || c.Installed && !deleting) {
			names = append(names, c.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
