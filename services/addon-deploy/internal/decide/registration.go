package decide

import (
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/services/addon-deploy/internal/registration"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
)

// registration returns what to do for the agent's access, or nil. While the works
// are halted, so are its rights. Its requests are answered even then, or a long
// pause would let its certificate expire; render asks for the rendering for that.
func (s Seen) registration(halt *status.Halt, rendered *status.Rendered) (planned *Registration, render bool) {
	if !s.Registers || s.Cluster == nil {
		return nil, false
	}
	if rendered == nil {
		frozen := halt != nil && (halt.Reason == status.Paused || halt.Reason == status.AwaitingRollout)
		switch {
		case !frozen || s.Source.NoRegistration || !s.RequestWaits:
			return nil, false
		case s.Rendering == nil || s.Rendering.Rendered == nil:
			return nil, s.Doubt == nil && (s.Rendering == nil || s.Rendering.Retried)
		}
		rendered = s.Rendering.Rendered
	}
	var credentials []addonv1alpha1.RegistrationSpec
	if rendered.Registration != nil {
		credentials = rendered.Registration.Credentials
	}
	planned = &Registration{Bind: halt == nil}
	planned.Plan, planned.Invalid = registration.NewPlan(s.key(), credentials)
	if planned.Invalid == nil {
		planned.Plan, planned.Invalid = s.Mode.Register(planned.Plan)
	}
	return planned, false
}
