package chaos_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The rules that hold in every step, under the names that a failure gives them.
const (
	ruleForeign    = "nothing foreign changes"
	ruleWaves      = "no wave runs ahead"
	ruleGreen      = "no verdict stays green over a broken workload"
	ruleHooks      = "each hook runs exactly once, in its place"
	rulePassword   = "a generated password never changes"
	ruleWorkloads  = "no workload is deleted or restarted unasked"
	ruleDependency = "a dependency comes first and goes last"
)

// plot is what may happen on the clusters in one step.
type plot struct {
	// allowed has each object's starts and deletions in their order. Any may be skipped.
	allowed []event
	// needed must all happen, and are allowed.
	needed []event
	order  []precedence
}

// precedence says that an event may happen only after another.
type precedence struct {
	rule        string
	first, then event
}

// plotOf takes what starts and goes from the models on either side of each move.
func plotOf(moves []move) plot {
	var p plot
	for _, m := range moves {
		p.needed, p.order = append(p.needed, m.needed...), append(p.order, m.order...)
		before, after := expect(nil, m.before).running, expect(nil, m.after).running
		for object := range before {
			if _, stays := after[object]; m.redeploys || !stays {
				p.allowed = append(p.allowed, event{object: object, what: isDeleted})
			}
		}
		for object, version := range after {
			if old, ran := before[object]; m.redeploys || !ran || old != version {
				p.allowed = append(p.allowed, event{object, starts, version})
			}
		}
	}
	return p
}

// harm returns the first of the events that breaks a rule. No later event can mend that.
func (p plot) harm(events []event) error {
	left := slices.Concat(p.needed, p.allowed)
	for i, e := range events {
		for _, o := range p.order {
			if e == o.then && !slices.Contains(events[:i], o.first) {
				return fmt.Errorf("%s: but %s before %s, in %q", o.rule, e, o.first, events)
			}
		}
		if e.what == turnsReady || e.what == succeeds {
			continue
		}
		at := slices.Index(left, e)
		if at < 0 {
			return fmt.Errorf("%s: but %s, in %q", ruleAbout(e), e, events)
		}
		// That uses up the event, and those of its object that it has skipped.
		skipped := slices.DeleteFunc(slices.Clone(left[:at]), func(other event) bool { return other.object == e.object })
		left = append(skipped, left[at+1:]...)
	}
	return nil
}

func ruleAbout(e event) string {
	switch {
	case e.what == isTouched:
		return ruleForeign
	case strings.HasPrefix(e.object, "Job "):
		return ruleHooks
	case strings.HasPrefix(e.object, "Secret "):
		return rulePassword
	}
	return ruleWorkloads
}

// unfinished returns the first needed event that has yet to happen.
func (p plot) unfinished(events []event) error {
	for _, e := range p.needed {
		if !slices.Contains(events, e) {
			return fmt.Errorf("%s: but it has not happened that %s, in %q", ruleAbout(e), e, events)
		}
	}
	return nil
}

// falseGreen finds an add-on that is Available though a workload of it has no ready pod.
// It needs no model.
func falseGreen(all objects) error {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		workload := all[name]
		addon := all[workload.GetAnnotations()[servesAnnotation]]
		if addon != nil && number(workload.Object, "status", "readyReplicas") == 0 && condition("Available", "True", "")(addon, all) == nil {
			return fmt.Errorf("%s: but %s is Available, and %s has no ready pod", ruleGreen, keyOf(addon), name)
		}
	}
	return nil
}
