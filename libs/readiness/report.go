// Package readiness is the one definition of "ready". [Judge] answers two
// questions about an object, each with its cause: does it serve, and did its
// latest version arrive. [Sum] answers them for many objects, and a [Report]
// travels as conditions. All of it is pure; package assess gathers what it needs
// from a cluster.
package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"pennant.dev/pennant/libs/conditions"
)

// Health says whether something serves.
type Health string

// The healths, from best to worst.
const (
	Serving     Health = "Serving"
	Degraded    Health = "Degraded"
	Unknown     Health = "Unknown"
	Unavailable Health = "Unavailable"
)

// Progress says whether the latest version of something arrived.
type Progress string

// The states of progress, from best to worst.
const (
	Arrived  Progress = "Arrived"
	UnderWay Progress = "UnderWay"
	Failed   Progress = "Failed"
)

// Reason is the kind of a cause. It is a valid reason for a condition.
type Reason string

// What pods, and the Events about them, can say.
const (
	ReasonPodsRefused   Reason = "PodsRefused"
	ReasonImagePull     Reason = "ImagePullFailed"
	ReasonConfigMissing Reason = "ConfigMissing"
	ReasonOOMKilled     Reason = "OOMKilled"
	ReasonCrashing      Reason = "ContainerCrashing"
	ReasonCannotStart   Reason = "ContainerCannotStart"
	ReasonUnschedulable Reason = "Unschedulable"
	ReasonVolumeFailed  Reason = "VolumeFailed"
	ReasonEvicted       Reason = "Evicted"
	// ReasonPodsWaiting is no fault yet: a probe, an init container or a gate has not passed.
	ReasonPodsWaiting Reason = "PodsWaiting"
)

// What an object itself can say.
const (
	ReasonPodsNotReady     Reason = "PodsNotReady"
	ReasonRollingOut       Reason = "RollingOut"
	ReasonRolloutPaused    Reason = "RolloutPaused"
	ReasonScaling          Reason = "Scaling"
	ReasonDeadlineExceeded Reason = "ProgressDeadlineExceeded"
	ReasonRunning          Reason = "Running"
	ReasonRunFailed        Reason = "RunFailed"
	ReasonNotBound         Reason = "NotBound"
	ReasonNotReady         Reason = "NotReady"
	ReasonStalled          Reason = "Stalled"
	ReasonNoStatus         Reason = "NoStatus"
	ReasonTerminating      Reason = "Terminating"
	ReasonMissing          Reason = "Missing"
	ReasonRuleNotMet       Reason = "RuleNotMet"
	ReasonSettingIgnored   Reason = "SettingIgnored"
)

// MaxMessage bounds the message of a cause, in bytes.
const MaxMessage = 1024

// Cause is why something is as it is. Its message is for people, never holds a
// log or a termination message, and stays the same for as long as the cause does.
type Cause struct {
	Reason  Reason
	Message string
}

func because(reason Reason, format string, args ...any) Cause {
	return Cause{reason, conditions.Shorten(fmt.Sprintf(format, args...), MaxMessage)}
}

// ExplainedBy adds a deeper cause, if there is one, whose reason then stands.
func (c Cause) ExplainedBy(deeper Cause) Cause {
	if deeper.Reason == "" {
		return c
	}
	return because(deeper.Reason, "%s: %s", c.Message, deeper.Message)
}

// Report is how one object, or a set of them, stands. The zero Report says nothing.
type Report struct {
	Health      Health
	HealthCause Cause
	Progress    Progress
	// ProgressCause of what has arrived is a remark, such as that old pods await deletion.
	ProgressCause Cause
	// Warning tells of something that is ignored or fought over.
	Warning Cause

	// Generation is that of the object judged. It is 0 if no later judgment depends on this one.
	Generation int64
	// Since is when the rollout began or, once it has arrived, when it did.
	Since time.Time
}

// Ready is the report on an object that only has to exist.
var Ready = Report{Health: Serving, Progress: Arrived}

// Well reports whether it serves in full, at its latest version.
func (r Report) Well() bool { return r.Health == Serving && r.Progress == Arrived }

