package chaos_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// model is the state of one feature on one site, as a value. It shares no code with the services.
type model interface {
	// moves returns what a user may do next.
	moves() []move
	// expect adds the objects that exist in this state.
	expect(*expectation)
}

// move is one thing that a user does.
type move struct {
	name string
	// weight is how often a seed picks it.
	weight int
	// before is filled in by the script.
	before, after model
	perform       func(context.Context, *site) error

	// ends marks the move that takes the feature away, or leads there.
	ends bool
	// declarative moves can be made again on a hub that has lost them, as from Git.
	declarative bool
	// recent moves need what the shipped version lacks.
	recent bool

	// redeploys allows the feature's workloads to be deleted and created again, once.
	redeploys bool
	// needed and order are its part of the step's plot.
	needed []event
	order  []precedence
}

// place names what a script makes. Every name holds the site's, since sites share their
// API servers, and the lap, so that a site that plays on keeps meeting new ones.
type place struct {
	// cluster is the site's name, and that of its first cluster. The objects of both its
	// clusters are in the namespace of that name.
	cluster string
	lap     int
}

func (p place) second() string { return p.cluster + "-b" }

func (p place) named(base string) string { return p.namedFor(p.cluster, base) }

func (p place) namedFor(cluster, base string) string { return cluster + "-" + base + p.mark() }

func (p place) mark() string { return fmt.Sprint("-lap", p.lap) }

// expectation is every object that a site has in some state.
type expectation struct {
	seen   objects
	checks map[string][]check
	// running has the image of each Deployment, and "" for each password.
	running map[string]string
}

func expect(seen objects, models ...model) *expectation {
	want := &expectation{seen: seen, checks: map[string][]check{}, running: map[string]string{}}
	for _, m := range models {
		m.expect(want)
	}
	return want
}

func (e *expectation) has(object string, checks ...check) {
	e.checks[object] = append(e.checks[object], checks...)
}

// worksNamed returns the keys of the works of a name, whatever their numbers, or else that of the first to come.
func (e *expectation) worksNamed(cluster, name string) []string {
	prefix := key("ManifestWork", cluster, name+"-")
	works := slices.DeleteFunc(slices.Sorted(maps.Keys(e.seen)), func(seen string) bool { return !strings.HasPrefix(seen, prefix) })
	if len(works) == 0 {
		return []string{prefix + "0"}
	}
	return works
}

// work expects a work that is current and recorded, and returns the key of its record.
func (e *expectation) work(work string, checks ...check) (record string) {
	record = "Applied" + work
	e.has(work, append(checks, current)...)
	e.has(record)
	return record
}

// modelled is false for what a user writes on the hub, and for the services' own stores.
func modelled(object *unstructured.Unstructured) bool {
	switch object.GetKind() {
	case "AddOnRevision", "AddOnLedger":
		return false
	case "Secret":
		return isPassword(object)
	}
	return !isDefinition(object)
}

// isDefinition is true for what defines an add-on, on the hub.
func isDefinition(object *unstructured.Unstructured) bool {
	return slices.Contains([]string{"ClusterManagementAddOn", "AddOnTemplate", "AddOnChart"}, object.GetKind()) ||
		object.GetKind() == "ConfigMap" && object.GetNamespace() == home
}

// unmet returns the first way in which the objects that were seen differ.
func (e *expectation) unmet() error {
	for _, name := range slices.Sorted(maps.Keys(e.seen)) {
		if object := e.seen[name]; object.GetDeletionTimestamp() != nil {
			return fmt.Errorf("%s is held by the finalizers %v", name, object.GetFinalizers())
		} else if _, wanted := e.checks[name]; !wanted && modelled(object) {
			return fmt.Errorf("%s is left behind", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.checks)) {
		if e.seen[name] == nil {
			return fmt.Errorf("%s is missing", name)
		}
		for _, check := range e.checks[name] {
			if err := check(e.seen[name], e.seen); err != nil {
				return fmt.Errorf("%s %w", name, err)
			}
		}
	}
	return nil
}
