package decide

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
)

const irreversible = "An undo does not take back the CRDs that the undone revision added, data stored in their new versions, " +
	"or what its hooks and pods did, such as a migration."

// refuse leaves the ledger as it is, so that nothing moves and nothing is released.
func refuse(seen Seen, why Cause, now time.Time) Plan {
	status := newStatus(seen, wait{v1alpha1.PhaseRefused, why}, now)
	set(&status, conditions.False(v1alpha1.RolloutEnforced, why.Reason, why.Message), now)
	return Plan{Ledger: seen.Ledger, Status: status}
}

func awaitRevision(seen Seen, now time.Time) Plan {
	why := Cause{v1alpha1.ReasonNoRevision, "addon-deploy has recorded no revision, so changes are not paced: " +
		"there is no ClusterManagementAddOn of this name with a template or a chart, or addon-deploy is too old or not running"}
	if len(seen.OldDeployers) > 0 {
		why = tooOld(seen.OldDeployers)
	}
	status := newStatus(seen, wait{v1alpha1.PhasePending, why}, now)
	set(&status, conditions.False(v1alpha1.RolloutEnforced, why.Reason, why.Message), now)
	return Plan{Status: status}
}

func tooOld(replicas []string) Cause {
	return Cause{v1alpha1.ReasonDeployerTooOld, "replica " + slices.Min(replicas) +
		" of addon-deploy is too old for rollouts, and gives its clusters every change at once: upgrade addon-deploy"}
}

// newStatus keeps only the times of the last status.
func newStatus(seen Seen, stand wait, now time.Time) v1alpha1.AddOnRolloutStatus {
	status := v1alpha1.AddOnRolloutStatus{
		ObservedGeneration: seen.Rollout.Generation, Phase: stand.phase, Conditions: slices.Clone(seen.Rollout.Status.Conditions),
	}
	ready := conditions.False(v1alpha1.RolloutReady, stand.Reason, stand.Message)
	if stand.phase == v1alpha1.PhaseComplete {
		ready.Status = metav1.ConditionTrue
	}
	halted := conditions.False(v1alpha1.RolloutHalted, string(stand.phase), "")
	if stand.phase.Stopped() {
		halted = conditions.True(v1alpha1.RolloutHalted, stand.Reason, stand.Message)
	}
	set(&status, ready, now)
	set(&status, halted, now)
	return status
}

func set(status *v1alpha1.AddOnRolloutStatus, c metav1.Condition, now time.Time) {
	c.LastTransitionTime = metav1.NewTime(now).Rfc3339Copy()
	conditions.Set(&status.Conditions, conditions.For(status.ObservedGeneration, c))
}

func (s *step) status() v1alpha1.AddOnRolloutStatus {
	l, stand := &s.ledger, s.stand()
	status := newStatus(s.Seen, stand, s.now)
	set(&status, s.enforced(), s.now)
	if s.refusedRequest == nil {
		conditions.Remove(&status.Conditions, v1alpha1.RolloutRequestRefused)
	} else {
		set(&status, conditions.True(v1alpha1.RolloutRequestRefused, v1alpha1.RolloutRequestRefused, s.refusedRequest.Error()), s.now)
	}
	target, _ := s.revision(l.Target)
	good, _ := s.revision(l.Good)
	status.Revision, status.Version, status.GoodRevision, status.GoodVersion = l.Target, target.Version, l.Good, good.Version
	status.Attempt, status.Wave, status.Failures = l.Attempt, l.Wave, l.Failures
	if l.Stage == v1alpha1.StageUndone {
		status.Irreversible = irreversible
	}
	for _, w := range s.waves() {
		if w.Name != v1alpha1.RestWave || len(w.members) > 0 {
			status.Waves = append(status.Waves, s.describe(w, stand.phase, &status))
		}
	}
	return status
}

// stand says how the rollout stands, in a phase and a sentence.
func (s *step) stand() wait {
	l, attempt := &s.ledger, s.attempt()
	switch l.Stage {
	case v1alpha1.StageAdopting:
		if waiting := s.standstill(); waiting.phase != "" {
			return waiting
		}
		return waitFor(v1alpha1.PhasePending, "finding out whether the clusters run revision %d already", l.Target)
	case v1alpha1.StageHalted:
		message := fmt.Sprintf("revision %d is halted: %s", l.Target, attempt.Message)
		if s.Rollout.Spec.OnFailure != v1alpha1.FailureHalt {
			message += " (there is no good revision to return to)"
		}
		return wait{v1alpha1.PhaseHalted, Cause{attempt.Reason, message}}
	case v1alpha1.StageUndone:
		phase, verb := v1alpha1.PhaseUndone, "was undone"
		returning, late := s.returning()
		if returning {
			phase, verb = v1alpha1.PhaseUndoing, "is being undone"
		}
		message := fmt.Sprintf("revision %d %s: %s", attempt.Revision, verb, attempt.Message)
		if len(late) > 0 {
			message += fmt.Sprintf(" (revision %d is not ready again on %s)", l.Good, some(late))
		}
		return wait{phase, Cause{attempt.Reason, message}}
	case v1alpha1.StageComplete:
		return waitFor(v1alpha1.PhaseComplete, "revision %d is the good revision", l.Target)
	}
	return s.wait
}