// Awaited returns the reason why its latest version is still under way, or "".
func (r Report) Awaited() string {
	if r.Progress != UnderWay {
		return ""
	}
	return string(cmp.Or(r.ProgressCause.Reason, ReasonRollingOut))
}

// Memo is what a later judgment needs of a report, in a form to store.
type Memo struct {
	Health         Health   `json:"health,omitempty"`
	HealthReason   Reason   `json:"healthReason,omitempty"`
	Progress       Progress `json:"progress,omitempty"`
	ProgressReason Reason   `json:"progressReason,omitempty"`
	Generation     int64    `json:"generation,omitempty"`
	// Since is in seconds of Unix time.
	Since int64 `json:"since,omitempty"`
}

// Memo returns the zero Memo if there is nothing to remember.
func (r Report) Memo() Memo {
	if r.Generation == 0 {
		return Memo{}
	}
	return Memo{r.Health, r.HealthCause.Reason, r.Progress, r.ProgressCause.Reason, r.Generation, r.Since.Unix()}
}

// Report returns what to give as [Input.Previous].
func (m Memo) Report() Report {
	if m == (Memo{}) {
		return Report{}
	}
	return Report{
		Health: m.Health, HealthCause: Cause{Reason: m.HealthReason}, Progress: m.Progress, ProgressCause: Cause{Reason: m.ProgressReason},
		Generation: m.Generation, Since: time.Unix(m.Since, 0),
	}
}

// Named is a report, and its object as people write it.
type Named struct {
	Name string
	Report
}

// Sum gives the worst health and the worst progress of many objects. Each cause
// names the object that explains the most, and counts the others that are as bad.
func Sum(objects []Named) Report {
	healths, states := []Health{Serving, Degraded, Unknown, Unavailable}, []Progress{Arrived, UnderWay, Failed}
	sum := Ready
	for _, o := range objects {
		if slices.Index(healths, o.Health) > slices.Index(healths, sum.Health) {
			sum.Health = o.Health
		}
		if slices.Index(states, o.Progress) > slices.Index(states, sum.Progress) {
			sum.Progress = o.Progress
		}
	}
	sum.HealthCause = foremost(objects, func(r Report) (Cause, bool) { return r.HealthCause, r.Health == sum.Health })
	sum.ProgressCause = foremost(objects, func(r Report) (Cause, bool) { return r.ProgressCause, r.Progress == sum.Progress })
	sum.Warning = foremost(objects, func(r Report) (Cause, bool) { return r.Warning, true })
	return sum
}

// waits are the reasons that only say that something is awaited.
var waits = []Reason{ReasonRollingOut, ReasonRunning, ReasonNoStatus, ReasonPodsNotReady, ReasonPodsWaiting}

// OfPods reports whether a reason names a fault that pods have shown.
func (r Reason) OfPods() bool { return slices.Contains(podFaults, r) }

// KeepsPodsFromStarting reports whether a reason means that no container has run.
func (r Reason) KeepsPodsFromStarting() bool {
	return r.OfPods() && !r.crash() && r != ReasonEvicted
}

// Waits reports whether a reason names no fault, and only says that something is awaited.
func (r Reason) Waits() bool { return slices.Contains(waits, r) }

func foremost(objects []Named, pick func(Report) (Cause, bool)) Cause {
	var first Cause
	others := -1
	for _, o := range objects {
		cause, counts := pick(o.Report)
		if !counts || cause.Message == "" {
			continue
		}
		if others++; first.Message == "" || cause.Reason.rank() < first.Reason.rank() {
			first = because(cause.Reason, "%s", strings.TrimPrefix(o.Name+": "+cause.Message, ": "))
		}
	}
	// A count of what is merely awaited would change, and cost a write, with each step of a sound rollout.
	if others > 0 && !first.Reason.Waits() {
		return because(first.Reason, "%s (and %d more)", first.Message, others)
	}
	return first
}

// rank puts first what pods say, as it is nearest the root of a fault.
func (r Reason) rank() int {
	switch i := slices.Index(podFaults, r); {
	case i >= 0:
		return i
	case r.Waits():
		return len(podFaults) + 1
	}
	return len(podFaults)
}
