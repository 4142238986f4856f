package sharding

import (
	"fmt"
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// Add-ons go out through two replicas of every service, and then break and are
// removed through whichever replica is left.
func TestEveryServiceSharesAndHandsOver(t *testing.T) {
	t.Parallel()
	hub := harness.NewHub(t)
	c := hub.Join(t, harness.Managed(t))
	c.Managed.Simulate(t, c.Name)
	firsts := []*harness.Service{
		hub.Start(t, "addon-deploy"), hub.Start(t, "addon-healthcheck"),
		c.Start(t, "work-apply"), c.Start(t, "work-status"), c.Start(t, "addon-lease"),
		c.Managed.Start(t, "clusterset-member", harness.Namespace(c.AgentNamespace)),
	}
	var seconds []*harness.Service
	for _, first := range firsts {
		seconds = append(seconds, first.Replica(t))
		awaitGroup(t, first, seconds[len(seconds)-1])
	}

	var names []string
	for i := range 8 {
		names = append(names, fmt.Sprint("addon", i))
		hub.Apply(t, addon, names[i], c.Name)
	}
	// With no Secret the ClusterSet cannot connect, and its owner says so.
	set := ref.ClusterSet(c.AgentNamespace, "set")
	c.Managed.Apply(t, clusterSet, c.AgentNamespace)
	c.Managed.WaitCondition(t, set, "Ready", "False", "")
	for _, name := range names {
		hub.WaitCondition(t, ref.Addon(c.Name, name), "Available", "True", "ProbeAvailable")
	}

	owned := func(replicas ...*harness.Service) (keys float64) {
		for _, replica := range replicas {
			keys += replica.Metric(t, "pennant_shard_owned_keys")
		}
		return keys
	}
	for i, first := range firsts {
		shared := owned(first, seconds[i])
		first.Stop(t)
		awaitGroup(t, seconds[i])
		if alone := owned(seconds[i]); alone != shared || alone == 0 {
			t.Errorf("two replicas of %s owned %v keys, and the last owns %v", first.Name, shared, alone)
		}
	}

	for _, name := range names {
		c.Managed.Patch(t, ref.Deployment(c.Name, name), "metadata: {annotations: {simulator.pennant.dev/state: broken}}")
		hub.WaitCondition(t, ref.Addon(c.Name, name), "Available", "False", "ProbeUnavailable")
		hub.Delete(t, ref.Addon(c.Name, name))
		c.Managed.WaitGone(t, ref.Deployment(c.Name, name))
	}
	c.Managed.Delete(t, set)
	c.Managed.WaitGone(t, set)
}

const addon = `
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata: {name: %[1]s}
spec:
  addonName: %[1]s
  agentSpec:
    workload:
      manifests:
        - apiVersion: apps/v1
          kind: Deployment
          metadata: {name: %[1]s, namespace: %[2]s}
          spec:
            selector: {matchLabels: {app: agent}}
            template:
              metadata: {labels: {app: agent}}
              spec: {containers: [{name: agent, image: agent}]}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata: {name: %[1]s}
spec:
  supportedConfigs:
    - {group: addon.open-cluster-management.io, resource: addontemplates, defaultConfig: {name: %[1]s}}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata: {name: %[1]s, namespace: %[2]s}
spec: {}
`

const clusterSet = `
apiVersion: multicluster.crd.antrea.io/v1alpha2
kind: ClusterSet
metadata: {name: set, namespace: %s}
spec:
  clusterID: member
  namespace: leader
  leaders: [{clusterID: leader, server: "https://127.0.0.1:1", secret: absent}]
`
