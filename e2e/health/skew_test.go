package health_test

import (
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/ref"
)

var skews = map[string]time.Duration{"behind": -10 * time.Minute, "ahead": 10 * time.Minute}

func TestSkewedClusterStaysAvailable(t *testing.T) {
	t.Parallel()
	for name, skew := range skews {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, _ := join(t)
			cluster, lease := ref.Cluster(c.Name), ref.Lease(c.Name, heartbeatLease)
			c.Hub.WaitExists(t, lease)
			setAvailability(t, c, "True")
			changes := record(t, c.Hub, cluster)
			stop := keepRenewing(t, c.Hub, lease, skew)
			setPeriod(t, c, 1)

			c.Hub.WaitCondition(t, cluster, clockSynced, "False", "ManagedClusterClockOutOfSync")
			c.Hub.KeepsCondition(t, shortGrace+2*time.Second, cluster, clockSynced, "False", "")
			changes.is(t, "True")

			c.Hub.Patch(t, cluster, `metadata: {annotations: {registration.open-cluster-management.io/skip-clock-sync-check: "true"}}`)
			c.Hub.WaitCondition(t, cluster, clockSynced, "True", "ManagedClusterClockSynced")
			stop()
			changes.is(t, "True", "Unknown")
		})
	}
}

func TestSkewedAddonIsAvailableWhileItRenews(t *testing.T) {
	t.Parallel()
	for name, skew := range skews {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, _ := join(t)
			agent, lease := c.Start(t, "addon-lease"), ref.Lease(c.Name, "logs")
			renew(t, c.Managed, lease, skew)
			stop := keepRenewing(t, c.Managed, lease, skew)
			addon := newAddon(t, c, "logs", graceAnnotation, "4s")
			c.Hub.WaitCondition(t, addon, "Available", "True", leaseUpdated)
			changes := record(t, c.Hub, addon)

			agent.Restart(t)
			c.Hub.KeepsCondition(t, 5*time.Second, addon, "Available", "True", leaseUpdated)
			stop()
			changes.is(t, "True", "False")

			c.Hub.KeepsCondition(t, time.Second, addon, "Available", "False", leaseStopped)
			agent.Restart(t)
			c.Hub.KeepsCondition(t, 2*time.Second, addon, "Available", "False", leaseStopped)
			changes.is(t, "True", "False")
		})
	}
}
