package health_test

import (
	"errors"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// fight undoes a value again and again, and fails unless the service yields.
func fight(t *testing.T, service *harness.Service, controller string, writes func() int, undo func()) {
	t.Helper()
	yields := func() float64 { return service.Metric(t, "pennant_yielded_writes_total", "controller="+controller) }
	start, before, yielded := time.Now(), writes(), yields()
	harness.Eventually(t, func() error {
		if undo(); writes()-before < 4 || yields() == yielded {
			return errors.New("it has not yielded and come back")
		}
		return nil
	})
	harness.Consistently(t, 2*time.Second, func() error {
		undo()
		return nil
	})
	// Three are free, and then the waits are 1 s, 2 s, 4 s and so on.
	if got := writes() - before; got > 9 {
		t.Errorf("%d writes in %v", got, time.Since(start))
	}
}

func TestHubYieldsForOneAddonOnly(t *testing.T) {
	t.Parallel()
	c, hub := join(t)
	addon := newAddon(t, c, "logs")
	setAvailability(t, c, "Unknown")

	fight(t, hub, "mark",
		func() int { return hub.Proxy.Count(addonStatus, proxy.Namespace(c.Name), proxy.Code(200)) },
		func() { setHealth(t, c, addon, "True", "WorkApplied", "") })
	waitEvent(t, c, addon, "Warning", "StatusContested")
	c.Hub.WaitCondition(t, newAddon(t, c, "other"), "Available", "Unknown", "SaidSo")
	c.Hub.WaitCondition(t, addon, "Available", "Unknown", "SaidSo")
}

func TestAgentYields(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	agent := c.Start(t, "addon-lease", harness.Proxied(), besideOCM)
	addon := healthyAddon(t, c, "logs")

	fight(t, agent, "addon-lease",
		func() int { return agent.HubProxy.Count(addonStatus, proxy.Code(200)) },
		func() { setHealth(t, c, addon, "False", "Disagreed", "") })
	waitEvent(t, c, addon, "Warning", "StatusContested")
	c.Hub.WaitCondition(t, addon, "Available", "True", leaseUpdated)
}

func TestAgentYieldsOverItsCluster(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	agent := c.Start(t, "addon-lease", harness.Proxied())

	fight(t, agent, "cluster-status",
		func() int { return agent.HubProxy.Count(clusterStatus, proxy.Code(200)) },
		func() { setAvailability(t, c, "Unknown") })
	waitEvent(t, c, ref.Cluster(c.Name), "Warning", "StatusContested")
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), clusterAvailable, "True", "")
}

func TestHubYieldsOverASilentCluster(t *testing.T) {
	t.Parallel()
	c, hub := join(t)
	setPeriod(t, c, 1)
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), clusterAvailable, "Unknown", clusterSilent)

	fight(t, hub, "heartbeat",
		func() int { return hub.Proxy.Count(clusterStatus, proxy.Name(c.Name), proxy.Code(200)) },
		func() { setAvailability(t, c, "True") })
	waitEvent(t, c, ref.Cluster(c.Name), "Warning", "StatusContested")
}

func TestRepeatedOutagesAreNoContest(t *testing.T) {
	t.Parallel()
	c, hub := join(t)
	agent := c.Start(t, "addon-lease", besideOCM)
	addon := healthyAddon(t, c, "logs")
	for range 12 { // Taken for a contest, the last would wait for minutes.
		setAvailability(t, c, "Unknown")
		c.Hub.WaitCondition(t, addon, "Available", "Unknown", "SaidSo")
		setAvailability(t, c, "True")
		c.Hub.WaitCondition(t, addon, "Available", "True", leaseUpdated)
	}
	equal(t, "yields", 0, agent.Metric(t, "pennant_yielded_writes_total"))
	equal(t, "marks", 12, hub.Proxy.Count(addonStatus, proxy.Namespace(c.Name), proxy.Code(200)))
}
