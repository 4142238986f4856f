// Package schedule says when a credential is renewed.
package schedule

import "time"

// Policy is when to renew.
type Policy struct {
	// Fraction is the part of a credential's lifetime after which it is renewed.
	Fraction float64
	// MaxAge, unless zero, renews sooner.
	MaxAge time.Duration
}

// Due returns when to renew a credential that was asked for at the given time, and that
// its issuer made last for lifetime. It compares no clock with the issuer's, so a wrong
// one neither misses the expiry nor renews in a loop.
func (p Policy) Due(asked time.Time, lifetime time.Duration, now time.Time) time.Time {
	if now.Before(asked) {
		return now // The clock was set back, by who knows how much.
	}
	age := time.Duration(p.Fraction * float64(lifetime))
	if p.MaxAge > 0 {
		age = min(age, p.MaxAge)
	}
	return asked.Add(age)
}
