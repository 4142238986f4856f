package credential

import (
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

// ShortestLifetime is the least that an API server issues a token for.
const ShortestLifetime = 10 * time.Minute

// AddOnAccount names the ServiceAccount of an add-on's agent, in its cluster's hub
// namespace. The name is stock OCM's.
func AddOnAccount(addon string) string { return addon + "-agent" }

// Registrations returns the credentials that an add-on asks for, as addon-deploy has
// published them. A cluster can write this list, so it must never decide a right.
func Registrations(addon *addonv1alpha1.ManagedClusterAddOn) []addonv1alpha1.RegistrationConfig {
	return addon.Status.Registrations
}

// IsToken reports whether a registration is for the hub's API server. Standalone it
// gets a token, and any other a certificate.
func IsToken(registration addonv1alpha1.RegistrationConfig) bool {
	return registration.SignerName == certificatesv1.KubeAPIServerClientSignerName
}

// NeedsToken reports whether an add-on asks for a token.
func NeedsToken(addon *addonv1alpha1.ManagedClusterAddOn) bool {
	return slices.ContainsFunc(Registrations(addon), IsToken)
}
