package status

import (
	"slices"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
)

// Halt is a reason to leave an add-on's deploy works as they are.
type Halt struct {
	Reason  HaltReason
	Message string
}

// HaltReason is the kind of a [Halt]. Some are also the reason of a condition.
type HaltReason string

// The halts that are no fault.
const (
	Paused             HaltReason = api.ReasonPaused
	Deleting           HaltReason = "Deleting"
	AwaitingRollout    HaltReason = "AwaitingRollout"
	AwaitingWave       HaltReason = api.ReasonAwaitingWave
	AwaitingHooks      HaltReason = "AwaitingHooks"
	AwaitingDependency HaltReason = api.ReasonAwaitingDependency
	AwaitingRender     HaltReason = "AwaitingRender"
	SourcePending      HaltReason = api.ReasonSourcePending
)

// The halts that somebody has to mend.
const (
	DefinitionNotFound HaltReason = api.ReasonDefinitionNotFound
	ConfigNotFound     HaltReason = api.ReasonConfigurationNotFound
	ConfigUnsupported  HaltReason = addonv1alpha1.ProgressingReasonConfigurationUnsupported
	ConfigAmbiguous    HaltReason = api.ReasonConfigurationAmbiguous
	ConfigInvalid      HaltReason = api.ReasonConfigurationInvalid
	ClusterNotFound    HaltReason = "ClusterNotFound"
	RenderFailed       HaltReason = "RenderFailed"
	BuildFailed        HaltReason = "BuildFailed"
)

func (h *Halt) is(reasons ...HaltReason) bool { return h != nil && slices.Contains(reasons, h.Reason) }

// fault returns the message of a halt that is a fault, or "".
func (h *Halt) fault() string {
	switch {
	case h.is(DefinitionNotFound, ConfigNotFound, ConfigUnsupported, ConfigAmbiguous, ConfigInvalid, RenderFailed):
		return "failed to get manifest from agent interface: " + h.Message
	case h.is(BuildFailed):
		return "failed to build manifestwork: " + h.Message
	case h.is(ClusterNotFound):
		return "failed to apply manifestWork: " + h.Message
	}
	return ""
}
