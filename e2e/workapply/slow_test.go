package workapply_test

import (
	"fmt"
	"testing"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/conditions"
)

// staysSilent fails if the work's latest generation is reported on, for longer than a pass waits.
func (w work) staysSilent() {
	w.t.Helper()
	harness.Consistently(w.t, 3*window, func() error {
		got := harness.Get[workv1.ManifestWork](w.t, w.Hub, w.ref)
		if applied := conditions.Get(got.Status.Conditions, workv1.WorkApplied); applied.ObservedGeneration == got.Generation {
			return fmt.Errorf("it says %v", applied)
		}
		return nil
	})
}

func TestAnEditThatIsTakenBackWhileItIsWrittenLeavesNothing(t *testing.T) {
	c := start(t)
	w := c.addOn("a", 0).apply("", configMap("a", "k: v"))
	begun, resume := harness.Stall(t, c.agent.ManagedProxy, proxy.Writes, proxy.Resource("configmaps"))
	w.put("", configMap("a", "k: v, added: v"))
	harness.Receive(t, begun, "the write of the edit")
	w.put("", configMap("a", "k: v")).staysSilent()
	resume()
	w.reports("True", "AppliedManifestWorkComplete", "")
	c.has(c.configMap("a"), "{.data}", `{"k":"v"}`)
}

func TestASlowFixIsNotBlamedForTheErrorBefore(t *testing.T) {
	const tenant = "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS-inner, name: tenant}}"
	c := start(t)
	w := c.addOn("a", 0).put("", tenant)
	w.refuses(0, failed, "not found")
	_, resume := harness.Stall(t, c.agent.ManagedProxy, proxy.Writes, proxy.Resource("namespaces"))
	w.put("", tenant, "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-inner}}").staysSilent()
	resume()
	w.reports("True", "AppliedManifestWorkComplete", "")
}
