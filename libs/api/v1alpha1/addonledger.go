package v1alpha1

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AddOnLedger records which revision of the add-on of the same name each cluster may
// have. Only addon-rollout writes it, and addon-deploy renders what it says. It is
// all of a rollout's state, in one object, so that each step is one atomic write.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name=Stage,type=string,JSONPath=`.spec.stage`
// +kubebuilder:printcolumn:name=Target,type=integer,JSONPath=`.spec.target`
// +kubebuilder:printcolumn:name=Good,type=integer,JSONPath=`.spec.good`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type AddOnLedger struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec Ledger `json:"spec"`
}

// Ledger is the state of a rollout. It is a spec, so that a backup restores it.
//
// +structType=atomic
type Ledger struct {
	// Attempt rises with each new revision, retry and requested undo.
	Attempt int64 `json:"attempt"`
	Stage   Stage `json:"stage"`
	// Target is the revision of this attempt.
	Target int64 `json:"target"`
	// Good is the revision of every cluster that has no entry. If it is unset, such a
	// cluster keeps what it has.
	Good    int64         `json:"good,omitempty"`
	Entries []LedgerEntry `json:"entries,omitempty"`

	// Passed are the waves that this attempt has been through.
	Passed []string `json:"passed,omitempty"`
	// Wave is the one that it stands at.
	Wave string `json:"wave,omitempty"`
	Soak *Soak  `json:"soak,omitempty"`
	// Failures are the last few of this attempt.
	Failures []ClusterNote `json:"failures,omitempty"`

	// History ends with this attempt.
	History []Attempt `json:"history,omitempty"`
}

// Soak says since when all of a wave's clusters have been ready.
type Soak struct {
	Wave  string           `json:"wave"`
	Since metav1.MicroTime `json:"since"`
}

// Stage is how far an attempt is, or how it ended.
type Stage string

// The stages.
const (
	// StageAdopting finds out whether the fleet runs the first revision already.
	StageAdopting Stage = "Adopting"
	StageRolling  Stage = "Rolling"
	StageHalted   Stage = "Halted"
	StageUndone   Stage = "Undone"
	StageComplete Stage = "Complete"
	// StageSuperseded is only in the history.
	StageSuperseded Stage = "Superseded"
)

// LedgerEntry holds the clusters that stand alike.
type LedgerEntry struct {
	Standing `json:",inline"`
	// Clusters are names, each with the start of its add-on's UID, parted by spaces: a
	// list would cost the API server more.
	Clusters string `json:"clusters"`
}

// Standing is a cluster's place in a rollout.
type Standing struct {
	// Revision is the one that it may have. If it is unset, it keeps what it has.
	Revision int64        `json:"revision,omitempty"`
	State    ClusterState `json:"state"`
	// Wave is the one that admitted it, whatever its labels have become.
	Wave string `json:"wave,omitempty"`
	// Since is when its deadline began to run.
	Since metav1.MicroTime `json:"since,omitzero"`
	// WasBroken says that it was unwell on a good revision, before it was admitted.
	WasBroken bool `json:"wasBroken,omitempty"`
	// Ailment is a short digest of why its objects were unwell when it was admitted.
	Ailment int32 `json:"ailment,omitempty"`
	// Lingers says that it has reported the same on this revision, which may yet cure that.
	Lingers bool `json:"lingers,omitempty"`
}

// ClusterState is how far a cluster has got with its revision.
type ClusterState string

// The states of a cluster that this attempt has admitted.
const (
	StateMoving ClusterState = "Moving"
	// StateWaiting is moving with its deadline stopped.
	StateWaiting ClusterState = "Waiting"
	StateArrived ClusterState = "Arrived"
	StateFailed  ClusterState = "Failed"
	// StateExcused has failed, and does not count, as it was broken before.
	StateExcused ClusterState = "Excused"
)

// The states of other clusters.
const (
	// StateBehind was deferred when the good revision passed its wave.
	StateBehind ClusterState = "Behind"
	// StateStranded is where an earlier attempt left it.
	StateStranded ClusterState = "Stranded"
	// StateReturning is on its way back to the good revision.
	StateReturning ClusterState = "Returning"
)

// Attempt is one line of a rollout's history.
type Attempt struct {
	Revision  int64            `json:"revision"`
	Result    Stage            `json:"result"`
	StartedAt metav1.MicroTime `json:"startedAt"`
	EndedAt   metav1.MicroTime `json:"endedAt,omitzero"`
	Reason    string           `json:"reason,omitempty"`
	Message   string           `json:"message,omitempty"`
}

// LedgerKey stands for a ManagedClusterAddOn in a ledger. One that is deleted and
// created again has another key, and so inherits no grant.
func LedgerKey(addon metav1.Object) string {
	return fmt.Sprintf("%s/%.6s", addon.GetNamespace(), addon.GetUID())
}

// Standings returns the entries by [LedgerKey].
func (l *Ledger) Standings() map[string]Standing {
	standings := map[string]Standing{}
	for _, entry := range l.Entries {
		for cluster := range strings.FieldsSeq(entry.Clusters) {
			standings[cluster] = entry.Standing
		}
	}
	return standings
}

// AddOnLedgerList is a list of [AddOnLedger].
//
// +kubebuilder:object:root=true
type AddOnLedgerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AddOnLedger `json:"items"`
}
