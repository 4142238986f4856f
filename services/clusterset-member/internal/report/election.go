package report

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
)

// headStart is how long an open election waits for the first answer of a
// preferred leader. Without it the nearest leader would win, not the first.
const headStart = 2 * time.Second

// Leader is what is known of the connection to one leader.
type Leader struct {
	ID string
	// Dialled is when the connection was started.
	Dialled time.Time
	// Connected is set while announces succeed.
	Connected bool
	// Err is set while they fail. Until the first outcome, neither is set.
	Err error
}

func (l Leader) pending() bool { return !l.Connected && l.Err == nil }

// Elected returns the ID of the leader that a status marks as elected, or "".
func Elected(status v1alpha2.ClusterSetStatus) string {
	for _, leader := range status.ClusterStatuses {
		for _, words := range phrasebook {
			if find(leader.Conditions, words.electionType).Status == metav1.ConditionTrue {
				return leader.ClusterID
			}
		}
	}
	return ""
}

// Connected reports whether a leader's status marks it as connected.
func Connected(leader v1alpha2.ClusterStatus) bool {
	return find(leader.Conditions, v1alpha2.ConditionReady).Status == metav1.ConditionTrue
}

// elect keeps the incumbent until it is known to have failed, and otherwise
// takes the first connected leader. If it waits, it says until when.
func elect(incumbent string, leaders []Leader, now time.Time) (elected string, recheckAt time.Time) {
	if slices.ContainsFunc(leaders, func(l Leader) bool { return l.ID == incumbent && l.Err == nil }) {
		return incumbent, time.Time{}
	}
	for _, leader := range leaders {
		if leader.Connected {
			return leader.ID, time.Time{}
		}
		if until := leader.Dialled.Add(headStart); leader.pending() && now.Before(until) {
			return "", until
		}
	}
	return "", time.Time{}
}
