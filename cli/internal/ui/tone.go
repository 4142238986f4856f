package ui

import (
	"strings"

	"pennant.dev/pennant/cli/internal/fleet"
	"pennant.dev/pennant/cli/internal/why"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/verdict"
)

// tone is how something is shown. Each has a shape and a word besides its colour.
type tone int

// The tones, in the order in which they want attention. The zero value is none.
const (
	failing tone = iota + 1
	warning
	unknown
	updating
	deleting
	paused
	waiting
	unprobed
	available
)

var toneNames = [...]string{"", "failing", "warning", "unknown", "updating", "deleting", "paused", "waiting", "unprobed", "available"}

// String is also the tone's class, its icon, and its name in a search.
func (t tone) String() string { return toneNames[t] }

// Word is the tone's name at the start of a phrase.
func (t tone) Word() string { return strings.ToUpper(t.String()[:1]) + t.String()[1:] }

// Problem is true of the tones of those verdicts that "status" lists.
func (t tone) Problem() bool { return t >= failing && t <= unknown }

func toneOf(v verdict.Verdict) tone {
	switch {
	case v.Problem() && v.State == verdict.Failing:
		return failing
	case v.Problem() && v.State == verdict.Unknown:
		return unknown
	case v.Problem():
		return warning
	case v.State == verdict.Deleting:
		return deleting
	case v.Progress == readiness.UnderWay:
		return updating
	case v.State == verdict.Unknown:
		return unprobed
	}
	return available
}

func toneOfStanding(s fleet.Standing) tone {
	if s.Paused {
		return min(toneOf(s.Verdict), paused)
	}
	return toneOf(s.Verdict)
}

func toneOfLink(state why.State) tone {
	return map[why.State]tone{why.OK: available, why.Broken: failing, why.Waiting: updating, why.Stale: unknown, why.Noted: warning}[state]
}

func toneOfPhase(phase v1alpha1.RolloutPhase) tone {
	switch {
	case phase.Stopped(), phase == v1alpha1.PhaseNoController:
		return failing
	case phase == v1alpha1.PhaseComplete:
		return available
	case phase == v1alpha1.PhasePending:
		return waiting
	case phase == v1alpha1.PhasePaused, phase == v1alpha1.PhaseAwaitingApproval:
		return paused
	}
	return updating
}

func toneOfStage(stage v1alpha1.Stage) tone {
	switch stage {
	case v1alpha1.StageComplete:
		return available
	case v1alpha1.StageHalted, v1alpha1.StageUndone:
		return failing
	case v1alpha1.StageRolling, v1alpha1.StageAdopting:
		return updating
	}
	return waiting
}

// tally counts by tone.
type tally [len(toneNames)]int

// part is one count of a tally. Start and Width place it in a bar, in percent.
type part struct {
	Tone         tone
	Count        int
	Start, Width float64
}

// Total returns the sum of the counts.
func (t tally) Total() (total int) {
	for _, n := range t {
		total += n
	}
	return total
}

// Problems counts what somebody should look at.
func (t tally) Problems() int { return t[failing] + t[warning] + t[unknown] }

// Parts returns the counts that are not zero, the worst first.
func (t tally) Parts() []part {
	return t.parts(failing, warning, unknown, updating, deleting, paused, waiting, unprobed, available)
}

// Progress returns the parts of a bar that fills from the left.
func (t tally) Progress() []part {
	return t.parts(available, unprobed, updating, failing, warning, unknown, deleting, paused, waiting)
}

// parts gives each a least width, so that one in ten thousand still shows.
func (t tally) parts(order ...tone) (parts []part) {
	const least = 1.5
	for _, tone := range order {
		if t[tone] > 0 {
			parts = append(parts, part{Tone: tone, Count: t[tone]})
		}
	}
	start, share := 0.0, (100-least*float64(len(parts)))/float64(t.Total())
	for i := range parts {
		parts[i].Start, parts[i].Width = start, least+share*float64(parts[i].Count)
		start += parts[i].Width
	}
	return parts
}
