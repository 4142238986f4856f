package chaos_test

import (
	"context"
	"errors"
	"time"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/libs/fixtures"
)

// pulse is an add-on that somebody else deploys, and that is judged by its Lease.
type pulse struct {
	place
	state pulseState
}

type pulseState int

const (
	notInstalled pulseState = iota
	leaseMissing
	leaseFresh
	leaseExpired
)

func newPulse(p place) model { return pulse{place: p} }

func (m pulse) moves() (moves []move) {
	for state, name := range []string{notInstalled: "remove", leaseMissing: "delete the Lease", leaseFresh: "renew the Lease", leaseExpired: "expire the Lease"} {
		if after := (pulse{m.place, pulseState(state)}); after != m {
			moves = append(moves, move{name: name, weight: 1, after: after, perform: after.bringAbout, declarative: true, ends: after.state == notInstalled})
		}
	}
	return moves
}

func (m pulse) expect(want *expectation) {
	switch addon := key("ManagedClusterAddOn", m.cluster, m.named("pulse")); m.state {
	case leaseMissing:
		want.has(addon, condition("Available", "Unknown", "ManagedClusterAddOnLeaseNotFound"))
	case leaseFresh:
		want.has(addon, condition("Available", "True", "ManagedClusterAddOnLeaseUpdated"))
	case leaseExpired:
		want.has(addon, condition("Available", "False", "ManagedClusterAddOnLeaseUpdateStopped"))
	case notInstalled:
	}
}

func (m pulse) bringAbout(ctx context.Context, s *site) error {
	name, renewed := m.named("pulse"), time.Now()
	// No run outlasts the grace, so only the script expires a Lease.
	addon := fixtures.MakeAddOn(m.cluster, name).Annotation("pennant.dev/lease-grace", "24h").InstallNamespace(m.cluster)
	switch m.state {
	case notInstalled:
		return errors.Join(s.hub.delete(ctx, ref.Addon(m.cluster, name)), s.managed.delete(ctx, ref.Lease(m.cluster, name)))
	case leaseMissing:
		return errors.Join(s.managed.delete(ctx, ref.Lease(m.cluster, name)), s.hub.put(ctx, addon))
	case leaseExpired:
		// An old time alone would not do: an agent that has just started takes it for a slow clock.
		renewed = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
		addon.Annotation("pennant.dev/lease-grace", "1s")
	case leaseFresh:
	}
	return errors.Join(s.managed.put(ctx, fixtures.MakeLease(m.cluster, name, renewed)), s.hub.put(ctx, addon))
}
