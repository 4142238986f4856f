package besidestock_test

import (
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
)

func TestAnAddOnWaitsForThePodsOfItsDependency(t *testing.T) {
	t.Parallel()
	operator, user := newAddOn(t), newAddOn(t)
	operator.managed.Simulate(t, operator.name)
	user.managed.Simulate(t, user.name)
	user.setTemplate("user:1")
	user.hub.Put(t, user.definition(fixtures.Templates, allAtOnce).Annotation("pennant.dev/depends-on", operator.name))
	user.place(edge)
	user.wait(edge, api.DependenciesCondition, "False", api.ReasonDependencyMissing)

	operator.setChart(agentChart, "Hub", "{image: one}")
	operator.hub.Put(t, operator.definition(fixtures.Charts, allAtOnce))
	operator.place(edge)
	operator.waitRunning("one")
	user.waitRunning("user:1")

	t.Log("Stock calls an upgrade complete whose pods never start, and the dependent waits all the same.")
	operator.setChart(agentChart, "Hub", "{image: two, fault: "+simulator.ImagePull+"}")
	operator.wait(edge, arrived, "False", "")
	operator.waitRunning("two")
	user.setTemplate("user:2")
	user.wait(edge, api.DependenciesCondition, "False", api.ReasonAwaitingDependency)
	harness.Check(t, user.hasImage(edge, "user:1")())
	operator.setChart(agentChart, "Hub", "{image: three}")
	user.waitRunning("user:2")

	t.Log("A dependency that its placement drops stays for as long as it is needed.")
	operator.place()
	operator.wait(edge, api.DependenciesCondition, "False", api.ReasonAwaitingDependents)
	harness.Consistently(t, window, operator.runs(operator.stockCluster, "three"))
	user.place()
	operator.managed.WaitGone(t, ref.Deployment(operator.name, "agent"))
	operator.hub.WaitGone(t, ref.Addon(edge, operator.name))
}
