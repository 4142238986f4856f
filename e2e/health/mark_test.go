package health_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestEveryAddonOfALostClusterIsMarked(t *testing.T) {
	t.Parallel()
	c, hub := join(t)
	customized, hosted, deleting := newAddon(t, c, "customized"), newAddon(t, c, "hosted", hostingCluster, "host1"), newAddon(t, c, "deleting")
	c.Hub.PatchStatus(t, customized, `
status:
  healthCheck: {mode: Customized}
  conditions: [{type: Configured, status: "True", reason: Done, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]`)
	before := harness.Get[addonv1alpha1.ManagedClusterAddOn](t, c.Hub, customized).Status
	c.Hub.Patch(t, deleting, `metadata: {finalizers: [example.com/hold]}`)
	c.Hub.Delete(t, deleting)
	marks := []proxy.Match{addonStatus, proxy.Namespace(c.Name)}

	setAvailability(t, c, "False")
	harness.Quiet(t, time.Second, hub.Proxy, marks...)
	setAvailability(t, c, "Unknown")
	for _, addon := range []ref.Object{customized, hosted, deleting, newAddon(t, c, "late")} {
		equal(t, "message", "by the test", c.Hub.WaitCondition(t, addon, "Available", "Unknown", "SaidSo").Message)
	}
	before.Conditions = append(before.Conditions, c.Hub.WaitCondition(t, customized, "Available", "Unknown", ""))
	equal(t, "status", before, harness.Get[addonv1alpha1.ManagedClusterAddOn](t, c.Hub, customized).Status)

	setAvailability(t, c, "True")
	c.Hub.KeepsCondition(t, time.Second, hosted, "Available", "Unknown", "SaidSo")
	equal(t, "requests", 4, hub.Proxy.Count(marks...))
}

func TestOnlyAMarkThatLandedIsReported(t *testing.T) {
	t.Parallel()
	c, hub := join(t)
	doomed, addon := newAddon(t, c, "doomed"), newAddon(t, c, "logs")
	heal := hub.Proxy.Inject(proxy.Fail(http.StatusInternalServerError), addonStatus, proxy.Namespace(c.Name))
	reported := func(name string) bool {
		return strings.Contains(hub.Logs(), `"cluster":"`+c.Name+`","addon":"`+name+`"`)
	}

	setAvailability(t, c, "Unknown")
	waitRequests(t, hub.Proxy, 6, addonStatus, proxy.Namespace(c.Name))
	c.Hub.Delete(t, doomed)
	equal(t, "reported while failing", false, reported("logs"))
	heal()

	c.Hub.WaitCondition(t, addon, "Available", "Unknown", "SaidSo")
	hub.WaitLog(t, "marked an add-on Unknown", c.Name, "logs")
	equal(t, "reported", []bool{true, false}, []bool{reported("logs"), reported("doomed")})
}

// The two services learn of the cluster and of its add-ons through separate
// watches. Neither may undo the other because one of those is late.
func TestLateClusterWatchCausesNoFlap(t *testing.T) {
	t.Parallel()
	hub := harness.NewHub(t)
	service := hub.Start(t, "addon-healthcheck", harness.Proxied(), besideOCM)
	c := hub.Join(t, harness.Managed(t))
	agent := c.Start(t, "addon-lease", harness.Proxied(), besideOCM)
	addon := healthyAddon(t, c, "logs")
	changes, clusters := record(t, hub, addon), proxy.Resource("managedclusters")

	heal := agent.HubProxy.Hang(proxy.Watches, clusters)
	setAvailability(t, c, "Unknown")
	waitRequests(t, agent.HubProxy, 1, proxy.Verb("get"), clusters)
	hub.KeepsCondition(t, time.Second, addon, "Available", "Unknown", "SaidSo")
	heal()

	service.Proxy.Hang(proxy.Watches, clusters)
	setAvailability(t, c, "True")
	waitRequests(t, service.Proxy, 1, proxy.Verb("get"), clusters)
	hub.KeepsCondition(t, time.Second, addon, "Available", "True", leaseUpdated)
	changes.is(t, "True", "Unknown", "True")

	event := waitEvent(t, c, addon, "Warning", "ManagedClusterAddOnStatusUpdated")
	equal(t, "Event", `update addon "logs" status to unknown on managed cluster "`+c.Name+`"`, event.Note)
}
