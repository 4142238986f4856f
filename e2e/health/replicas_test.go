package health_test

import (
	"fmt"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestHubReplicasShareTheFleet(t *testing.T) {
	t.Parallel()
	hub := harness.NewHub(t)
	first := hub.Start(t, "addon-healthcheck", harness.Proxied())
	second := first.Replica(t)
	waitMetric(t, first, 2, "pennant_shard_members")
	const each = 8
	var living, dying []*harness.Cluster
	var stops []func()
	for i := range 2 * each {
		c := hub.Join(t, nil)
		setHealth(t, c, newAddon(t, c, "logs"), "True", "Fine", "")
		setAvailability(t, c, "True")
		hub.WaitExists(t, ref.Lease(c.Name, heartbeatLease))
		stop := keepRenewing(t, hub, ref.Lease(c.Name, heartbeatLease), -10*time.Minute)
		setPeriod(t, c, 2)
		if i < each {
			living = append(living, c)
		} else {
			dying, stops = append(dying, c), append(stops, stop)
		}
	}
	totals := func(replicas []*harness.Service, available, unknown float64) {
		t.Helper()
		harness.Eventually(t, func() error {
			var got [4]float64
			for _, r := range replicas {
				got[0] += r.Metric(t, "pennant_clusters", "available=True")
				got[1] += r.Metric(t, "pennant_clusters", "available=Unknown")
				got[2] += r.Metric(t, "pennant_addons", "addon=logs", "status=True")
				got[3] += r.Metric(t, "pennant_addons", "addon=logs", "status=Unknown")
			}
			if want := [4]float64{available, unknown, available, unknown}; got != want {
				return fmt.Errorf("clusters and add-ons are %v, want %v", got, want)
			}
			return nil
		})
	}
	totals([]*harness.Service{first, second}, 2*each, 0)

	// The survivor gains clusters of both kinds, midway through their grace.
	for _, stop := range stops {
		stop()
	}
	harness.Quiet(t, 4*time.Second, first.Proxy, addonStatus)
	first.Stop(t)
	for _, c := range dying {
		hub.WaitCondition(t, ref.Addon(c.Name, "logs"), "Available", "Unknown", clusterSilent)
	}
	totals([]*harness.Service{second}, each, each)
	for _, c := range living {
		hub.KeepsCondition(t, 0, ref.Cluster(c.Name), clusterAvailable, "True", "SaidSo")
	}
	equal(t, "marks", each, second.Proxy.Count(addonStatus))
}

func TestAgentCutOffFromItsClusterStandsDown(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	setPeriod(t, c, 3) // It gives way for two periods at a time.
	isolated, cluster := c.Start(t, "addon-lease", harness.Proxied()), ref.Cluster(c.Name)
	addon := healthyAddon(t, c, "logs", graceAnnotation, "15s")
	keepRenewing(t, c.Managed, ref.Lease(c.Name, "logs"), 0)
	c.Hub.WaitCondition(t, cluster, clusterAvailable, "True", "")
	ofCluster, ofAddon := record(t, c.Hub, cluster), record(t, c.Hub, addon)

	isolated.ManagedProxy.Cut()
	successor := c.Start(t, "addon-lease", harness.Proxied())
	waitMetric(t, successor, 1, "pennant_shard_members")
	harness.Settle(t, 5*time.Second, isolated.HubProxy, proxy.Writes)
	harness.Quiet(t, 12*time.Second, isolated.HubProxy, proxy.Writes)
	ofCluster.is(t, "True")
	ofAddon.is(t, "True")
}
