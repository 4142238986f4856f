package sharding

import (
	"fmt"
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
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
		hub.Put(t, fixtures.MakeTemplate(names[i], fixtures.MakeDeployment(c.Name, names[i])),
			fixtures.MakeDefinition(names[i]).Template(names[i]), fixtures.MakeAddOn(c.Name, names[i]))
	}
	// With no Secret the ClusterSet cannot connect, and its owner says so.
	set := ref.ClusterSet(c.AgentNamespace, "set")
	c.Managed.Put(t, fixtures.MakeClusterSet(c.AgentNamespace, "set", "member").LeaderNamespace("leader").Leader("leader", "https://127.0.0.1:1", "absent"))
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
