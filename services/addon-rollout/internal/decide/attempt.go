package decide

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/waves"
)

// Reasons in the history, besides those of a halt.
const (
	reasonAdopted  = "Adopted"
	reasonReverted = "Reverted"
)

// stamp is now, as precisely as the ledger keeps it.
func (s *step) stamp() metav1.MicroTime {
	return metav1.NewMicroTime(s.now.UTC().Truncate(time.Microsecond))
}

// attempt returns the history's line for this attempt.
func (s *step) attempt() *v1alpha1.Attempt {
	if len(s.ledger.History) == 0 {
		s.ledger.History = []v1alpha1.Attempt{{Revision: s.ledger.Target, Result: s.ledger.Stage, StartedAt: s.stamp()}}
	}
	return &s.ledger.History[len(s.ledger.History)-1]
}

// begin starts an attempt from the first wave, with fresh clocks. Each cluster keeps
// the revision that it has until its wave admits it.
func (s *step) begin(target int64, stage v1alpha1.Stage) {
	l := &s.ledger
	if l.Stage == v1alpha1.StageRolling || l.Stage == v1alpha1.StageAdopting {
		s.end(v1alpha1.StageSuperseded, Cause{})
	}
	l.Attempt, l.Stage, l.Target = l.Attempt+1, stage, target
	l.Passed, l.Wave, l.Soak, l.Failures = nil, "", nil, nil
	l.History = append(l.History, v1alpha1.Attempt{Revision: target, Result: stage, StartedAt: s.stamp()})
	for name, standing := range s.standings {
		if standing.State != v1alpha1.StateBehind {
			s.standings[name] = v1alpha1.Standing{Revision: standing.Revision, State: v1alpha1.StateStranded, WasBroken: standing.WasBroken}
		}
	}
}

func (s *step) end(stage v1alpha1.Stage, why Cause) {
	attempt := s.attempt()
	s.ledger.Stage, s.ledger.Soak = stage, nil
	attempt.Result, attempt.EndedAt, attempt.Reason, attempt.Message = stage, s.stamp(), why.Reason, why.Message
}

// adopt makes the first revision the good one if the fleet runs it already. Otherwise
// it is a change like any other, which may have come together with the AddOnRollout.
func (s *step) adopt() {
	if s.ledger.Stage != v1alpha1.StageAdopting {
		return
	}
	if s.unusable() != nil {
		i := slices.IndexFunc(s.Revisions, func(r Revision) bool { return r.Number > s.ledger.Target })
		if i >= 0 {
			s.begin(s.Revisions[i].Number, v1alpha1.StageAdopting)
			s.adopt()
		}
		return
	}
	var runs, differs, unseen bool
	for _, c := range s.Clusters {
		if !c.Leaving && c.Absence != v1alpha1.ReasonClusterPaused {
			runs = runs || c.Revision == s.ledger.Target && c.Progress == readiness.Arrived
			differs = differs || c.Paced && c.Revision != s.ledger.Target
			unseen = unseen || !c.Paced
		}
	}
	switch {
	case s.Paused, len(s.Clusters) == 0 && s.Revisions[len(s.Revisions)-1].Number == s.ledger.Target:
	case !differs && unseen && s.before(s.attempt().StartedAt.Add(s.deadline())):
	case !differs && runs:
		s.ledger.Good = s.ledger.Target
		s.end(v1alpha1.StageComplete, Cause{reasonAdopted, "the fleet ran it already"})
	default:
		attempt := s.attempt()
		s.ledger.Stage, attempt.Result, attempt.StartedAt = v1alpha1.StageRolling, v1alpha1.StageRolling, s.stamp()
	}
}

