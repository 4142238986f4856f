// Package decide says what to do about one add-on's rollout. [Rollout] is a pure
// function from what was [Seen] to a [Plan]. All that it must remember is in the
// ledger, so any replica can take the next step, and a step that is not written
// has not happened.
package decide

import (
	"cmp"
	"slices"
	"time"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/waves"
)

// defaultDeadline is the CRD's default too.
const defaultDeadline = 10 * time.Minute

// Rollout decides a rollout's next step.
func Rollout(seen Seen, now time.Time) Plan {
	plan, err := waves.Parse(seen.Rollout.Spec)
	switch {
	case err != nil:
		return refuse(seen, Cause{v1alpha1.ReasonWavesInvalid, err.Error()}, now)
	case seen.Refusal != nil:
		return refuse(seen, *seen.Refusal, now)
	case seen.Ledger == nil && len(seen.Revisions) == 0:
		return awaitRevision(seen, now)
	}

	s := newStep(seen, plan, now)
	s.adopt()
	s.takeUpNewest()
	s.meetRequest()
	s.judge()
	s.stopOnFailure()
	s.advance()
	prune := s.prune()
	return Plan{Ledger: s.close(), Status: s.status(), Prune: prune, RecheckAt: s.recheckAt}
}

// step is the ledger while one decision changes it.
type step struct {
	Seen
	plan waves.Plan
	now  time.Time

	ledger v1alpha1.Ledger
	// standings stand in for the ledger's entries, by the cluster's name.
	standings map[string]v1alpha1.Standing

	// wait is what keeps a rolling attempt from going on.
	wait wait
	// refusedRequest says why the request on the rollout is not met.
	refusedRequest error
	recheckAt      time.Time
}

func newStep(seen Seen, plan waves.Plan, now time.Time) *step {
	s := &step{Seen: seen, plan: plan, now: now, standings: map[string]v1alpha1.Standing{}}
	if seen.Ledger == nil {
		// No approval or request that an earlier ledger has left may ever count again.
		request, _ := waves.RequestOn(seen.Rollout)
		if s.ledger.Attempt = request.Attempt; seen.Approval != nil {
			s.ledger.Attempt = max(request.Attempt, seen.Approval.Attempt)
		}
		s.begin(seen.Revisions[0].Number, v1alpha1.StageAdopting)
		return s
	}
	s.ledger = *seen.Ledger.DeepCopy()
	// A cluster that has lost the add-on starts anew if it gets it again.
	recorded := s.ledger.Standings()
	for _, c := range seen.Clusters {
		if standing, ok := recorded[c.Key]; ok {
			s.standings[c.Name] = standing
		}
	}
	return s
}

// close returns the ledger, with one entry for each standing.
func (s *step) close() *v1alpha1.Ledger {
	var entries []v1alpha1.LedgerEntry
	var names [][]byte
	index := map[v1alpha1.Standing]int{}
	for _, c := range s.Clusters {
		standing, ok := s.standings[c.Name]
		if !ok {
			continue
		}
		standing.Since.Time = standing.Since.UTC() // So that equal times are equal keys.
		if i, ok := index[standing]; ok {
			names[i] = append(append(names[i], ' '), c.Key...)
			continue
		}
		index[standing] = len(entries)
		entries, names = append(entries, v1alpha1.LedgerEntry{Standing: standing}), append(names, []byte(c.Key))
	}
	for i := range entries {
		entries[i].Clusters = string(names[i])
	}
	s.ledger.Entries = entries
	return &s.ledger
}

// waves sorts the clusters into waves. One that is admitted stays in the wave that
// admitted it, so that a relabelling moves neither a slot nor a failure.
func (s *step) waves() []wave {
	sorted := make([]wave, len(s.plan))
	for i := range sorted {
		sorted[i].Wave = s.plan[i]
	}
	for i := range s.Clusters {
		c := &s.Clusters[i]
		if c.Leaving {
			continue
		}
		index := s.plan.Index(s.standings[c.Name].Wave)
		if index < 0 {
			index = s.plan.Of(c.Labels)
		}
		sorted[index].members = append(sorted[index].members, c)
	}
	return sorted
}

// count returns how many of a wave's clusters are in one of some states.
func (s *step) count(w wave, only func(*Cluster) bool, states ...v1alpha1.ClusterState) (n int) {
	for _, c := range w.members {
		if slices.Contains(states, s.standings[c.Name].State) && (only == nil || only(c)) {
			n++
		}
	}
	return n
}

func (s *step) revision(number int64) (Revision, bool) {
	i, ok := slices.BinarySearchFunc(s.Revisions, number, func(r Revision, n int64) int { return cmp.Compare(r.Number, n) })
	if !ok {
		return Revision{}, false
	}
	return s.Revisions[i], true
}

func (s *step) deadline() time.Duration {
	if deadline := s.Rollout.Spec.ProgressDeadline; deadline != nil {
		return deadline.Duration
	}
	return defaultDeadline
}

// before reports whether a time is still to come, and if so looks again then.
func (s *step) before(t time.Time) bool {
	if !s.now.Before(t) {
		return false
	}
	if s.recheckAt.IsZero() || t.Before(s.recheckAt) {
		s.recheckAt = t
	}
	return true
}
