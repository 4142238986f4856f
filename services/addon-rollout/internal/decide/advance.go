package decide

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

// installGrace is how long after an add-on was installed somewhere an empty wave is not
// taken for one. A cluster selector takes a moment to install it on all of its clusters.
const installGrace = 5 * time.Second

// freshSoak is how much of a soak must lie after the last break in watching the hub.
const freshSoak = time.Minute

// wait is what keeps an attempt from going on. The zero value is nothing.
type wait struct {
	phase v1alpha1.RolloutPhase
	Cause
}

func waitFor(phase v1alpha1.RolloutPhase, format string, args ...any) wait {
	return wait{phase, Cause{string(phase), fmt.Sprintf(format, args...)}}
}

// unanswered is a halt that ends by itself, once a cluster answers.
func unanswered(format string, args ...any) wait {
	return wait{v1alpha1.PhaseHalted, Cause{v1alpha1.ReasonNoClusterCanAnswer, fmt.Sprintf(format, args...)}}
}

// advance admits what may be admitted, and passes the waves that are through.
func (s *step) advance() {
	switch s.ledger.Stage {
	case v1alpha1.StageRolling:
		if s.wait = s.roll(); s.wait.phase == "" {
			s.complete()
		}
	case v1alpha1.StageComplete:
		for _, w := range s.waves() {
			s.admit(w)
		}
	}
}

func (s *step) roll() wait {
	l := &s.ledger
	if waiting := s.standstill(); waiting.phase != "" {
		l.Soak = nil
		return waiting
	}
	for i, w := range s.waves() {
		passed := slices.Contains(l.Passed, w.Name)
		waiting := s.through(w, i == 0, passed)
		if !passed && waiting.phase != v1alpha1.PhaseSoaking {
			l.Soak = nil
		}
		if waiting.phase != "" {
			l.Wave = w.Name
			return waiting
		}
		if !passed {
			l.Passed = append(l.Passed, w.Name)
		}
	}
	return wait{}
}

// standstill returns what keeps every wave shut.
func (s *step) standstill() wait {
	switch why := s.unusable(); {
	case why != nil:
		return wait{v1alpha1.PhaseHalted, *why}
	case s.Paused:
		return waitFor(v1alpha1.PhasePaused, `the add-on is paused: "kubectl pennant resume" lets it go on`)
	case !slices.ContainsFunc(s.Clusters, func(c Cluster) bool { return !c.Leaving }):
		return waitFor(v1alpha1.PhasePending, "no cluster has the add-on")
	}
	return wait{}
}

// through takes a wave one step on. One that has passed still holds the later ones
// while a cluster of it catches up or mends, and soaks no second time.
func (s *step) through(w wave, first, passed bool) wait {
	due := slices.ContainsFunc(w.members, func(c *Cluster) bool { return s.due(c) && (c.answers() || !passed) })
	if due && w.Manual() && !s.approved(w) {
		return waitFor(v1alpha1.PhaseAwaitingApproval, `wave %s awaits approval: "kubectl pennant rollout approve %s" gives it`, w.Name, s.Rollout.Name)
	}
	s.admit(w)

	silent := s.count(w, func(c *Cluster) bool { return !c.answers() }, v1alpha1.StateWaiting, v1alpha1.StateArrived)
	switch moving := s.count(w, (*Cluster).answers, v1alpha1.StateMoving, v1alpha1.StateWaiting); {
	case moving > 0:
		return waitFor(v1alpha1.PhaseProgressing, "wave %s is under way", w.Name)
	case passed:
		return wait{}
	case slices.ContainsFunc(w.members, func(c *Cluster) bool { return s.due(c) && c.answers() }):
		return unanswered("clusters that went offline or were paused on their way hold every slot of wave %s: bring them back, or raise its maxConcurrency", w.Name)
	case s.count(w, (*Cluster).answers, v1alpha1.StateArrived) > 0:
		return s.soak(w)
	case silent > 0:
		return unanswered("every cluster of wave %s that was given the revision is offline or paused now, or holds it back", w.Name)
	case len(w.members) == 0 && w.Name != v1alpha1.RestWave && s.installing():
		return waitFor(v1alpha1.PhasePending, "wave %s has no cluster yet", w.Name)
	case !first:
		return wait{}
	case len(w.members) > 0:
		return unanswered("every cluster of the first wave, %s, is offline or paused", w.Name)
	}
	return unanswered("no cluster that has the add-on matches the first wave, %s (%s)", w.Name, w.ClusterSelector)
}

func (s *step) installing() bool {
	return s.before(slices.MaxFunc(s.Clusters, func(a, b Cluster) int { return a.Installed.Compare(b.Installed) }).Installed.Add(installGrace))
}

func (s *step) approved(w wave) bool {
	a := s.Approval
	return a != nil && a.Revision == s.ledger.Target && a.Attempt == s.ledger.Attempt && slices.Contains(a.Waves, w.Name)
}

// due reports whether a cluster has yet to be admitted.
func (s *step) due(c *Cluster) bool {
	standing, listed := s.standings[c.Name]
	open := s.ledger.Stage == v1alpha1.StageRolling || s.ledger.Stage == v1alpha1.StageHalted
	return standing.State == v1alpha1.StateBehind || open && (!listed || standing.State == v1alpha1.StateStranded)
}

// admit fills a wave's free slots, in the order of the clusters' names.
func (s *step) admit(w wave) {
	free := w.Slots(len(w.members)) - s.count(w, nil, v1alpha1.StateMoving, v1alpha1.StateWaiting)
	for _, c := range w.members {
		if free > 0 && s.due(c) && c.answers() {
			// What a revision that never became good has broken is no excuse for the next.
			before := s.standings[c.Name]
			excusable := before.State != v1alpha1.StateStranded || before.WasBroken
			admitted := v1alpha1.Standing{Revision: s.ledger.Target, Wave: w.Name, WasBroken: excusable && c.unwell()}
			if c.Revision != s.ledger.Target {
				admitted.Ailment = c.ailment()
			}
			s.move(c, admitted, v1alpha1.StateMoving)
			free--
		}
	}
}

func (s *step) soak(w wave) wait {
	if w.SoakTime() == 0 {
		return wait{}
	}
	if s.ledger.Soak == nil || s.ledger.Soak.Wave != w.Name {
		s.ledger.Soak = &v1alpha1.Soak{Wave: w.Name, Since: s.stamp()}
	}
	soak := s.ledger.Soak
	// A cluster may have been down and come back while nobody was looking.
	for _, c := range w.members {
		if s.standings[c.Name].State == v1alpha1.StateArrived && c.answers() && c.Since.After(soak.Since.Time) && !c.Since.After(s.now) {
			soak.Since = metav1.NewMicroTime(c.Since)
		}
	}
	// After a break, the statuses may be a backup's. The clusters get time to correct them.
	if earliest := s.Sighted.Add(min(w.SoakTime(), freshSoak) - w.SoakTime()).UTC().Truncate(time.Microsecond); earliest.After(soak.Since.Time) {
		soak.Since = metav1.NewMicroTime(earliest)
	}
	if until := soak.Since.Add(w.SoakTime()); s.before(until) {
		return waitFor(v1alpha1.PhaseSoaking, "wave %s is ready, and must stay so until %s", w.Name, until.UTC().Format(time.RFC3339))
	}
	return wait{}
}