// unusable says why no cluster can be given the target, or returns nil.
func (s *step) unusable() *Cause {
	switch target, ok := s.revision(s.ledger.Target); {
	case !ok:
		return &Cause{v1alpha1.ReasonRevisionUnusable, fmt.Sprintf("revision %d has been deleted", s.ledger.Target)}
	case target.Problem != "":
		return &Cause{v1alpha1.ReasonRevisionUnusable, fmt.Sprintf("revision %d is given to no cluster: %s", target.Number, target.Problem)}
	}
	return nil
}

// takeUpNewest begins an attempt for a new revision. One that only takes the good
// revision's content back needs no waves.
func (s *step) takeUpNewest() {
	if s.ledger.Stage == v1alpha1.StageAdopting || len(s.Revisions) == 0 {
		return
	}
	newest := s.Revisions[len(s.Revisions)-1]
	if newest.Number <= s.ledger.Target {
		return
	}
	s.begin(newest.Number, v1alpha1.StageRolling)
	if good, ok := s.revision(s.ledger.Good); ok && good.Digest == newest.Digest {
		s.returnTo(newest.Number, false)
		s.end(v1alpha1.StageComplete, Cause{reasonReverted, fmt.Sprintf("it is the same as revision %d", good.Number)})
	}
}

func (s *step) meetRequest() {
	request, err := waves.RequestOn(s.Rollout)
	if s.refusedRequest = err; err != nil || request.Attempt != s.ledger.Attempt {
		return
	}
	if s.refusedRequest = request.Check(&s.ledger); s.refusedRequest != nil {
		return
	}
	if request.Action == waves.Retry {
		s.begin(s.ledger.Target, v1alpha1.StageRolling)
		return
	}
	if _, kept := s.revision(request.ToRevision); !kept {
		s.refusedRequest = fmt.Errorf("revision %d has been deleted", request.ToRevision)
		return
	}
	l := &s.ledger
	if l.Stage == v1alpha1.StageComplete || l.Stage == v1alpha1.StageUndone {
		// What is undone is the good revision itself, which so stops being proven.
		l.History = append(l.History, v1alpha1.Attempt{Revision: l.Good, StartedAt: s.stamp()})
		l.Passed, l.Wave, l.Failures = nil, "", nil
	}
	l.Attempt++
	s.returnTo(request.ToRevision, request.ToRevision != l.Good)
	why := fmt.Sprintf("an undo to revision %d was asked for", request.ToRevision)
	if l.Stage == v1alpha1.StageHalted {
		why += ", after " + s.attempt().Message
	}
	s.end(v1alpha1.StageUndone, Cause{v1alpha1.ReasonUndoRequested, why})
}

// returnTo makes a revision the good one, and gives it at once to the clusters that have
// moved, or to all. Those that are behind it still catch up at their wave's pace.
func (s *step) returnTo(revision int64, all bool) {
	s.ledger.Good = revision
	for _, c := range s.Clusters {
		standing, listed := s.standings[c.Name]
		if standing.State == v1alpha1.StateBehind && standing.Revision < revision || !listed && !all {
			continue
		}
		s.standings[c.Name] = v1alpha1.Standing{Revision: revision, State: v1alpha1.StateReturning, Since: s.stamp(), WasBroken: standing.WasBroken}
	}
}

// complete makes the target the good revision. Clusters that were deferred keep what
// they have, and catch up at their wave's pace.
func (s *step) complete() {
	for _, c := range s.Clusters {
		switch standing, listed := s.standings[c.Name]; {
		case !listed:
			s.standings[c.Name] = v1alpha1.Standing{Revision: s.ledger.Good, State: v1alpha1.StateBehind}
		case standing.State == v1alpha1.StateStranded:
			s.standings[c.Name] = v1alpha1.Standing{Revision: standing.Revision, State: v1alpha1.StateBehind}
		case standing.State != v1alpha1.StateBehind && !inFlight(standing.State):
			delete(s.standings, c.Name)
		}
	}
	s.ledger.Good, s.ledger.Wave = s.ledger.Target, ""
	s.end(v1alpha1.StageComplete, Cause{})
}
