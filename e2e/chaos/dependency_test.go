package chaos_test

import (
	"context"
	"errors"
)

// stack is an operator, and a consumer that depends on it. A user always acts in the worst order.
type stack struct {
	operator, consumer app
	installed          bool
	// waiting is true while the consumer has an upgrade that its crashed operator holds up.
	waiting bool
}

func newStack(p place) model {
	m := stack{operator: newApp(p, "operator"), consumer: newApp(p, "consumer")}
	m.operator.slow = true
	return m
}

func (m stack) moves() []move {
	if after := m; !m.installed {
		after.installed = true
		return []move{{name: "install", weight: 1, after: after, perform: m.install, declarative: true, order: after.operatorFirst()}}
	}
	toggled, crash := m.operator.toggleCrash()
	unblocked := m.unblocked()
	unblocked.operator = toggled
	crash.after, crash.order = unblocked, unblocked.operatorFirst()

	gone, cluster := m.unblocked(), m.operator.cluster
	gone.installed, gone.operator.crashed = false, false
	moves := []move{crash, {
		name: "remove", weight: 3, after: gone, ends: true,
		perform: func(ctx context.Context, s *site) error {
			return errors.Join(m.operator.uninstall(ctx, s), m.consumer.uninstall(ctx, s))
		},
		order: []precedence{{ruleDependency, m.consumer.agent(cluster, isDeleted), m.operator.agent(cluster, isDeleted)}},
	}}
	switch after := m; {
	case !m.operator.crashed:
		after.operator, after.consumer = m.operator.upgraded(), m.consumer.upgraded()
		return append(moves, move{name: "upgrade both", weight: 5, after: after, perform: after.define, declarative: true, order: after.operatorFirst()})
	case !m.waiting:
		after.waiting = true
		return append(moves, move{name: "upgrade the consumer", weight: 12, after: after, perform: after.unblocked().define, declarative: true})
	}
	return moves
}

// unblocked has the upgrade that waited.
func (m stack) unblocked() stack {
	if m.waiting {
		m.consumer, m.waiting = m.consumer.upgraded(), false
	}
	return m
}

func (m stack) operatorFirst() []precedence {
	cluster := m.operator.cluster
	return []precedence{{ruleDependency, m.operator.agent(cluster, turnsReady), m.consumer.agent(cluster, starts)}}
}

func (m stack) expect(want *expectation) {
	if !m.installed {
		return
	}
	cluster := m.operator.cluster
	m.operator.expectDelivered(want, cluster)
	m.consumer.expectDelivered(want, cluster)
	m.operator.expectArrived(want, cluster)
	if m.waiting {
		m.consumer.expectHealth(want, cluster)
		want.has(m.consumer.addon(cluster), condition("Progressing", "True", "AwaitingDependency"))
	} else {
		m.consumer.expectArrived(want, cluster)
	}
}

// define edits the operator first, since the consumer need not wait for an edit that has yet to be made.
func (m stack) define(ctx context.Context, s *site) error {
	return s.hub.put(ctx, m.operator.makeTemplate(), m.consumer.makeTemplate())
}

func (m stack) install(ctx context.Context, s *site) error {
	cluster := m.operator.cluster
	return errors.Join(m.define(ctx, s), s.hub.put(ctx,
		m.consumer.makeDefinition().Annotation("pennant.dev/depends-on", m.operator.name()), m.consumer.makeAddOn(cluster),
		m.operator.makeDefinition(), m.operator.makeAddOn(cluster)))
}
