// Package verdict says how a cluster or an add-on stands. It is the one reading
// of their conditions, Pennant's and stock OCM's, that the services, the metrics
// and the CLI share. It goes by types, statuses and reasons, never by a message,
// and is pure.
package verdict

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
)

// State sums up a verdict. Its values appear in JSON output.
type State string

// The states.
const (
	Available State = "Available"
	// Degraded serves, but only partly.
	Degraded State = "Degraded"
	// Failing does not serve, or its latest version has failed.
	Failing  State = "Failing"
	Unknown  State = "Unknown"
	Deleting State = "Deleting"
)

// Trouble is the kind of thing that somebody should look at. Its values appear
// in JSON output and in metrics.
type Trouble string

// The troubles.
const (
	NoTrouble Trouble = ""
	// Unavailable does not serve.
	Unavailable Trouble = "Unavailable"
	// PartlyAvailable serves with fewer pods than it should, or with a part of it failed.
	PartlyAvailable Trouble = "Degraded"
	// RolloutFailed has a latest version that cannot be delivered, or does not run.
	RolloutFailed Trouble = "RolloutFailed"
	// Stalled has waited too long for something other than its own pods.
	Stalled Trouble = "Stalled"
	// Unjudged has a health that nothing can tell.
	Unjudged Trouble = "Unjudged"
	// DeletionStuck is being deleted, and does not go.
	DeletionStuck Trouble = "DeletionStuck"
	// SettingIgnored was given a setting that has no effect.
	SettingIgnored Trouble = "SettingIgnored"
	// AgentDown is a cluster on which one of Pennant's agents does not run.
	AgentDown Trouble = "AgentDown"
)

// Patience is how long an agent, a source or a deletion may take before that is trouble.
const Patience = 30 * time.Second

// Verdict is how something stands, and the condition that gave that.
type Verdict struct {
	State   State     `json:"state"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Since   time.Time `json:"since,omitzero"`
	Trouble Trouble   `json:"trouble,omitempty"`

	// Health and Progress are an add-on's two answers: whether it serves, and
	// whether its latest version arrived.
	Health   readiness.Health   `json:"health,omitempty"`
	Progress readiness.Progress `json:"progress,omitempty"`

	// OfCluster is true of an add-on whose only known trouble is its cluster's.
	OfCluster bool `json:"-"`
}

// Problem reports whether somebody should look.
func (v Verdict) Problem() bool { return v.Trouble != NoTrouble }

// Done reports whether an add-on's latest version has arrived, and serves in
// full as far as anything judges it. An ignored setting does not stand in the way.
func (v Verdict) Done() bool {
	return v.Progress == readiness.Arrived && (v.Trouble == NoTrouble || v.Trouble == SettingIgnored)
}

func from(state State, trouble Trouble, c metav1.Condition) Verdict {
	return Verdict{State: state, Trouble: trouble, Reason: c.Reason, Message: c.Message, Since: c.LastTransitionTime.UTC()}
}

func fromAvailable(c metav1.Condition) Verdict {
	switch c.Status {
	case metav1.ConditionTrue:
		return from(Available, NoTrouble, c)
	case metav1.ConditionFalse:
		return from(Failing, Unavailable, c)
	}
	return from(Unknown, Unjudged, c)
}

func said(reason, message string, since metav1.Time) metav1.Condition {
	return metav1.Condition{Reason: reason, Message: message, LastTransitionTime: since}
}

// FalseCondition returns the condition of a type if it is False, or nil.
func FalseCondition(list []metav1.Condition, kind string) *metav1.Condition {
	if c := conditions.Get(list, kind); c.Status == metav1.ConditionFalse {
		return new(c) // With &c, every call would allocate.
	}
	return nil
}