// returning reports whether an undo still waits for clusters, and names those that it
// has given up on.
func (s *step) returning() (waits bool, late []string) {
	for _, c := range s.Clusters {
		switch standing := s.standings[c.Name]; {
		case standing.State != v1alpha1.StateReturning || c.Leaving || !c.answers():
		case s.before(standing.Since.Add(s.deadline())):
			waits = true
		default:
			late = append(late, c.Name)
		}
	}
	return waits, late
}

// describe counts a wave's clusters, and names the deferred in status.
func (s *step) describe(w wave, phase v1alpha1.RolloutPhase, status *v1alpha1.AddOnRolloutStatus) v1alpha1.WaveStatus {
	l := &s.ledger
	d := v1alpha1.WaveStatus{Name: w.Name, Phase: v1alpha1.PhasePending, Clusters: int32(len(w.members))}
	switch {
	case w.Name == l.Wave && phase.Stopped():
		d.Phase = v1alpha1.PhaseHalted
	case w.Name == l.Wave:
		d.Phase = phase
	case l.Stage == v1alpha1.StageComplete, slices.Contains(l.Passed, w.Name):
		d.Phase = v1alpha1.PhaseComplete
	}
	if d.Phase == v1alpha1.PhaseSoaking {
		d.SoakUntil = new(metav1.NewTime(l.Soak.Since.Add(w.SoakTime())).Rfc3339Copy())
	}
	for _, c := range w.members {
		switch standing, listed := s.standings[c.Name]; {
		case standing.State == v1alpha1.StateArrived, !listed && l.Stage == v1alpha1.StageComplete:
			d.Updated++
		case standing.State == v1alpha1.StateFailed:
			d.Failed++
		case standing.State == v1alpha1.StateExcused:
			d.Excused++
		case !c.answers() && (listed || s.due(c)):
			if d.Deferred++; len(status.Deferred) < maxNotes {
				status.Deferred = append(status.Deferred, v1alpha1.ClusterNote{Cluster: c.Name, Wave: w.Name, Reason: c.Absence})
			}
		case inFlight(standing.State):
			d.Moving++
		case standing.State == v1alpha1.StateReturning:
			d.Returning++
		}
	}
	return d
}

// unpacedGrace is how long addon-deploy may take to look at a new add-on.
const unpacedGrace = 30 * time.Second

// enforced goes by evidence: what addon-deploy's replicas declare, and what they have
// written for each cluster.
func (s *step) enforced() metav1.Condition {
	if len(s.OldDeployers) > 0 {
		why := tooOld(s.OldDeployers)
		return conditions.False(v1alpha1.RolloutEnforced, why.Reason, why.Message)
	}
	if _, kept := s.revision(s.ledger.Good); !kept && s.ledger.Good > 0 {
		return conditions.False(v1alpha1.RolloutEnforced, v1alpha1.ReasonRevisionUnusable, fmt.Sprintf(
			"the good revision, %d, has been deleted: nothing can be undone, and its clusters keep their works until the next reaches them", s.ledger.Good))
	}
	var unpaced []string
	adopting := s.ledger.Stage == v1alpha1.StageAdopting
	for _, c := range s.Clusters {
		if !c.Paced && !c.Leaving && c.Absence != v1alpha1.ReasonClusterPaused && (adopting || !s.before(c.Installed.Add(unpacedGrace))) {
			unpaced = append(unpaced, c.Name)
		}
	}
	if len(unpaced) > 0 {
		return conditions.Unknown(v1alpha1.RolloutEnforced, v1alpha1.ReasonClustersUnpaced, "addon-deploy has not taken up this rollout for "+some(unpaced))
	}
	return conditions.True(v1alpha1.RolloutEnforced, v1alpha1.ReasonEnforced, "every fleet-wide change goes by the waves")
}

func some(clusters []string) string {
	const named = 3
	if len(clusters) <= named {
		return strings.Join(clusters, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(clusters[:named], ", "), len(clusters)-named)
}
