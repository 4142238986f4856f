package sharding

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/shard"
)

// deployed is a hub on which a selector gives one add-on to every cluster.
type deployed struct {
	hub      *harness.Server
	clusters []string
	version  int
}

func newDeployed(t *testing.T) *deployed {
	t.Helper()
	d := &deployed{hub: harness.NewHub(t)}
	d.clusters = addClusters(t, d.hub, 24)
	d.hub.Put(t, fixtures.MakeDefinition("a").Template("a").Selector(""))
	return d
}

// upgrade waits until every cluster's work has a new version.
func (d *deployed) upgrade(t *testing.T) {
	t.Helper()
	d.version++
	name := fmt.Sprint("v", d.version)
	d.hub.Put(t, fixtures.MakeTemplate("a", fixtures.MakeDeployment("apps", name)))
	for _, cluster := range d.clusters {
		harness.WaitFor(t, d.hub, workOf(cluster), func(work *workv1.ManifestWork) error {
			if manifest := string(work.Spec.Workload.Manifests[0].Raw); !strings.Contains(manifest, strconv.Quote(name)) {
				return fmt.Errorf("it has %s", manifest)
			}
			return nil
		})
	}
}

func workOf(cluster string) ref.Object { return ref.Work(cluster, "addon-a-deploy-0") }

func bucketOf(cluster string) string {
	var labelled metav1.ObjectMeta
	shard.Label(&labelled, cluster)
	return labelled.Labels[api.BucketLabel]
}

// elsewhere returns a bucket that a replica is sent if, and only if, it is not sent the cluster's.
func elsewhere(t *testing.T, replica *harness.Service, cluster string) (found string) {
	t.Helper()
	harness.Eventually(t, func() error {
		watches := replica.Proxy.Requests(proxy.Watches, proxy.Resource("managedclusteraddons"), proxy.Name(""))
		selector, err := labels.Parse(watches[len(watches)-1].Query.Get("labelSelector"))
		harness.Check(t, err)
		sent := func(bucket string) bool { return selector.Matches(labels.Set{api.BucketLabel: bucket}) }
		for b := range 128 {
			if found = strconv.Itoa(b); sent(found) != sent(bucketOf(cluster)) {
				return nil
			}
		}
		return fmt.Errorf("%s watches with the selector %q", replica.Name, selector)
	})
	return found
}

// withhold keeps a replica's new lists and watches of works from being answered.
func withhold(t *testing.T, replica *harness.Service) (asked <-chan struct{}, answer func()) {
	t.Helper()
	return harness.Stall(t, replica.Proxy, proxy.Resource("manifestworks"), func(r proxy.Request) bool {
		return r.Verb == "list" || r.Query.Has("sendInitialEvents")
	})
}

func TestEachReplicaIsSentItsShareWhateverTheLabelsSay(t *testing.T) {
	t.Parallel()
	d := newDeployed(t)
	a, b := d.hub.Start(t, "addon-deploy", harness.Proxied()), d.hub.Start(t, "addon-deploy", harness.Proxied())
	awaitGroup(t, a, b)
	d.upgrade(t)
	for _, replica := range []*harness.Service{a, b} {
		if n := replica.Metric(t, "pennant_shard_buckets"); n != 64 {
			t.Errorf("%s caches %v buckets", replica.Name, n)
		}
	}

	for i, cluster := range d.clusters[:6] {
		label := []string{strconv.Quote(elsewhere(t, a, cluster)), "nonsense", "null"}[i%3]
		for _, object := range []ref.Object{workOf(cluster), ref.Addon(cluster, "a")} {
			d.hub.Patch(t, object, "metadata: {labels: {%s: %s}}", api.BucketLabel, label)
			harness.WaitFor(t, d.hub, object, func(live *metav1.PartialObjectMetadata) error {
				if !shard.Labelled(live, cluster) {
					return fmt.Errorf("its labels are %v", live.Labels)
				}
				return nil
			})
		}
	}
	d.upgrade(t)
	deletions := slices.Concat(a.Proxy.Requests(proxy.Work, proxy.Verb("delete")), b.Proxy.Requests(proxy.Work, proxy.Verb("delete")))
	if len(deletions) > 0 {
		t.Errorf("what left a cache was taken for deleted: %v", deletions)
	}
}

func TestAStrayAddOnIsMarkedThoughNobodyMendsItsLabel(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	a, b := o.start(t), o.start(t)
	awaitGroup(t, a, b)
	for _, cluster := range o.clusters[:6] {
		o.hub.Patch(t, ref.Addon(cluster, "a"), "metadata: {labels: {%s: %q}}", api.BucketLabel, elsewhere(t, a, cluster))
	}
	o.change(t)
	o.await(t)
}

func TestAReplicaThatStopsWorksOnUntilItsHeirHasListed(t *testing.T) {
	t.Parallel()
	d := newDeployed(t)
	leaver, heir := d.hub.Start(t, "addon-deploy"), d.hub.Start(t, "addon-deploy", harness.Proxied())
	awaitGroup(t, leaver, heir)
	d.upgrade(t)

	asked, answer := withhold(t, heir)
	stopped := make(chan error, 1)
	go func() { stopped <- leaver.Process().Stop() }()
	select {
	case <-asked:
	case err := <-stopped:
		t.Fatalf("it stopped before the other had listed: %v", err)
	}
	d.upgrade(t)
	answer()
	harness.Check(t, <-stopped)
	d.upgrade(t)
}

func TestACacheThatIsFillingNeverReadsAsDeleted(t *testing.T) {
	t.Parallel()
	d := newDeployed(t)
	killed, heir := d.hub.Start(t, "addon-deploy", harness.Proxied()), d.hub.Start(t, "addon-deploy", harness.Proxied())
	awaitGroup(t, killed, heir)
	d.upgrade(t)
	harness.Settle(t, 3*time.Second, killed.Proxy, proxy.Work) // Or it would die with writes still owed.
	harness.Settle(t, time.Second, heir.Proxy, proxy.Work)

	asked, answer := withhold(t, heir)
	heir.Proxy.Reset()
	killed.Kill()
	d.hub.Delete(t, ref.Lease("pennant", idOf(t, killed))) // Or the test would wait for it to expire.
	harness.Receive(t, asked, "the list of what it inherits")
	// It has the add-ons by now, and none of their works.
	harness.Quiet(t, time.Second, heir.Proxy, proxy.Work, proxy.Writes)
	answer()
	awaitGroup(t, heir)
	if writes := heir.Proxy.Requests(proxy.Work, proxy.Writes); len(writes) > 0 {
		t.Errorf("it wrote: %v", writes)
	}
	d.upgrade(t)
}

func TestARestartedReplicaTakesItsOwnPlace(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	a, b := o.start(t), o.start(t)
	awaitGroup(t, a, b)
	before, gained := members(t, o.hub), b.Metric(t, "pennant_shard_handovers_total", "direction=gained")
	harness.Check(t, a.KeepAddress())
	a.Kill()
	a.Start(t)
	if after := members(t, o.hub); !slices.Equal(before, after) {
		t.Errorf("the Leases were %v, and are %v", before, after)
	}
	o.expectOneWriteByEachOwner(t, a, b)
	if b.Metric(t, "pennant_shard_handovers_total", "direction=gained") != gained {
		t.Error("keys moved to the other replica")
	}
}
