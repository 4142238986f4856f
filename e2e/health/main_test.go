// Package health_test runs addon-lease and addon-healthcheck against real API servers.
package health_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func TestMain(m *testing.M) { harness.Main(m) }

// These are spelt out, and not imported, because they are a promise to users.
const (
	clusterAvailable = "ManagedClusterConditionAvailable"
	clockSynced      = "ManagedClusterConditionClockSynced"
	heartbeatLease   = "managed-cluster-lease"

	leaseUpdated  = "ManagedClusterAddOnLeaseUpdated"
	leaseStopped  = "ManagedClusterAddOnLeaseUpdateStopped"
	leaseNotFound = "ManagedClusterAddOnLeaseNotFound"
	clusterSilent = "ManagedClusterLeaseUpdateStopped"

	graceAnnotation = "pennant.dev/lease-grace"

	// shortGrace is that of a cluster with leaseDurationSeconds 1.
	shortGrace = 5 * time.Second
)

var (
	addonStatus   = proxy.Resource("managedclusteraddons/status")
	clusterStatus = proxy.Resource("managedclusters/status")
	besideOCM     = harness.Mode("beside-ocm")
)

// join returns a new cluster on the shared hub, where addon-healthcheck runs.
func join(t *testing.T) (*harness.Cluster, *harness.Service) {
	t.Helper()
	c := harness.NewCluster(t)
	return c, c.Hub.Shared(t, "addon-healthcheck")
}

func setPeriod(t *testing.T, c *harness.Cluster, seconds int) {
	t.Helper()
	c.Hub.Patch(t, ref.Cluster(c.Name), `spec: {leaseDurationSeconds: %d}`, seconds)
}

// setAvailability plays whoever judges the cluster's heartbeat.
func setAvailability(t *testing.T, c *harness.Cluster, status metav1.ConditionStatus) {
	t.Helper()
	c.Hub.PatchStatus(t, ref.Cluster(c.Name), `status: {conditions: [{type: %s, status: %q, reason: SaidSo, message: by the test, lastTransitionTime: %q}]}`,
		clusterAvailable, status, time.Now().UTC().Format(time.RFC3339))
}

// setHealth plays another writer of an add-on's Available condition.
func setHealth(t *testing.T, c *harness.Cluster, addon ref.Object, status metav1.ConditionStatus, reason, message string) {
	t.Helper()
	c.Hub.PatchStatus(t, addon, `status: {conditions: [{type: Available, status: %q, reason: %s, message: %q, lastTransitionTime: "2026-01-01T00:00:00Z"}]}`,
		status, reason, message)
}

// newAddon creates an add-on that is installed in the test's own namespace.
// Annotations are keys and values in turn.
func newAddon(t *testing.T, c *harness.Cluster, name string, annotations ...string) ref.Object {
	t.Helper()
	addon := fixtures.MakeAddOn(c.Name, name).InstallNamespace(c.Name)
	for pair := range slices.Chunk(annotations, 2) {
		addon.Annotation(pair[0], pair[1])
	}
	_, err := c.Hub.Addons.AddonV1alpha1().ManagedClusterAddOns(c.Name).Create(t.Context(), addon.Obj(), metav1.CreateOptions{})
	harness.Check(t, err)
	return ref.Addon(c.Name, name)
}

// healthyAddon creates an add-on with a fresh Lease, and waits until it is Available.
func healthyAddon(t *testing.T, c *harness.Cluster, name string, annotations ...string) ref.Object {
	t.Helper()
	renew(t, c.Managed, ref.Lease(c.Name, name), 0)
	addon := newAddon(t, c, name, annotations...)
	c.Hub.WaitCondition(t, addon, "Available", "True", leaseUpdated)
	return addon
}

func stamp(skew time.Duration) string { return time.Now().Add(skew).UTC().Format(metav1.RFC3339Micro) }

// renew creates or renews a Lease, by a clock that is ahead by skew.
func renew(t *testing.T, server *harness.Server, lease ref.Object, skew time.Duration) {
	t.Helper()
	server.Put(t, fixtures.MakeLease(lease.Namespace, lease.Name, time.Now().Add(skew)).Seconds(60))
}

// keepRenewing renews a Lease that exists twice a second, until stop is called.
func keepRenewing(t *testing.T, server *harness.Server, lease ref.Object, skew time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			if err := server.Client.Patch(ctx, lease, fmt.Sprintf(`spec: {renewTime: %q}`, stamp(skew))); err != nil && ctx.Err() == nil {
				t.Errorf("renewing %s: %v", lease, err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(500 * time.Millisecond):
			}
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}
