package chaos_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const stepsPerScript = 4

// script is all that a seed decides.
type script []step

// step is some changes, made at once and under one fault.
type step struct {
	changes []change
	// fault is nil in a run without faults.
	fault *fault
	// target is the service that the fault strikes.
	target string
	// count is which write, or how many requests, a fault takes.
	count int
	// hold is how long an outage lasts.
	hold time.Duration
	// harsh picks the slower and worse form of a fault that has two.
	harsh bool
}

// change is one thing that a user does, and the world as it should then become.
type change struct {
	*verb
	addon int
	after world
}

func newScript(seed uint64, among []*fault) script {
	random := rand.New(rand.NewPCG(seed, 0))
	var w world
	steps := make(script, stepsPerScript)
	for i := range steps {
		s := &steps[i]
		s.fault = pick(random, among, func(f *fault) int { return f.weight })
		s.target = pick(random, services, func(s service) int { return s.weight }).name
		s.count = 1 + random.IntN(serviceNamed(s.target).writes)
		s.hold = time.Duration(5+random.IntN(20)) * 100 * time.Millisecond
		s.harsh = random.IntN(3) == 0

		add := func(v *verb, addon int) {
			v.edit(&w, addon)
			s.changes = append(s.changes, change{verb: v, addon: addon, after: w})
		}
		for addon := range w.addons {
			add(pick(random, addonVerbs, func(v *verb) int { return v.weight(w.addons[addon]) }), addon)
		}
		// The other services write only when there is something in it for them.
		if i == 0 || s.target == addonLease || s.target == addonHealthcheck {
			add(pulseVerbs[(int(w.pulse)+1+random.IntN(len(pulseVerbs)-1))%len(pulseVerbs)], 0)
		}
		if i == 0 || s.target == clustersetMember {
			add(membershipVerbs[w.joined], 0)
		}
	}
	return steps
}

func pick[T any](random *rand.Rand, choices []T, weight func(T) int) T {
	var urn []T
	for _, choice := range choices {
		urn = append(urn, slices.Repeat([]T{choice}, weight(choice))...)
	}
	return urn[random.IntN(len(urn))]
}

func (s script) withoutFaults() script {
	calm := slices.Clone(s)
	for i := range calm {
		calm[i].fault = nil
	}
	return calm
}

// ending returns the steps that take away all that the script leaves.
func (s script) ending() script {
	w := s[len(s)-1].outcome()
	var steps [2]step
	add := func(step int, v *verb, addon int) {
		v.edit(&w, addon)
		steps[step].changes = append(steps[step].changes, change{verb: v, addon: addon, after: w})
	}
	add(0, pulseVerbs[noPulse], 0)
	for i, addon := range w.addons {
		if addon.undefined {
			add(0, restoreTemplate, i)
		}
	}
	for i, addon := range w.addons {
		if addon.installed {
			add(1, remove, i)
		}
	}
	if w.joined {
		add(1, membershipVerbs[true], 0)
	}
	return slices.DeleteFunc(steps[:], func(s step) bool { return len(s.changes) == 0 })
}

func (s step) outcome() world { return s.changes[len(s.changes)-1].after }

func (s step) String() string {
	var changes []string
	for _, c := range s.changes {
		changes = append(changes, strings.ReplaceAll(c.name, "ADDON", addonNames[c.addon]))
	}
	if s.fault == nil {
		return strings.Join(changes, ", ") + "; no fault"
	}
	return fmt.Sprintf("%s; %s (%s, count %d, hold %s, harsh %t)", strings.Join(changes, ", "), s.fault.name, s.target, s.count, s.hold, s.harsh)
}

func (s script) String() string {
	var text strings.Builder
	for i, step := range s {
		fmt.Fprintf(&text, "%d. %s\n", i+1, step)
	}
	return text.String()
}
