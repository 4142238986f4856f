package status

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/internal/registration"
)

// Registered is the outcome of registering an add-on's agent.
type Registered struct {
	// Plan is nil if the agent's rights were left as they are.
	Plan *registration.Plan
	// BindError and RequestError are what failed of its rights and its certificates.
	BindError, RequestError error
}

const (
	registrationApplied = addonv1alpha1.ManagedClusterAddOnRegistrationApplied

	noCredentials = "the agent asks for hub credentials, and addon-deploy runs without --registration: " +
		"its pods cannot start until you set registration.enabled in that chart, or create the Secrets that they mount"
	noIdentity = "the agent asks for hub credentials, and this cluster does not renew its own: " +
		"its pods cannot start until cluster-register runs on the hub, and cluster-identity on the cluster"
	registrationOff = "the agent asks for hub credentials, and addon-deploy runs without --registration, " +
		"so none are issued or renewed: set registration.enabled in its chart"
)

// The values of [Facts.Unregistered].
var (
	RegistrationUnsupported = conditions.False(registrationApplied, api.ReasonRegistrationUnsupported, noCredentials)
	RegistrationDisabled    = conditions.False(registrationApplied, api.ReasonRegistrationDisabled, registrationOff)
)

func (f *Facts) setRegistration(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	if r := f.Registered; r != nil && r.Plan != nil {
		status.Registrations = r.Plan.Registrations(status)
	}
	if condition, known := f.registrationCondition(conditions.Get(status.Conditions, registrationApplied)); known {
		conditions.Set(&status.Conditions, condition)
	}
}

func (f *Facts) registrationCondition(current metav1.Condition) (condition metav1.Condition, known bool) {
	const configured = "Registration of the addon agent is configured"
	switch r := f.Registered; {
	case r != nil && r.BindError != nil:
		return conditions.False(registrationApplied, addonv1alpha1.RegistrationAppliedSetPermissionFailed,
			withDetail("Failed to set permission for hub agent", r.BindError.Error())), true
	case r != nil && r.RequestError != nil:
		return conditions.False(registrationApplied, api.ReasonCertificateFailed,
			withDetail("Failed to issue a certificate for hub agent", r.RequestError.Error())), true
	case r != nil && current.Reason == api.ReasonCertificateFailed: // Mended, even if the add-on is halted.
	case f.Rendered == nil, f.Registers && (r == nil || r.Plan == nil):
		return metav1.Condition{}, false
	case f.Rendered.Registration == nil:
		return conditions.True(registrationApplied, addonv1alpha1.RegistrationAppliedNilRegistration, configured), true
	case !f.Registers && len(f.Rendered.Registration.Credentials) > 0:
		return f.Unregistered, true
	case f.Registers && r.Plan.Tokens && len(r.Plan.Credentials) > 0 && !api.RenewsItself(f.Cluster):
		return conditions.False(registrationApplied, api.ReasonIdentityServiceMissing, noIdentity), true
	}
	return conditions.True(registrationApplied, addonv1alpha1.RegistrationAppliedSetPermissionApplied, configured), true
}

// uncredentialed says why an agent's pods will never get the Secrets that they mount, or is "".
func uncredentialed(status *addonv1alpha1.ManagedClusterAddOnStatus) string {
	if c := conditions.Get(status.Conditions, registrationApplied); c.Reason == api.ReasonRegistrationUnsupported || c.Reason == api.ReasonIdentityServiceMissing {
		return c.Message
	}
	return ""
}
