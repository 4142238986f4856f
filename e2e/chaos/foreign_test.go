package chaos_test

import (
	"context"
	"errors"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/libs/fixtures"
)

// foreignLabel marks the objects that are somebody else's.
const foreignLabel = "example.com/foreign"

// intruder is an add-on whose template names two objects of somebody else's. The twin has all
// that its manifest sets, and the rival has other contents.
type intruder struct {
	app
	// present is true while the two exist, and claims while the template has them.
	present, claims bool
	installed       bool
}

func newIntruder(p place) model { return intruder{app: newApp(p, "intruder"), claims: true} }

func (m intruder) moves() []move {
	if !m.installed {
		after, cleared := m, m
		after.installed, after.present, cleared.present = true, true, false
		moves := []move{{name: "install", weight: 1, after: after, perform: m.install, declarative: true}}
		if m.present {
			moves = append(moves, move{name: "their owner deletes the foreign objects", after: cleared, perform: m.clear, ends: true, needed: []event{
				{object: m.object("ConfigMap", m.cluster, "-twin"), what: isTouched}, {object: m.object("ConfigMap", m.cluster, "-rival"), what: isTouched},
			}})
		}
		return moves
	}
	upgraded, toggled, gone := m, m, m
	upgraded.app, toggled.app, toggled.claims, gone.installed = m.upgraded(), m.edited(), !m.claims, false
	return []move{
		{name: "upgrade", weight: 2, after: upgraded, perform: upgraded.define, declarative: true},
		{name: "drop or add the foreign objects", weight: 3, after: toggled, perform: toggled.define, declarative: true},
		{name: "remove", weight: 2, after: gone, perform: m.uninstall, ends: true},
	}
}

func (m intruder) expect(want *expectation) {
	if m.present {
		want.has(m.object("ConfigMap", m.cluster, "-twin"))
		want.has(m.object("ConfigMap", m.cluster, "-rival"))
	}
	switch {
	case !m.installed:
	case m.claims:
		m.expectWork(want, m.cluster)
		m.expectObjects(want, m.cluster)
		want.has(m.addon(m.cluster), condition("ManifestApplied", "False", "OwnershipConflict"))
	default:
		m.expectDelivered(want, m.cluster)
		m.expectArrived(want, m.cluster)
	}
}

func (m intruder) pair(rivalSays string) (twin, rival *fixtures.ConfigMap) {
	return fixtures.MakeConfigMap(m.cluster, m.name()+"-twin").Data("says", "the same"), fixtures.MakeConfigMap(m.cluster, m.name()+"-rival").Data("says", rivalSays)
}

func (m intruder) define(ctx context.Context, s *site) error {
	if m.claims {
		return s.hub.put(ctx, m.makeTemplate(m.pair("ours")))
	}
	return s.hub.put(ctx, m.makeTemplate())
}

func (m intruder) install(ctx context.Context, s *site) error {
	twin, rival := m.pair("theirs")
	return errors.Join(s.managed.put(ctx, twin.Label(foreignLabel, "true"), rival.Label(foreignLabel, "true")),
		m.define(ctx, s), s.hub.put(ctx, m.makeDefinition(), m.makeAddOn(m.cluster)))
}

func (m intruder) clear(ctx context.Context, s *site) error {
	return errors.Join(s.managed.delete(ctx, ref.ConfigMap(m.cluster, m.name()+"-twin")), s.managed.delete(ctx, ref.ConfigMap(m.cluster, m.name()+"-rival")))
}
