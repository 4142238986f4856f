package chaos_test

import (
	"context"
	"errors"
	"fmt"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/libs/fixtures"
)

// paced is an add-on with an AddOnRollout. The site's first cluster is its canary, and the second its last wave.
type paced struct {
	// app is the version that has passed both waves.
	app
	// newest is the template's version, and earlier the good one before app, if a user may go back to it.
	newest, earlier app
	installed       bool
}

func newPaced(p place) model {
	first := newApp(p, "paced")
	first.slow = true
	return paced{app: first, newest: first}
}

func (m paced) moves() []move {
	if after := m; !m.installed {
		after.installed = true
		return []move{{name: "install", weight: 1, after: after, perform: m.install, declarative: true}}
	}
	next := m.newest.upgraded()
	good, bad, back, gone := m, m, m, m
	good.app, good.newest, good.earlier = next, next, m.app
	bad.newest, bad.earlier = next, app{}
	back.app, back.earlier = m.earlier, app{}
	gone.installed = false
	canaryFirst := []precedence{{ruleWaves, next.agent(m.cluster, turnsReady), next.agent(m.second(), starts)}}
	moves := []move{
		{name: "ship a good version", weight: 4, after: good, perform: ship(next, ""), declarative: true, order: canaryFirst},
		{
			name: "ship a bad version", weight: 3, after: bad, order: canaryFirst,
			perform: ship(next, fmt.Sprintf("spec: {progressDeadlineSeconds: 1, template: {metadata: {annotations: {%s: %s}}}}", simulator.FaultAnnotation, simulator.ImagePull)),
			needed:  []event{next.agent(m.cluster, starts), m.agent(m.cluster, starts)},
		},
		{name: "remove", after: gone, perform: m.remove, ends: true},
	}
	if m.earlier != (app{}) {
		moves = append(moves, move{name: "ask for an undo", weight: 4, after: back, perform: m.undo})
	}
	return moves
}

func (m paced) expect(want *expectation) {
	if !m.installed {
		return
	}
	for _, cluster := range []string{m.cluster, m.second()} {
		m.expectDelivered(want, cluster)
		m.expectArrived(want, cluster)
	}
	phase := "Complete"
	if m.newest != m.app {
		phase = "Undone"
	}
	want.has(key("AddOnRollout", "", m.name()), condition("Enforced", "True", ""), field(phase, "status", "phase"),
		field(m.newest.agentImage(), "status", "version"), field(m.agentImage(), "status", "goodVersion"))
}

func (m paced) rollout() ref.Object {
	return ref.To("pennant.dev/v1alpha1", "AddOnRollout", "", m.name())
}

func (m paced) install(ctx context.Context, s *site) error {
	waves := fmt.Sprintf("{waves: [{name: canary, clusterSelector: %[1]s=canary}, {name: last, clusterSelector: %[1]s=last}]}", ringLabel)
	return s.hub.put(ctx, m.makeTemplate(), m.makeDefinition(), m.makeAddOn(m.cluster), m.makeAddOn(m.second()), fixtures.MakeRollout(m.name(), waves))
}

func ship(version app, patch string) func(context.Context, *site) error {
	return func(ctx context.Context, s *site) error {
		return s.hub.put(ctx, fixtures.MakeTemplate(version.name(), version.manifests(patch)...))
	}
}

func (m paced) undo(ctx context.Context, s *site) error {
	all := s.objects()
	attempt := number(all[key("AddOnRollout", "", m.name())].Object, "status", "attempt")
	for _, revision := range all {
		if revision.GetKind() == "AddOnRevision" && mentions(m.earlier.setting())(revision, all) == nil {
			request := fmt.Sprintf(`{"action":"Undo","attempt":%d,"toRevision":%d}`, attempt, number(revision.Object, "spec", "number"))
			return s.hub.patch(ctx, m.rollout(), fmt.Sprintf("metadata: {annotations: {pennant.dev/rollout-request: %q}}", request))
		}
	}
	return errors.New("the earlier good revision is gone")
}

func (m paced) remove(ctx context.Context, s *site) error {
	return errors.Join(s.hub.delete(ctx, m.rollout()), m.uninstall(ctx, s), s.hub.delete(ctx, ref.Addon(m.second(), m.name())))
}
