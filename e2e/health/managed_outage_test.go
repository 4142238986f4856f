package health_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const leaseUnreadable = "ManagedClusterAddOnLeaseUnreadable"

// failAll answers every request with an error, and ends the watches that are open.
func failAll(p *proxy.Proxy) (heal func()) {
	heal = p.Inject(proxy.Fail(http.StatusInternalServerError))
	p.Drop(proxy.Watches)
	return heal
}

func TestBriefManagedOutageChangesNothing(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*proxy.Proxy) func(){
		"errors": failAll,
		"cut":    (*proxy.Proxy).Cut,
		"hang":   func(p *proxy.Proxy) func() { return p.Hang() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, hub := join(t)
			c.Start(t, "work-status")
			agent := c.Start(t, "addon-lease", harness.Proxied())
			setPeriod(t, c, 1)
			healthyAddon(t, c, "logs")
			c.Hub.WaitCondition(t, ref.Cluster(c.Name), workStatusAvailable, "True", "")
			agent.HubProxy.Reset()
			statuses := proxy.Resource("managedclusteraddons/status", "managedclusters/status")

			heal := fail(agent.ManagedProxy)
			unread := newAddon(t, c, "unread")
			c.Hub.PatchStatus(t, unread, `status: {namespace: %s}`, c.AgentNamespace)
			harness.Quiet(t, 10*time.Second, agent.HubProxy, statuses)
			heal()

			c.Hub.WaitCondition(t, unread, "Available", "Unknown", leaseNotFound)
			agent.WaitReady(t)
			equal(t, "writes by the agent", 0, agent.HubProxy.Count(statuses, proxy.Not(proxy.Name("unread"))))
			equal(t, "marks by the hub", 0, hub.Proxy.Count(addonStatus, proxy.Namespace(c.Name)))
		})
	}
}

func TestLongManagedOutageIsReported(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	setPeriod(t, c, 1)
	agent, cluster := c.Start(t, "addon-lease", harness.Proxied()), ref.Cluster(c.Name)
	addon := healthyAddon(t, c, "logs", graceAnnotation, "15s")
	keepRenewing(t, c.Managed, ref.Lease(c.Name, "logs"), 0)
	c.Hub.WaitCondition(t, cluster, clusterAvailable, "True", "")
	ofCluster, ofAddon := record(t, c.Hub, cluster), record(t, c.Hub, addon)

	began := time.Now()
	heal := failAll(agent.ManagedProxy)
	waitMetric(t, agent, 1, "pennant_unreadable_addon_leases")
	got := c.Hub.WaitCondition(t, cluster, clusterAvailable, "False", "ManagedClusterKubeAPIServerUnavailable")
	if lasted := time.Since(began); lasted < 20*time.Second {
		t.Errorf("reported after only %v", lasted)
	}
	if !strings.HasPrefix(got.Message, "The kube-apiserver is not ok, status code: 500, ") {
		t.Errorf("message = %q", got.Message)
	}
	waitEvent(t, c, cluster, "Warning", "Unavailable")
	c.Hub.WaitCondition(t, cluster, workStatusAvailable, "False", "APIServerUnavailable")
	c.Hub.WaitCondition(t, addon, "Available", "Unknown", leaseUnreadable)

	heal()
	ofCluster.is(t, "True", "False", "True")
	ofAddon.is(t, "True", "Unknown", "True")
	waitMetric(t, agent, 0, "pennant_unreadable_addon_leases")
}

func TestReplicaThatStartsDuringAManagedOutageReportsIt(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	setPeriod(t, c, 1)
	agent, cluster := c.Start(t, "addon-lease", harness.Proxied(), harness.NoWait()), ref.Cluster(c.Name)
	c.Hub.WaitCondition(t, cluster, clusterAvailable, "True", "")

	agent.Kill()
	heal := agent.ManagedProxy.Cut()
	agent.Start(t)
	c.Hub.WaitCondition(t, cluster, clusterAvailable, "False", "ManagedClusterKubeAPIServerUnavailable")

	heal()
	c.Hub.WaitCondition(t, cluster, clusterAvailable, "True", "")
	agent.WaitReady(t)
}

func TestForbiddenLeaseIsNotMissing(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	agent := c.Start(t, "addon-lease", harness.Proxied())
	heal := agent.ManagedProxy.Inject(proxy.Fail(http.StatusForbidden), proxy.Namespace(c.Name))
	addon := newAddon(t, c, "logs", graceAnnotation, "8s")

	got := c.Hub.WaitCondition(t, addon, "Available", "Unknown", leaseUnreadable)
	if !strings.Contains(got.Message, "the Leases in "+c.Name) || !strings.Contains(got.Message, "injected fault") {
		t.Errorf("message = %q", got.Message)
	}
	heal()
	c.Hub.WaitCondition(t, addon, "Available", "Unknown", leaseNotFound)
}

func TestHealthzStandsInForLivez(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	agent := c.Start(t, "addon-lease", harness.Proxied())
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), clusterAvailable, "True", "")
	agent.Stop(t)
	setAvailability(t, c, "Unknown")

	agent.ManagedProxy.Inject(proxy.Fail(http.StatusNotFound), func(r proxy.Request) bool { return r.Path == "/livez" })
	agent.Start(t)
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), clusterAvailable, "True", "")
}
