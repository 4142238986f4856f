// Package verdict decides an add-on's Available condition from its Lease. It
// does no I/O and reads no clock.
package verdict

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
)

const (
	// DefaultGrace is the grace that stock OCM gives every Lease.
	DefaultGrace = 5 * time.Minute
	minGrace     = time.Second
	maxGrace     = 24 * time.Hour

	// modeWait lets the deployer of a new add-on say that it judges the health
	// itself, before we report a missing Lease that was never meant to exist.
	modeWait = 2 * time.Second

	// GraceAnnotation sets the grace of one add-on.
	GraceAnnotation = api.Group + "/lease-grace"

	// ReasonUnreadable says that the Lease could not be read for a whole grace.
	ReasonUnreadable = "ManagedClusterAddOnLeaseUnreadable"
)

// Policy is how Leases are judged.
type Policy struct {
	// Grace is how long after a renewal an add-on counts as available.
	Grace time.Duration
	// SoleWriter allows the verdicts with which stock's agent would disagree.
	SoleWriter bool
}

// Verdict is the outcome of judging a Lease.
type Verdict struct {
	// Condition is what to write, or nil to leave the add-on as it is.
	Condition *metav1.Condition
	// RecheckAt is when time alone changes the verdict; zero if it never does.
	RecheckAt time.Time
}

// Judge returns the verdict on an add-on at the time now.
func (p Policy) Judge(addon *addonv1alpha1.ManagedClusterAddOn, reading Reading, now time.Time) Verdict {
	grace, err := p.graceOf(addon)
	v := p.judge(addon, reading, grace, now)
	if v.Condition == nil {
		return v
	}
	if err != nil {
		v.Condition.Message += fmt.Sprintf(" The annotation %s is ignored: %v.", GraceAnnotation, err)
	}
	if p.alreadySaid(current(addon), v.Condition) {
		v.Condition = nil
	}
	return v
}

func (p Policy) judge(addon *addonv1alpha1.ManagedClusterAddOn, reading Reading, grace time.Duration, now time.Time) Verdict {
	outage, lease := reading.Outage, reading.Lease
	switch {
	case outage.Err != nil && !p.SoleWriter:
		return Verdict{}
	case outage.Err != nil && now.Before(outage.Start.Add(grace)):
		return Verdict{RecheckAt: outage.Start.Add(grace)}
	case outage.Err != nil:
		return Verdict{Condition: unreadable(addon, outage.Err)}
	case lease == nil && ModeUnset(addon) && now.Before(reading.SoughtSince.Add(modeWait)):
		return Verdict{RecheckAt: reading.SoughtSince.Add(modeWait)}
	case lease == nil:
		return Verdict{Condition: notFound(addon)}
	case lease.Claimed.IsZero():
		return Verdict{Condition: stopped(addon)}
	}

	renewedAt := lease.Claimed
	if p.SoleWriter {
		renewedAt = lease.renewedAt(grace, conditions.IsTrue(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionAvailable))
	}
	expiry := renewedAt.Add(grace)
	if now.Before(expiry) {
		return Verdict{Condition: updated(addon), RecheckAt: expiry}
	}
	// While we could not read the Lease, its holder most likely could not renew it.
	if p.SoleWriter && lease.Step != Backward && renewedAt.Before(outage.End) && expiry.After(outage.Start) {
		if excused := expiry.Add(outage.End.Sub(outage.Start)); now.Before(excused) {
			return Verdict{RecheckAt: excused}
		}
	}
	return Verdict{Condition: stopped(addon)}
}

// ModeUnset reports whether nobody has said yet how the add-on is checked.
func ModeUnset(addon *addonv1alpha1.ManagedClusterAddOn) bool {
	return addon.Status.HealthCheck.Mode == "" && current(addon) == nil
}

// graceOf returns the add-on's grace. With an error, it is the policy's own.
func (p Policy) graceOf(addon *addonv1alpha1.ManagedClusterAddOn) (time.Duration, error) {
	text, ok := addon.Annotations[GraceAnnotation]
	if !ok || !p.SoleWriter {
		return p.Grace, nil
	}
	grace, err := ParseGrace(text)
	if err != nil {
		return p.Grace, err
	}
	return grace, nil
}

// ParseGrace reads a grace such as "90s".
func ParseGrace(text string) (time.Duration, error) {
	grace, err := time.ParseDuration(text)
	if err != nil || grace < minGrace || grace > maxGrace {
		return 0, fmt.Errorf("%.40q is not a duration from 1s to 24h, such as 90s", text)
	}
	return grace, nil
}

// alreadySaid reports whether writing want would add nothing. Stock's messages
// differ by release, so beside it a message alone is not worth a write. Nor is
// the text of a read error, which changes with every retry.
func (p Policy) alreadySaid(have, want *metav1.Condition) bool {
	if have == nil || have.Status != want.Status || have.Reason != want.Reason {
		return false
	}
	return have.Message == want.Message || !p.SoleWriter || want.Reason == ReasonUnreadable
}
