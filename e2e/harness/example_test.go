package harness_test

import (
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestWorkIsAppliedThroughConflicts(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	agent := c.Start(t, "work-apply", harness.Proxied())
	agent.HubProxy.Inject(proxy.Fail(409), proxy.Resource("manifestworks/status"), proxy.Times(3))

	c.Hub.Put(t, fixtures.MakeWork(c.Name, "hello", fixtures.MakeConfigMap(c.Name, "hello")))

	c.Hub.WaitCondition(t, ref.Work(c.Name, "hello"), "Applied", "True", "")
	harness.Settle(t, time.Second, agent.HubProxy, proxy.Work)
}
