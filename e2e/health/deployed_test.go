package health_test

import (
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const probedAddon = `
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata: {name: probed}
spec:
  addonName: probed
  agentSpec:
    workload:
      manifests:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {namespace: %[1]s, name: probed}
        spec:
          replicas: 1
          selector: {matchLabels: {app: probed}}
          template:
            metadata: {labels: {app: probed}}
            spec: {containers: [{name: probed, image: probed}]}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata: {name: probed}
spec:
  supportedConfigs:
  - {group: addon.open-cluster-management.io, resource: addontemplates, defaultConfig: {name: probed}}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata: {namespace: %[1]s, name: probed}
spec: {}
`

func TestAddonThatAddonDeployJudgesReturnsWithItsCluster(t *testing.T) {
	t.Parallel()
	hub := harness.NewHub(t)
	hub.Start(t, "addon-healthcheck")
	hub.Start(t, "addon-deploy")
	c := hub.Join(t, harness.Managed(t))
	c.Managed.Simulate(t, c.Name)
	c.Start(t, "work-apply")
	workStatus, agent := c.Start(t, "work-status"), c.Start(t, "addon-lease")
	hub.Apply(t, probedAddon, c.Name)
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
