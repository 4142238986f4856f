package registration_test

import (
	"testing"

	"pennant.dev/pennant/e2e/harness"
)

func TestRegistrationIsOffUntilTheChartTurnsItOn(t *testing.T) {
	t.Parallel()
	hub := harness.NewHub(t)
	deployer := hub.Start(t, "addon-deploy", harness.Mode("beside-ocm"))
	f := define(t, hub, deployer, kubeClient(currentCluster("secrets")))
	f.waitRegistration("False", "RegistrationDisabled", "set registration.enabled")
	f.waitSubjects()
	deployer.Stop(t)

	deployer = hub.Start(t, "addon-deploy", append(registering(), harness.Namespace("registering"))...)
	f.waitRegistration("True", "SetPermissionApplied", "")
	harness.Eventually(t, f.may(true, f.agent(f.name), "secrets", f.name))

	// An add-on that goes while no replica runs loses its rights all the same.
	deployer.Stop(t)
	hub.Delete(t, f.addon())
	deployer.Start(t)
	harness.Eventually(t, f.may(false, f.agent(f.name), "secrets", f.name))
}
