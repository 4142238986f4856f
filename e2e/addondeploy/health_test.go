package addondeploy_test

import (
	"maps"
	"testing"

	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
)

func TestCompletedMeansThatTheNewVersionRuns(t *testing.T) {
	f := newFixture(t)
	f.deploy(f.configMap("settings", "1"), f.deployment("agent:1", ""))
	f.answer(f.work(0), ready)
	f.wait("Progressing", "False", "Completed")
	first := f.getAddOn().Status.ConfigReferences[0].LastAppliedConfig.SpecHash

	// The old pod serves on, and the new one cannot pull its image.
	f.setTemplate(f.configMap("settings", "2"), f.deployment("agent:missing", ""))
	f.waitValue("2")
	stuck := maps.Clone(ready)
	stuck["Replicas"], stuck["Rollout.Current"] = 2, 2
	f.answer(f.work(0), stuck)
	f.wait("Progressing", "True", "Progressing", "work is not ready", "Deployment "+f.Name+"/agent")
	f.wait("Available", "True", "ProbeAvailable")
	if applied := f.getAddOn().Status.ConfigReferences[0].LastAppliedConfig.SpecHash; applied != first {
		t.Error("lastAppliedConfig moved on before the new version ran")
	}

	f.answer(f.work(0), ready)
	f.wait("Progressing", "False", "Completed")
}

func TestALostClusterIsLeftToAddonHealthcheck(t *testing.T) {
	f := newFixture(t)
	f.deploy(f.configMap("settings", "1"), f.deployment("agent:1", ""))
	f.answer(f.work(0), ready)
	f.wait("Available", "True", "")

	f.loseCluster(f.Name)
	f.markLost(f.addon())
	f.setTemplate(f.configMap("settings", "2"), f.deployment("agent:1", ""))
	f.waitValue("2")
	f.Hub.KeepsCondition(t, window, f.addon(), "Available", "Unknown", "ManagedClusterLeaseUpdateStopped")

	f.regainCluster(f.Name)
	f.wait("Available", "True", "ProbeAvailable")
}

func TestHealthIsUnknownWhileWorkStatusIsDown(t *testing.T) {
	f := newFixture(t)
	f.deploy(f.deployment("agent:1", ""))
	f.answer(f.work(0), ready)
	f.wait("Available", "True", "")
	f.setClusterCondition(f.Name, api.WorkStatusAvailable, "False", "NoReplica")
	f.wait("Available", "Unknown", "WorkStatusUnavailable", f.Name)
	f.setClusterCondition(f.Name, api.WorkStatusAvailable, "True", "Running")
	f.wait("Available", "True", "ProbeAvailable")
}

func TestOnlyTheWorkloadsThatAClusterRendersAreProbed(t *testing.T) {
	f := newLiveFixture(t)
	daemonSet := fixtures.MakeDaemonSet(f.Name, "nodes").Annotation(simulator.StateAnnotation, simulator.Broken).String()
	f.deploy(f.deployment("agent:1", ""), daemonSet)
	f.wait("Available", "False", "ProbeUnavailable", "daemonsets "+f.Name+"/nodes")

	// The fleet's template keeps both; this cluster's own has only the healthy one.
	f.Hub.Put(t, fixtures.MakeTemplate(f.Name+"-small", fixtures.FromYAML(f.deployment("agent:1", ""))).For(f.Name))
	f.Hub.Patch(t, f.addon(), `spec: {configs: [{group: %s, resource: addontemplates, name: %s-small}]}`, addonGroup, f.Name)
	f.wait("Available", "True", "ProbeAvailable")
}
