package health_test

import (
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const hostingCluster = "addon.open-cluster-management.io/hosting-cluster-name"

func TestHostedLeaseIsReadWhereTheAgentRuns(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	host := c.Hub // It has a namespace of the cluster's name too.
	c.Start(t, "addon-lease", harness.HostedOn(host))
	renew(t, host, ref.Lease(c.Name, "hosted"), 0)
	renew(t, host, ref.Lease(c.Name, "plain"), 0)
	renew(t, c.Managed, ref.Lease(c.Name, "misplaced"), 0)

	c.Hub.WaitCondition(t, newAddon(t, c, "hosted", hostingCluster, "host1"), "Available", "True", leaseUpdated)
	c.Hub.WaitCondition(t, newAddon(t, c, "misplaced", hostingCluster, "host1"), "Available", "Unknown", leaseNotFound)
	plain := newAddon(t, c, "plain")
	c.Hub.WaitCondition(t, plain, "Available", "Unknown", leaseNotFound)
	renew(t, c.Managed, ref.Lease(c.Name, "plain"), 0)
	c.Hub.WaitCondition(t, plain, "Available", "True", leaseUpdated)
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), clusterAvailable, "True", "")
}

func TestHostedLeaseOnAClusterThatWeDoNotRead(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	c.Start(t, "addon-lease")
	renew(t, c.Hub, ref.Lease(c.Name, "logs"), 0)

	got := c.Hub.WaitCondition(t, newAddon(t, c, "logs", hostingCluster, "host1"), "Available", "Unknown", leaseNotFound)
	equal(t, "message", `The status of logs add-on is unknown. No lease found on hosting cluster "host1"; `+
		`verify it matches the cluster where this managed cluster's klusterlet actually runs.`, got.Message)
}
