package verdict

import (
	"time"

	"pennant.dev/pennant/libs/heartbeat"
)

// Step is how a Lease's renewTime came to its present value.
type Step int

const (
	// FirstSight is a value that was there when we first saw the Lease.
	FirstSight Step = iota
	// Forward is a renewal that we watched happen.
	Forward
	// Backward is a renewTime that we watched being set back.
	Backward
)

// Sighting is a renewal, and how and when this process learnt of it.
type Sighting struct {
	heartbeat.Renewal
	Step Step
	// At is on the local clock.
	At time.Time
}

// Then returns what is known once the same Lease is seen again.
func (s Sighting) Then(renewal heartbeat.Renewal, now time.Time) Sighting {
	switch {
	case renewal.Claimed.Equal(s.Claimed):
		return s
	case renewal.Claimed.After(s.Claimed):
		return Sighting{Renewal: renewal, Step: Forward, At: now}
	default:
		return Sighting{Renewal: renewal, Step: Backward, At: now}
	}
}

// Outage is a span of time in which Leases could not be read.
type Outage struct {
	// Err is why, and nil once the outage is over.
	Err        error
	Start, End time.Time
}

// Reading is everything known about one add-on's Lease.
type Reading struct {
	// Lease is nil if there is none.
	Lease *Sighting
	// Outage is the latest one, if any.
	Outage Outage
	// SoughtSince is when this process began to look for the Lease.
	SoughtSince time.Time
}

// renewedAt places the renewal on the local clock, so that a holder whose clock
// is wrong neither stays healthy when dead nor looks dead when healthy.
func (s Sighting) renewedAt(grace time.Duration, wasAvailable bool) time.Time {
	if s.Step == Forward {
		return s.At
	}
	// We did not see it happen, but it cannot be later than the write itself.
	latest := s.At
	if stored := s.Stored.Add(time.Second); !s.Stored.IsZero() && stored.Before(latest) {
		latest = stored
	}
	if s.Claimed.After(latest) {
		return latest
	}
	// Our predecessor watched this Lease and vouched for it although its
	// timestamp says expired: the holder's clock is behind.
	if s.Step == FirstSight && wasAvailable && !s.Stored.IsZero() && !s.Claimed.Add(grace).After(s.At) {
		return latest
	}
	return s.Claimed
}
