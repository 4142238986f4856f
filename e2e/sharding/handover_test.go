package sharding

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// outage is a hub with lost clusters. Each time that their reason changes,
// addon-healthcheck owes every cluster's add-on exactly one write.
type outage struct {
	hub      *harness.Server
	clusters []string
	round    int
}

var marks = proxy.Resource("managedclusteraddons/status")

func newOutage(t *testing.T) *outage {
	t.Helper()
	o := &outage{hub: harness.NewHub(t)}
	o.clusters = addClusters(t, o.hub, 30)
	for _, name := range o.clusters {
		o.hub.Put(t, fixtures.MakeAddOn(name, "a"))
	}
	return o
}

// addClusters makes clusters that exist only on the hub.
func addClusters(t *testing.T, hub *harness.Server, n int) (names []string) {
	t.Helper()
	for i := range n {
		name := fmt.Sprint("cluster", i)
		names = append(names, name)
		harness.Check(t, hub.EnsureNamespace(t.Context(), name))
		hub.Put(t, fixtures.MakeCluster(name))
	}
	return names
}

// start adds a replica with a proxy of its own. Beside stock it has no heartbeat
// to judge, so it leaves the clusters' conditions to the test.
func (o *outage) start(t *testing.T) *harness.Service {
	t.Helper()
	return o.hub.Start(t, "addon-healthcheck", harness.Mode("beside-ocm"), harness.Proxied())
}

func (o *outage) change(t *testing.T) {
	t.Helper()
	o.round++
	for _, name := range o.clusters {
		o.hub.PatchStatus(t, ref.Cluster(name), `status: {conditions: [{type: ManagedClusterConditionAvailable, status: Unknown,
			reason: Round%d, message: lost, lastTransitionTime: "2026-01-01T00:00:00Z"}]}`, o.round)
	}
}

func (o *outage) await(t *testing.T) {
	t.Helper()
	for _, name := range o.clusters {
		o.hub.WaitCondition(t, ref.Addon(name, "a"), "Available", "Unknown", fmt.Sprint("Round", o.round))
	}
}

// expectOneWriteByEachOwner makes a change, which only these replicas may act on.
func (o *outage) expectOneWriteByEachOwner(t *testing.T, replicas ...*harness.Service) {
	t.Helper()
	awaitGroup(t, replicas...)
	for _, replica := range replicas {
		replica.Proxy.Reset()
	}
	o.change(t)
	o.await(t)

	var written []string
	for _, replica := range replicas {
		// A replica that has just woken may still be trying stale writes.
		requests := replica.Proxy.Requests(marks, proxy.Not(proxy.Code(409)))
		for _, request := range requests {
			written = append(written, request.Namespace)
		}
		if len(requests) == 0 {
			t.Errorf("%s has no share", replica.Name)
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(o.clusters)), slices.Sorted(slices.Values(written))); diff != "" {
		t.Errorf("the clusters whose add-on was written (-want +got):\n%s", diff)
	}
}

func idOf(t *testing.T, replica *harness.Service) string {
	t.Helper()
	var line struct{ Replica string }
	harness.Check(t, json.Unmarshal([]byte(replica.WaitLog(t, `"serving"`)), &line))
	return line.Replica
}

func TestReplicasJoinAndLeave(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	a, b := o.start(t), o.start(t)
	o.expectOneWriteByEachOwner(t, a, b)

	c := o.start(t)
	o.expectOneWriteByEachOwner(t, a, b, c)

	a.Stop(t)
	if slices.Contains(members(t, o.hub), idOf(t, a)) {
		t.Error("a replica that stopped left its Lease, so its keys wait until that expires")
	}
	o.expectOneWriteByEachOwner(t, b, c)
}

func TestAKilledReplicaIsReplaced(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	a, b := o.start(t), o.start(t)
	awaitGroup(t, a, b)
	a.Kill()
	o.change(t)
	o.await(t)
	harness.Eventually(t, func() error {
		if ids := members(t, o.hub); len(ids) != 1 {
			return fmt.Errorf("the Leases are %q", ids)
		}
		return nil
	})
}

func TestAFrozenReplicaDoesNoHarm(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	a, b := o.start(t), o.start(t)
	o.expectOneWriteByEachOwner(t, a, b)
	a.Freeze()
	o.change(t) // These events wait in its sockets, and are stale when it wakes.
	o.await(t)
	o.expectOneWriteByEachOwner(t, b)

	a.Proxy.Reset()
	// However long its list takes, it does not rejoin without it.
	listing, answer := harness.Stall(t, a.Proxy, proxy.Resource("managedclusteraddons"), proxy.Not(proxy.Writes))
	a.Thaw()
	harness.Receive(t, listing, "a new list on waking")
	harness.Quiet(t, 3*time.Second, a.Proxy, proxy.Writes, proxy.Resource("leases"))
	answer()
	awaitGroup(t, a, b)
	if writes := a.Proxy.Requests(marks, proxy.Code(200)); len(writes) > 0 {
		t.Errorf("on waking it wrote: %v", writes)
	}
	o.expectOneWriteByEachOwner(t, a, b)
}

func TestAReplicaThatCannotRenewStopsWriting(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	a := o.start(t)
	heal := a.Proxy.Inject(proxy.Fail(500), proxy.Resource("leases"), proxy.Not(proxy.Watches))
	a.WaitNotReady(t)
	o.change(t)
	harness.Quiet(t, time.Second, a.Proxy, marks)
	if n := a.Proxy.Count(marks); n > 0 {
		t.Errorf("it wrote %d times without a Lease", n)
	}
	heal()
	o.await(t)
}
