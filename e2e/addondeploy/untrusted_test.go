package addondeploy_test

import (
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// The CRDs accept each of these statuses, and OCM's Go types do not.
func TestAStatusThatCannotBeDecodedStopsNothing(t *testing.T) {
	t.Parallel()
	const badTime = `status: {conditions: [{type: X, status: "True", reason: X, message: x, lastTransitionTime: "2026-01-01t00:00:00z"}]}`
	hub := harness.NewHub(t)
	deployer, healthcheck := hub.Start(t, "addon-deploy"), hub.Start(t, "addon-healthcheck")
	newAddOn := func() *fixture {
		f := &fixture{Cluster: hub.Join(t, nil), t: t, deployer: deployer}
		f.deploy(f.configMap("settings", "a"))
		f.waitValue("a")
		return f
	}

	bad := newAddOn()
	hub.PatchStatus(t, bad.work(0), badTime)
	hub.PatchStatus(t, ref.Cluster(bad.Name), `status: {capacity: {cpu: "1e-999999999"}}`)
	hub.PatchStatus(t, bad.addon(), badTime)
	deployer.WaitLog(t, "cannot be read", "ManifestWork", bad.Name)
	healthcheck.WaitLog(t, "cannot be read", `"ManagedCluster"`, bad.Name)
	bad.wait("Configured", "True", "")

	deployer.Restart(t)
	healthcheck.Restart(t)
	newAddOn()
	hub.Delete(t, bad.addon())
	hub.WaitGone(t, bad.work(0))
}
