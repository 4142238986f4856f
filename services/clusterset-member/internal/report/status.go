// Package report elects a leader and words a ClusterSet's status. The status
// is also the election's only memory, which is how a restart keeps the choice.
package report

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/clusterset-member/internal/membership"
)

// maxMessage keeps the status of the largest ClusterSet small.
const maxMessage = 2048

// Observation is all that the status of a joined ClusterSet depends on.
type Observation struct {
	Set      *v1alpha2.ClusterSet
	Identity membership.Identity
	// Leaders are in the spec's order.
	Leaders []Leader
	Wording Wording
	Now     time.Time
}

// Joined returns the status of a ClusterSet whose leaders are being dialled,
// and a time at which to ask again, if there is one.
func Joined(o Observation) (status v1alpha2.ClusterSetStatus, recheckAt time.Time) {
	before := o.Set.Status
	wording := resolve(o.Wording, o.Set.Spec, o.Identity)
	words := phrasebook[wording]
	elected, recheckAt := elect(Elected(before), o.Leaders, o.Now)

	status.ObservedGeneration = o.Set.Generation
	status.TotalClusters = int32(totalClusters(wording, o.Set.Spec, o.Identity))
	overall := condition(v1alpha2.ConditionReady, metav1.ConditionFalse, "", words.disconnected)
	for _, leader := range o.Leaders {
		previous := conditionsOf(before, leader.ID)
		ready := readiness(leader)
		if known := find(previous, v1alpha2.ConditionReady); leader.pending() && known.Type != "" && known.Status != metav1.ConditionUnknown {
			// A restart or a reconnect is no news in itself. But what is
			// carried over says nothing about a spec that has since changed.
			ready = known
			status.ObservedGeneration = before.ObservedGeneration
		}
		if ready.Status == metav1.ConditionTrue {
			status.ReadyClusters++
		}
		if ready.Status != metav1.ConditionFalse {
			overall = condition(v1alpha2.ConditionReady, metav1.ConditionUnknown, "", words.undecided)
		}
		status.ClusterStatuses = append(status.ClusterStatuses, v1alpha2.ClusterStatus{
			ClusterID: leader.ID,
			Conditions: []v1alpha2.Condition{
				stamp(ready, previous, o.Now),
				stamp(standing(leader.ID, ready.Status, elected, wording), previous, o.Now),
			},
		})
	}
	if elected != "" {
		overall = condition(v1alpha2.ConditionReady, metav1.ConditionTrue, "", "")
	}
	status.Conditions = replace(before.Conditions, overall, o.Now)
	return status, recheckAt
}

// Refused returns the status of a ClusterSet that is not joined.
func Refused(set *v1alpha2.ClusterSet, problem membership.Problem, now time.Time) v1alpha2.ClusterSetStatus {
	ready := condition(v1alpha2.ConditionReady, metav1.ConditionFalse, problem.Reason, problem.Message)
	return v1alpha2.ClusterSetStatus{
		ObservedGeneration: set.Generation,
		Conditions:         replace(set.Status.Conditions, ready, now),
	}
}

func readiness(leader Leader) v1alpha2.Condition {
	switch {
	case leader.Err != nil:
		return condition(v1alpha2.ConditionReady, metav1.ConditionFalse, reasonDisconnected, leader.Err.Error())
	case leader.Connected:
		return condition(v1alpha2.ConditionReady, metav1.ConditionTrue, "", "")
	}
	return condition(v1alpha2.ConditionReady, metav1.ConditionUnknown, "", leaderAdded)
}

// standing is a leader's place in the election.
func standing(id string, ready metav1.ConditionStatus, elected string, wording Wording) v1alpha2.Condition {
	words := phrasebook[wording]
	switch {
	case id == elected:
		return condition(words.electionType, metav1.ConditionTrue, "", words.elected)
	case ready == metav1.ConditionUnknown:
		return condition(words.electionType, metav1.ConditionFalse, "", leaderAdded)
	case ready == metav1.ConditionTrue && elected == "" && wording == Antrea15:
		return condition(words.electionType, metav1.ConditionUnknown, reasonElectionInProgress, "")
	}
	return condition(words.electionType, metav1.ConditionFalse, "", words.notElected)
}

func condition(kind string, status metav1.ConditionStatus, reason, message string) v1alpha2.Condition {
	return v1alpha2.Condition{Type: kind, Status: status, Reason: reason, Message: conditions.Shorten(message, maxMessage)}
}

// stamp dates a condition from the last change of its status.
func stamp(c v1alpha2.Condition, previous []v1alpha2.Condition, now time.Time) v1alpha2.Condition {
	c.LastTransitionTime = metav1.NewTime(now).Rfc3339Copy()
	if old := find(previous, c.Type); old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	return c
}

// replace sets one condition and keeps those of other writers.
func replace(list []v1alpha2.Condition, c v1alpha2.Condition, now time.Time) []v1alpha2.Condition {
	c = stamp(c, list, now)
	list = slices.Clone(list)
	for i := range list {
		if list[i].Type == c.Type {
			list[i] = c
			return list
		}
	}
	return append(list, c)
}

func find(list []v1alpha2.Condition, kind string) v1alpha2.Condition {
	for _, c := range list {
		if c.Type == kind {
			return c
		}
	}
	return v1alpha2.Condition{}
}

func conditionsOf(status v1alpha2.ClusterSetStatus, leaderID string) []v1alpha2.Condition {
	for _, leader := range status.ClusterStatuses {
		if leader.ClusterID == leaderID {
			return leader.Conditions
		}
	}
	return nil
}
