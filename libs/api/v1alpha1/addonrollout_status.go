package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AddOnRolloutStatus sums up the add-on's AddOnLedger. Its size does not depend on
// that of the fleet, and nothing is decided from it.
type AddOnRolloutStatus struct {
	ObservedGeneration int64        `json:"observedGeneration,omitempty"`
	Phase              RolloutPhase `json:"phase,omitempty"`

	// Revision is the newest, which is being rolled out or was last.
	Revision int64  `json:"revision,omitempty"`
	Version  string `json:"version,omitempty"`
	// Attempt is what an approval or a request must name.
	Attempt int64 `json:"attempt,omitempty"`

	// GoodRevision is what an undo returns to, and what a new cluster gets.
	GoodRevision int64  `json:"goodRevision,omitempty"`
	GoodVersion  string `json:"goodVersion,omitempty"`

	// Wave is the one that the rollout stands at, or stopped at.
	Wave string `json:"wave,omitempty"`
	// +listType=atomic
	Waves []WaveStatus `json:"waves,omitempty"`

	// Failures are the last few clusters that failed in this attempt.
	// +listType=atomic
	Failures []ClusterNote `json:"failures,omitempty"`
	// Deferred are the first clusters that have yet to catch up, as they are offline or paused.
	// +listType=atomic
	Deferred []ClusterNote `json:"deferred,omitempty"`
	// Irreversible says what an undo has not taken back.
	Irreversible string `json:"irreversible,omitempty"`

	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// RolloutPhase is how a rollout, or one of its waves, stands.
type RolloutPhase string

// The phases. Pending and those up to Complete are also a wave's.
const (
	PhasePending          RolloutPhase = "Pending"
	PhaseAwaitingApproval RolloutPhase = "AwaitingApproval"
	PhaseProgressing      RolloutPhase = "Progressing"
	PhaseSoaking          RolloutPhase = "Soaking"
	PhasePaused           RolloutPhase = "Paused"
	PhaseHalted           RolloutPhase = "Halted"
	PhaseComplete         RolloutPhase = "Complete"

	PhaseUndoing RolloutPhase = "Undoing"
	PhaseUndone  RolloutPhase = "Undone"
	PhaseRefused RolloutPhase = "Refused"
	// PhaseNoController is the API server's default, until addon-rollout writes another.
	PhaseNoController RolloutPhase = "NoController"
)

// Stopped reports whether a rollout in this phase needs somebody to look at it.
func (p RolloutPhase) Stopped() bool {
	return p == PhaseHalted || p == PhaseUndoing || p == PhaseUndone || p == PhaseRefused
}

// WaveStatus counts the clusters of a wave.
type WaveStatus struct {
	Name  string       `json:"name"`
	Phase RolloutPhase `json:"phase"`

	Clusters int32 `json:"clusters"`
	// Updated have the revision, and are ready.
	Updated int32 `json:"updated,omitempty"`
	// Moving are on their way to the revision, and Returning on their way back.
	Moving    int32 `json:"moving,omitempty"`
	Returning int32 `json:"returning,omitempty"`
	Failed    int32 `json:"failed,omitempty"`
	// Excused have failed, but were broken before.
	Excused  int32 `json:"excused,omitempty"`
	Deferred int32 `json:"deferred,omitempty"`

	SoakUntil *metav1.Time `json:"soakUntil,omitempty"`
}

// ClusterNote says what is the matter with a cluster.
type ClusterNote struct {
	Cluster string `json:"cluster"`
	Wave    string `json:"wave"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

// The conditions of an [AddOnRollout].
const (
	// RolloutEnforced is True while every change is known to go by the waves.
	RolloutEnforced = "Enforced"
	// RolloutReady is True once the newest revision has passed every wave.
	RolloutReady = "Ready"
	// RolloutHalted is True while the phase is [RolloutPhase.Stopped].
	RolloutHalted = "Halted"
	// RolloutRequestRefused is present while a request to undo or retry cannot be met.
	RolloutRequestRefused = "RequestRefused"
)

// Reasons of those conditions, besides the names of the phases.
const (
	ReasonEnforced            = "Enforced"
	ReasonNoRevision          = "NoRevision"
	ReasonDeployerTooOld      = "DeployerTooOld"
	ReasonClustersUnpaced     = "ClustersUnpaced"
	ReasonAddOnNotManaged     = "AddOnNotManaged"
	ReasonStrategyUnsupported = "StrategyUnsupported"
	ReasonWavesInvalid        = "WavesInvalid"

	ReasonTooManyFailures    = "TooManyFailures"
	ReasonUndoRequested      = "UndoRequested"
	ReasonNoClusterCanAnswer = "NoClusterCanAnswer"
	ReasonRevisionUnusable   = "RevisionUnusable"
)

// Reasons of a [ClusterNote], besides those of the add-on's verdict.
const (
	ReasonDeadlineExceeded = "DeadlineExceeded"
	ReasonClusterOffline   = "Offline"
	ReasonClusterHolding   = "Holding"
	ReasonClusterPaused    = "Paused"
)
