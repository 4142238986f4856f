package decide

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
)

// Bounds that keep the ledger and the status small, whatever clusters say.
const (
	maxNotes      = 10
	maxNoteReason = 64
	maxNoteText   = 300
)

// inFlight reports whether a cluster in a state takes one of its wave's slots. One
// that falls silent keeps it: the revision may be what has silenced it.
func inFlight(state v1alpha1.ClusterState) bool {
	return state == v1alpha1.StateMoving || state == v1alpha1.StateWaiting
}

// judge brings each standing up to date with the cluster's verdict. A failure stays
// one for the rest of the attempt, as a pod that crashes is ready now and then.
func (s *step) judge() {
	unproven := sync.OnceValue(s.unprovenWave)
	for i := range s.Clusters {
		c := &s.Clusters[i]
		standing := s.standings[c.Name]
		switch {
		case c.Leaving:
		case standing.State == v1alpha1.StateReturning:
			if c.ready(standing.Revision) || standing.WasBroken && c.Revision == standing.Revision {
				delete(s.standings, c.Name)
			}
		case inFlight(standing.State), standing.State == v1alpha1.StateArrived:
			s.judgeAdmitted(c, standing, unproven)
		case standing.State == v1alpha1.StateExcused && c.answers() && c.ready(standing.Revision):
			s.move(c, standing, v1alpha1.StateArrived)
		}
	}
}

// unprovenWave returns the first wave's name, if only unwell clusters can show the revision to work.
func (s *step) unprovenWave() string {
	first := s.waves()[0]
	if s.ledger.Stage != v1alpha1.StageRolling || slices.Contains(s.ledger.Passed, first.Name) ||
		slices.ContainsFunc(first.members, func(c *Cluster) bool { return c.answers() && !c.unwell() }) {
		return ""
	}
	return first.Name
}

// failing reports whether a cluster's verdict on its revision counts as a failure.
func (s *step) failing(c *Cluster, standing v1alpha1.Standing) bool {
	arrived := standing.State == v1alpha1.StateArrived
	return c.Revision == standing.Revision && (c.Progress == readiness.Failed ||
		c.Health == readiness.Unavailable && (arrived || c.Progress == readiness.Arrived) ||
		// Once its soak is over, a cluster that has lost only some pods gets a deadline to mend them.
		c.Health == readiness.Degraded && arrived && !slices.Contains(s.ledger.Passed, standing.Wave))
}

func (s *step) judgeAdmitted(c *Cluster, standing v1alpha1.Standing, unproven func() string) {
	arrived, about, failing := standing.State == v1alpha1.StateArrived, c.Revision == standing.Revision, s.failing(c, standing)
	switch {
	case standing.Ailment == 0, standing.Lingers:
	case failing:
		standing.Lingers = standing.Ailment == c.ailment()
	case about && c.podsFail():
		standing.Ailment = 0 // These are new pods, so their failure will be the revision's own.
	}
	s.standings[c.Name] = standing
	// A fix such as a missing Secret replaces no pod, and shows only when the kubelet tries again.
	// A cluster that would be excused is waited for only if nothing else can prove the revision.
	mayHeal := standing.Lingers && !c.Refused && (!standing.WasBroken || standing.Wave == unproven())
	switch {
	case !c.answers() && arrived:
	case !c.answers(), c.Blocked:
		s.move(c, standing, v1alpha1.StateWaiting)
	case c.ready(standing.Revision):
		s.move(c, standing, v1alpha1.StateArrived)
	case failing && !mayHeal:
		s.fail(c, standing, c.Cause)
	case standing.State != v1alpha1.StateMoving:
		s.move(c, standing, v1alpha1.StateMoving)
	case !s.before(standing.Since.Add(s.deadline())):
		why := cmp.Or(c.Cause.Message, c.Cause.Reason)
		if !about && c.Progress != readiness.Failed {
			why = "addon-deploy has not delivered it"
		}
		s.fail(c, standing, Cause{v1alpha1.ReasonDeadlineExceeded, fmt.Sprintf("not ready after %s: %s", s.deadline(), why)})
	}
}

