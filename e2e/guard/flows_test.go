package guard_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// lap makes one change, with a text that no lap before has had, and waits until
// it has arrived.
type lap func(edition string) error

// flows each set themselves up, under the release, and return their lap. Between
// them they pass through every service.
var flows = map[string]func(*stage) lap{
	"a hosted add-on's config": hostedConfig,
	"a chart's values":         chartValues,
	"a work and its repair":    workAndRepair,
	"an add-on's health":       health,
	"a Lease":                  lease,
	"an add-on that visits":    visitor,
	"the ClusterSet":           func(s *stage) lap { return s.editSet },
}

func hostedConfig(s *stage) lap {
	const name = "configured"
	config := func(edition string) fixtures.Manifest {
		return fixtures.MakeDeploymentConfig(home, name).Variable("EDITION", "e"+edition)
	}
	s.hub.Put(s.t, config("0"),
		fixtures.MakeTemplate(name,
			fixtures.MakeDeployment(host, name).Annotation(location, "hosting"),
			fixtures.MakeConfigMap(host, name).Annotation(location, "hosting").Data("edition", "{{EDITION}}"),
			fixtures.MakeConfigMap(edge, name).Data("edition", "{{EDITION}}")),
		fixtures.MakeDefinition(name).Template(name).Default(fixtures.DeploymentConfigs, home, name),
		fixtures.MakeAddOn(edge, name).HostedOn(host))
	s.must(s.working(name))
	return func(edition string) error {
		return s.put(s.hub, config(edition), s.edition(host, name, "e"+edition), s.edition(edge, name, "e"+edition), s.working(name))
	}
}

func chartValues(s *stage) lap {
	shop := s.installShop("revised", "{edition: first}")
	s.must(s.working(shop.name))
	return func(edition string) error { return shop.revise("e" + edition) }
}

func workAndRepair(s *stage) lap {
	const name = "repaired"
	work := func(edition string) fixtures.Manifest {
		return fixtures.MakeWork(edge, name, fixtures.MakeDeployment(edge, name), fixtures.MakeConfigMap(edge, name).Data("edition", edition))
	}
	harness.Check(s.t, s.put(s.hub, work("0"), s.condition(s.hub, ref.Work(edge, name), "Available", "True", "")))
	return func(edition string) error {
		if err := s.put(s.hub, work(edition), s.edition(edge, name, edition)); err != nil {
			return err
		}
		return s.put(s.managed, fixtures.MakeConfigMap(edge, name).Data("edition", "edited"), s.edition(edge, name, edition))
	}
}

func health(s *stage) lap {
	const name = "ailing"
	s.hub.Put(s.t, fixtures.MakeTemplate(name, fixtures.MakeDeployment(edge, name)), fixtures.MakeDefinition(name).Template(name), fixtures.MakeAddOn(edge, name))
	s.must(s.working(name))
	turn := func(state string, available metav1.ConditionStatus, label string) error {
		return s.put(s.managed, fixtures.MakeObject("apps/v1", "Deployment", edge, name).Annotation(simulator.StateAnnotation, state),
			s.condition(s.hub, ref.Addon(edge, name), "Available", available, ""),
			s.field(s.hub, ref.Cluster(edge), label, "metadata", "labels", "feature.open-cluster-management.io/addon-"+name))
	}
	return func(string) error {
		return errors.Join(turn(simulator.Broken, "False", "unhealthy"), turn("", "True", "available"))
	}
}

func lease(s *stage) lap {
	const name = "pulse"
	addon := fixtures.MakeAddOn(edge, name).InstallNamespace(edge)
	s.hub.Put(s.t, addon)
	return func(string) error {
		lease := fixtures.MakeLease(edge, name, time.Now())
		return errors.Join(
			s.put(s.managed, lease, s.condition(s.hub, harness.Ref(addon), "Available", "True", "")),
			s.delete(s.managed, harness.Ref(lease), s.condition(s.hub, harness.Ref(addon), "Available", "Unknown", "")),
		)
	}
}

// visitor is installed and removed, and so may meet another version at each.
func visitor(s *stage) lap {
	return func(edition string) error {
		name := "visitor-" + edition
		web, goodbye, addon := fixtures.MakeDeployment(edge, name), fixtures.MakeJob(edge, name).PreDelete(), fixtures.MakeAddOn(edge, name)
		template, definition := fixtures.MakeTemplate(name, web, goodbye), fixtures.MakeDefinition(name).Template(name)
		s.witness.expect(created, harness.Ref(web))
		if err := errors.Join(s.put(s.hub, template), s.put(s.hub, definition), s.put(s.hub, addon, s.working(name))); err != nil {
			return err
		}
		s.witness.expect(created, harness.Ref(goodbye))
		s.witness.expect(deleted, harness.Ref(web))
		return errors.Join(
			s.delete(s.hub, harness.Ref(addon), s.gone(s.managed, harness.Ref(web))),
			s.delete(s.hub, harness.Ref(definition)), s.delete(s.hub, harness.Ref(template)),
		)
	}
}

// traffic runs the flows, side by side.
type traffic struct {
	laps  map[string]lap
	count int
}

func prepareFlows(s *stage) *traffic {
	tr := &traffic{laps: map[string]lap{}}
	for _, name := range slices.Sorted(maps.Keys(flows)) {
		tr.laps[name] = flows[name](s)
	}
	return tr
}

// during keeps every flow running while act does, and for one whole lap after it.
func (tr *traffic) during(t *testing.T, act func()) {
	t.Helper()
	tr.count++
	acted := make(chan struct{})
	var running sync.WaitGroup
	for name, lap := range tr.laps {
		running.Go(func() {
			for i, last := 0, false; !last; i++ {
				select {
				case <-acted:
					last = true
				default:
				}
				next := time.After(pace)
				if err := lap(fmt.Sprintf("%dx%d", tr.count, i)); err != nil {
					t.Errorf("changing %s: %v", name, err)
					return
				}
				select {
				case <-acted:
				case <-next:
				}
			}
		})
	}
	func() {
		// The flows must end even if act fails the test.
		defer running.Wait()
		defer close(acted)
		act()
	}()
	if t.Failed() {
		t.FailNow()
	}
}

// pace is the least time between laps, so that quick flows leave CPU for the rest.
const pace = 2 * time.Second
