package health_test

import (
	"net/http"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestBesideStockLeasesAreJudgedAsStockDoes(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	hosted := newAddon(t, c, "hosted", hostingCluster, "host1")
	setHealth(t, c, hosted, "Unknown", leaseNotFound, "The status of hosted add-on is unknown.")
	agent := c.Start(t, "addon-lease", harness.Proxied(), besideOCM)

	annotated := healthyAddon(t, c, "annotated", graceAnnotation, "1s")
	expiring := healthyAddon(t, c, "expiring")
	renew(t, c.Managed, ref.Lease(c.Name, "expiring"), -298*time.Second)
	c.Hub.WaitCondition(t, expiring, "Available", "False", leaseStopped)
	renew(t, c.Managed, ref.Lease(c.Name, "expiring"), -301*time.Second)
	renew(t, c.Managed, ref.Lease(c.Name, "expiring"), -300*time.Second)
	c.Hub.KeepsCondition(t, time.Second, expiring, "Available", "False", leaseStopped)
	c.Hub.KeepsCondition(t, 0, annotated, "Available", "True", leaseUpdated)

	equal(t, "writes over another release's message", 0, agent.HubProxy.Count(addonStatus, proxy.Name("hosted")))
	equal(t, "requests for the heartbeat", 0, agent.HubProxy.Count(proxy.Resource("leases", "managedclusters/status")))
}

func TestBesideStockAnUnreadableLeaseIsLeftAlone(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	agent := c.Start(t, "addon-lease", harness.Proxied(), besideOCM, harness.Args("--lease-grace=1s"))
	agent.WaitLog(t, "leave out --lease-grace")
	agent.ManagedProxy.Inject(proxy.Fail(http.StatusForbidden), proxy.Namespace(c.Name))
	newAddon(t, c, "logs")

	agent.WaitLog(t, "watch failed", c.Name)
	waitMetric(t, agent, 1, "pennant_unreadable_addon_leases")
	harness.Quiet(t, 3*time.Second, agent.HubProxy, addonStatus)
}

func TestBesideStockTheHubOnlyMarks(t *testing.T) {
	t.Parallel()
	hub := harness.NewHub(t)
	service := hub.Start(t, "addon-healthcheck", harness.Proxied(), besideOCM)
	c := hub.Join(t, nil)
	setPeriod(t, c, 1)
	addon := newAddon(t, c, "logs")
	harness.Quiet(t, shortGrace+time.Second, service.Proxy, proxy.Writes, proxy.Not(proxy.Namespace("pennant")))

	setAvailability(t, c, "Unknown")
	hub.WaitCondition(t, addon, "Available", "Unknown", "SaidSo")
	equal(t, "writes to the cluster", 0, service.Proxy.Count(proxy.Writes, proxy.Name(c.Name)))
}
