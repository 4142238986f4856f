package health_test

import (
	"slices"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestOnlyNamespacesInUseAreWatched(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	agent := c.Start(t, "addon-lease", harness.Proxied(), besideOCM)
	watches := func(want float64) {
		t.Helper()
		waitMetric(t, agent, 1+want, "pennant_open_watches", "server=managed", "resource=leases") // One is for its replicas.
	}
	first, second := healthyAddon(t, c, "first"), healthyAddon(t, c, "second")
	watches(1)

	for _, namespace := range []string{"kube-node-lease", "not/a namespace"} {
		c.Hub.PatchStatus(t, first, `status: {namespace: %q, conditions: null}`, namespace)
		c.Hub.WaitCondition(t, first, "Available", "Unknown", leaseNotFound)
	}
	c.Hub.Delete(t, second)
	watches(0)

	var namespaces []string
	for _, r := range agent.ManagedProxy.Requests(proxy.Resource("leases")) {
		namespaces = append(namespaces, r.Namespace)
	}
	slices.Sort(namespaces)
	equal(t, "namespaces read", []string{c.Name, c.AgentNamespace}, slices.Compact(namespaces))
}

func TestIdleCostsOnlyLeaseRenewals(t *testing.T) {
	t.Parallel()
	c, hub := join(t)
	setPeriod(t, c, 2)
	c.Start(t, "work-status")
	agent := c.Start(t, "addon-lease", harness.Proxied())
	healthyAddon(t, c, "logs")
	keepRenewing(t, c.Managed, ref.Lease(c.Name, "logs"), 0)
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), workStatusAvailable, "True", "")
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), clockSynced, "True", "")
	waitLabels(t, c, map[string]string{"logs": "available"})

	notRenewal := func(r proxy.Request) bool { return r.Verb != "update" || r.Resource != "leases" }
	harness.Settle(t, time.Second, agent.HubProxy, notRenewal)
	agent.ManagedProxy.Reset()
	harness.Quiet(t, 12*time.Second, hub.Proxy, func(r proxy.Request) bool { return r.Namespace == c.Name || r.Name == c.Name })
	equal(t, "requests to the hub", []proxy.Request{}, agent.HubProxy.Requests(notRenewal))
	equal(t, "requests to the cluster", []proxy.Request{}, agent.ManagedProxy.Requests(notRenewal))
	if beats := agent.HubProxy.Count(proxy.Name(heartbeatLease)); beats < 3 || beats > 10 {
		t.Errorf("%d heartbeats in about 12 s, at a period of 2 s", beats)
	}
}

func TestStalledWatchIsNoBadNews(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	agent := c.Start(t, "addon-lease", harness.Proxied())
	addon := healthyAddon(t, c, "logs")
	stop := keepRenewing(t, c.Managed, ref.Lease(c.Name, "logs"), 0)
	changes := record(t, c.Hub, addon)

	agent.ManagedProxy.Hang(proxy.Watches, proxy.Namespace(c.Name))
	c.Hub.Patch(t, addon, `metadata: {annotations: {%s: 4s}}`, graceAnnotation)
	waitRequests(t, agent.ManagedProxy, 2, proxy.Verb("get"), proxy.Name("logs"))
	changes.is(t, "True")

	stop()
	changes.is(t, "True", "False")
}
