package health_test

import (
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func TestAddonThatAddonDeployJudgesReturnsWithItsCluster(t *testing.T) {
	t.Parallel()
	hub := harness.NewHub(t)
	hub.Start(t, "addon-healthcheck")
	hub.Start(t, "addon-deploy")
	c := hub.Join(t, harness.Managed(t))
	c.Managed.Simulate(t, c.Name)
	c.Start(t, "work-apply")
	workStatus, agent := c.Start(t, "work-status"), c.Start(t, "addon-lease")
	hub.Put(t, fixtures.MakeTemplate("probed", fixtures.MakeDeployment(c.Name, "probed").Replicas(1)),
		fixtures.MakeDefinition("probed").Template("probed"), fixtures.MakeAddOn(c.Name, "probed"))
	addon := ref.Addon(c.Name, "probed")
	hub.WaitCondition(t, addon, "Available", "True", "ProbeAvailable")
	changes := record(t, hub, addon)

	setPeriod(t, c, 1)
	agent.Kill()
	hub.WaitCondition(t, addon, "Available", "Unknown", clusterSilent)
	agent.Start(t)
	hub.WaitCondition(t, addon, "Available", "True", "ProbeAvailable")
	changes.is(t, "True", "Unknown", "True")

	workStatus.Stop(t)
	hub.WaitCondition(t, addon, "Available", "Unknown", "WorkStatusUnavailable")
}