// move changes a cluster's state. Each time that it begins to move, its deadline does too.
func (s *step) move(c *Cluster, standing v1alpha1.Standing, to v1alpha1.ClusterState) {
	if s.ledger.Stage == v1alpha1.StageComplete && !inFlight(to) {
		delete(s.standings, c.Name) // It has caught up, and is like any other.
		return
	}
	moved := v1alpha1.Standing{Revision: standing.Revision, State: to, Wave: standing.Wave, WasBroken: standing.WasBroken}
	if inFlight(to) {
		moved.Ailment, moved.Lingers = standing.Ailment, standing.Lingers
	}
	if to == v1alpha1.StateMoving {
		moved.Since = s.stamp()
		s.before(moved.Since.Add(s.deadline()))
	}
	s.standings[c.Name] = moved
}

func (s *step) fail(c *Cluster, standing v1alpha1.Standing, why Cause) {
	note := v1alpha1.ClusterNote{
		Cluster: c.Name, Wave: standing.Wave,
		Reason: conditions.Truncate(why.Reason, maxNoteReason), Message: conditions.Shorten(why.Message, maxNoteText),
	}
	state := v1alpha1.StateFailed
	if standing.WasBroken {
		state, note.Message = v1alpha1.StateExcused, "broken before it was admitted: "+note.Message
	}
	s.move(c, standing, state)
	if s.ledger.Stage != v1alpha1.StageComplete {
		// The newest are kept, as the one that halts a rollout is among them.
		notes := append(slices.DeleteFunc(s.ledger.Failures, func(n v1alpha1.ClusterNote) bool { return n.Cluster == c.Name }), note)
		s.ledger.Failures = notes[max(0, len(notes)-maxNotes):]
	}
}

// stopOnFailure halts an attempt that has a wave with too many failures, and undoes
// one that is halted if the spec says so.
func (s *step) stopOnFailure() {
	if s.ledger.Stage == v1alpha1.StageRolling {
		for i, w := range s.waves() {
			if why := s.breach(w, i == 0); why != "" {
				s.ledger.Wave = w.Name
				s.end(v1alpha1.StageHalted, Cause{v1alpha1.ReasonTooManyFailures, why + s.lastFailureIn(w)})
				break
			}
		}
	}
	if _, kept := s.revision(s.ledger.Good); kept && s.ledger.Stage == v1alpha1.StageHalted && s.Rollout.Spec.OnFailure != v1alpha1.FailureHalt {
		s.returnTo(s.ledger.Good, false)
		s.end(v1alpha1.StageUndone, Cause{s.attempt().Reason, s.attempt().Message})
	}
}

// breach says how a wave has failed, or returns "". The first wave needs one success
// whatever it tolerates or excuses, or else nothing has shown the revision to work.
func (s *step) breach(w wave, first bool) string {
	failed, tolerated := s.count(w, nil, v1alpha1.StateFailed), w.Tolerates(len(w.members))
	if failed > tolerated {
		return fmt.Sprintf("wave %s has failed on %d of %d clusters, and its maxFailures allows %d", w.Name, failed, len(w.members), tolerated)
	}
	lost := failed + s.count(w, nil, v1alpha1.StateExcused)
	hopeful := slices.ContainsFunc(w.members, func(c *Cluster) bool {
		state := s.standings[c.Name].State
		return state == v1alpha1.StateArrived || c.answers() && state != v1alpha1.StateFailed && state != v1alpha1.StateExcused
	})
	if first && lost > 0 && !hopeful && !s.Paused && !slices.Contains(s.ledger.Passed, w.Name) {
		return "it is ready on no cluster of the first wave, " + w.Name
	}
	return ""
}

func (s *step) lastFailureIn(w wave) string {
	for _, note := range slices.Backward(s.ledger.Failures) {
		if note.Wave == w.Name {
			return fmt.Sprintf(": %s: %s", note.Cluster, cmp.Or(note.Message, note.Reason))
		}
	}
	return ""
}
