package health_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const featureLabel = "feature.open-cluster-management.io/addon-"

// waitLabels waits until the cluster's feature labels are exactly these, by add-on.
func waitLabels(t *testing.T, c *harness.Cluster, want map[string]string) *clusterv1.ManagedCluster {
	t.Helper()
	return harness.WaitFor(t, c.Hub, ref.Cluster(c.Name), func(cluster *clusterv1.ManagedCluster) error {
		got := map[string]string{}
		for key, value := range cluster.Labels {
			if addon, ok := strings.CutPrefix(key, featureLabel); ok {
				got[addon] = value
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return errors.New(diff)
		}
		return nil
	})
}

func TestLabelsMirrorHealth(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	c.Hub.Patch(t, ref.Cluster(c.Name), `metadata: {labels: {region: west}, annotations: {owner: ops}}`)
	up, down, tooLong := newAddon(t, c, "up"), newAddon(t, c, "down"), newAddon(t, c, strings.Repeat("a", 58))
	newAddon(t, c, "new")
	setHealth(t, c, up, "True", "Fine", "")
	setHealth(t, c, down, "False", "Broken", "")
	waitLabels(t, c, map[string]string{"up": "available", "down": "unhealthy", "new": "unreachable"})
	waitEvent(t, c, tooLong, "Warning", "FeatureLabelSkipped")

	c.Hub.Delete(t, down)
	waitLabels(t, c, map[string]string{"up": "available", "new": "unreachable"})
	c.Hub.Patch(t, ref.Cluster(c.Name), `metadata: {labels: {%sup: null}}`, featureLabel)
	cluster := waitLabels(t, c, map[string]string{"up": "available", "new": "unreachable"})
	equal(t, "others' metadata", []string{"west", "ops"}, []string{cluster.Labels["region"], cluster.Annotations["owner"]})
}

func TestLabelsOfALostClusterAreWrittenTogether(t *testing.T) {
	t.Parallel()
	c, hub := join(t)
	const addons = 20
	available, unreachable := map[string]string{}, map[string]string{}
	for i := range addons {
		name := fmt.Sprint("addon", i)
		setHealth(t, c, newAddon(t, c, name), "True", "Fine", "")
		available[name], unreachable[name] = "available", "unreachable"
	}
	waitLabels(t, c, available)
	labelWrites := func() int {
		return hub.Proxy.Count(proxy.Writes, proxy.Resource("managedclusters"), proxy.Name(c.Name))
	}
	before := labelWrites()

	setAvailability(t, c, "Unknown")
	waitLabels(t, c, unreachable)
	equal(t, "marks", addons, hub.Proxy.Count(addonStatus, proxy.Namespace(c.Name)))
	if got := labelWrites() - before; got > 3 { // One, unless the marks were slow.
		t.Errorf("%d label writes for %d add-ons", got, addons)
	}
}

func TestHubYieldsOverLabels(t *testing.T) {
	t.Parallel()
	c, hub := join(t)
	newAddon(t, c, "logs")
	fight(t, hub, "feature-labels",
		func() int {
			return hub.Proxy.Count(proxy.Writes, proxy.Resource("managedclusters"), proxy.Name(c.Name), proxy.Code(200))
		},
		func() { c.Hub.Patch(t, ref.Cluster(c.Name), `metadata: {labels: {%slogs: null}}`, featureLabel) })
	waitEvent(t, c, ref.Cluster(c.Name), "Warning", "LabelsContested")
}
