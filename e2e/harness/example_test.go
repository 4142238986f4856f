package harness_test

import (
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const work = `
apiVersion: work.open-cluster-management.io/v1
kind: ManifestWork
metadata: {namespace: %s, name: hello}
spec:
  workload:
    manifests:
      - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: %[1]s, name: hello}}
`

func TestWorkIsAppliedThroughConflicts(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	agent := c.Start(t, "work-apply", harness.Proxied())
	agent.HubProxy.Inject(proxy.Fail(409), proxy.Resource("manifestworks/status"), proxy.Times(3))

	c.Hub.Apply(t, work, c.Name)

	c.Hub.WaitCondition(t, ref.Work(c.Name, "hello"), "Applied", "True", "")
	harness.Settle(t, time.Second, agent.HubProxy, proxy.Work)
}
