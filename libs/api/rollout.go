package api

const (
	// RolloutRequestAnnotation on an AddOnRollout asks for an undo or a retry.
	RolloutRequestAnnotation = Group + "/rollout-request"

	// RevisionCondition is on each ManagedClusterAddOn that a rollout paces. While it is
	// True, its reason names the revision that the other conditions are about, and its
	// message is that revision's version.
	RevisionCondition = Group + "/Revision"

	// ReasonAwaitingWave is that of RevisionCondition, when False, and of Progressing, on
	// a cluster that keeps what it has because no revision is granted to it yet.
	ReasonAwaitingWave = "AwaitingWave"

	// AbilityRollouts is declared by each replica of addon-deploy that honours AddOnRollouts.
	AbilityRollouts = "rollouts"
)
