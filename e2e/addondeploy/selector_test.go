package addondeploy_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const (
	selector = "pennant.dev/cluster-selector"
	// removalWindow is longer than the deployer waits before it removes add-ons.
	removalWindow = 3 * time.Second
)

// addClusters creates bare clusters with the label <fixture>=yes.
func (f *fixture) addClusters(n int) []string {
	f.t.Helper()
	names := make([]string, n)
	for i := range names {
		names[i] = harness.Name(f.t)
		f.Hub.Apply(f.t, `
{apiVersion: v1, kind: Namespace, metadata: {name: %s}}
---
{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: %[1]s, labels: {%s: "yes"}}, spec: {hubAcceptsClient: true}}`,
			names[i], f.Name)
	}
	return names
}

func (f *fixture) selectClusters(n int) []string {
	f.t.Helper()
	f.setTemplate(f.configMap("settings", "a"))
	f.define()
	f.annotate(f.definition(), selector, f.Name+"=yes")
	clusters := f.addClusters(n)
	harness.Eventually(f.t, f.installedOn(n))
	return clusters
}

func (f *fixture) unlabel(clusters ...string) {
	f.t.Helper()
	for _, cluster := range clusters {
		f.Hub.Patch(f.t, ref.Cluster(cluster), `metadata: {labels: {%s: null}}`, f.Name)
	}
}

func (f *fixture) installedOn(want int) func() error {
	return func() error {
		list, err := f.Hub.Addons.AddonV1alpha1().ManagedClusterAddOns("").List(f.t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + f.Name})
		if err != nil {
			return err
		}
		return equal(want, len(list.Items))
	}
}

// waitFleet waits for a condition in the ClusterManagementAddOn, and for its Event.
func (f *fixture) waitFleet(reason, text string) {
	f.t.Helper()
	harness.WaitFor(f.t, f.Hub, f.definition(), func(cma *addonv1alpha1.ClusterManagementAddOn) error {
		if entries := cma.Status.InstallProgressions; len(entries) != 1 || entries[0].Conditions[0].Reason != reason {
			return fmt.Errorf("want the reason %s in %v", reason, entries)
		}
		return harness.Contains(cma.Status.InstallProgressions[0].Conditions[0].Message, text)
	})
	f.waitEvent(reason)
}

func (f *fixture) waitEvent(reason string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error { return f.checkEvent(reason) })
}

func (f *fixture) checkEvent(reason string) error {
	list, err := f.Hub.Kube.EventsV1().Events("").List(f.t.Context(), metav1.ListOptions{FieldSelector: "regarding.name=" + f.Name + ",reason=" + reason})
	if err == nil && len(list.Items) == 0 {
		err = fmt.Errorf("there is no Event %s", reason)
	}
	return err
}

func TestASelectorRemovesOnlyWhatItInstalled(t *testing.T) {
	f := newFixture(t)
	clusters := f.selectClusters(3)
	f.install("") // By hand, on a cluster that does not match.
	f.waitValue("a")
	f.Hub.WaitExists(t, ref.Work(clusters[0], f.work(0).Name))

	f.annotate(ref.Addon(clusters[1], f.Name), "pennant.dev/paused", "true")
	f.unlabel(clusters[0], clusters[1])
	f.Hub.WaitGone(t, ref.Work(clusters[0], f.work(0).Name))
	harness.Consistently(t, window, f.installedOn(3))

	f.Hub.Delete(t, ref.Addon(clusters[2], f.Name))
	f.Hub.WaitCondition(t, ref.Addon(clusters[2], f.Name), "Configured", "True", "")
}

func TestABadSelectorChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.selectClusters(1)
	f.annotate(f.definition(), selector, "env in (prod")
	f.waitFleet("InvalidSelector", "is not a label selector")
	f.annotate(f.definition(), selector, "feature.open-cluster-management.io/addon-x=available")
	f.waitFleet("InvalidSelector", "loop")
	f.addClusters(1)
	harness.Consistently(t, removalWindow, f.installedOn(1))
}

func TestRemovalFromManyClustersWaitsToBeConfirmed(t *testing.T) {
	for name, change := range map[string]func(*fixture, []string){
		"selector": func(f *fixture, _ []string) { f.annotate(f.definition(), selector, f.Name+"=yse") },
		"labels": func(f *fixture, clusters []string) {
			// A slow patch would otherwise let the first add-ons go.
			f.annotate(f.definition(), "pennant.dev/paused", "true")
			f.waitFleet("Paused", "nothing is installed")
			f.unlabel(clusters...)
			f.annotate(f.definition(), "pennant.dev/paused", "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			change(f, f.selectClusters(7))
			f.waitFleet("RemovalHeld", "pennant.dev/confirm-removal=7")
			f.annotate(f.definition(), "pennant.dev/confirm-removal", "6")
			harness.Consistently(t, removalWindow, f.installedOn(7))

			f.annotate(f.definition(), "pennant.dev/confirm-removal", "7")
			harness.Eventually(t, f.installedOn(0))
			harness.WaitFor(t, f.Hub, f.definition(), func(cma *addonv1alpha1.ClusterManagementAddOn) error {
				return equal("", cma.Annotations["pennant.dev/confirm-removal"])
			})
		})
	}
}

func TestASlowRelabellingIsHeldToo(t *testing.T) {
	f := newFixture(t)
	clusters := f.selectClusters(7)
	f.unlabel(clusters[:3]...)
	harness.Eventually(t, f.installedOn(4))
	f.unlabel(clusters[3:5]...)
	harness.Eventually(t, f.installedOn(2))
	f.unlabel(clusters[5])
	f.waitFleet("RemovalHeld", "6 clusters, counting the 5 that it has left lately")
	harness.Consistently(t, removalWindow, f.installedOn(2))
	f.annotate(f.definition(), "pennant.dev/confirm-removal", "1")
	harness.Eventually(t, f.installedOn(1))
}

func TestAHoldEndsWhenEarlierClustersComeBack(t *testing.T) {
	f := newFixture(t)
	clusters := f.selectClusters(6)
	f.unlabel(clusters[:5]...)
	harness.Eventually(t, f.installedOn(1))
	f.unlabel(clusters[5])
	f.waitFleet("RemovalHeld", "6 clusters")
	f.Hub.Patch(t, ref.Cluster(clusters[0]), "metadata: {labels: {%s: 'yes'}}", f.Name)
	f.Hub.WaitGone(t, ref.Addon(clusters[5], f.Name))
}

func TestAPausedSelectorInstallsAndRemovesNothing(t *testing.T) {
	f := newFixture(t)
	clusters := f.selectClusters(1)
	f.annotate(f.definition(), "pennant.dev/paused", "true")
	f.waitFleet("Paused", "nothing is installed")
	f.unlabel(clusters...)
	f.addClusters(2)
	harness.Consistently(t, removalWindow, f.installedOn(1))
	f.annotate(f.definition(), "pennant.dev/paused", "")
	f.Hub.WaitGone(t, ref.Addon(clusters[0], f.Name))
	harness.Eventually(t, f.installedOn(2))
}

func TestPlacementsAreRefusedPlainly(t *testing.T) {
	f := newFixture(t)
	f.define()
	f.Hub.Patch(t, f.definition(), `spec: {installStrategy: {type: Placements, placements: [{namespace: a, name: all}]}}`)
	f.waitFleet("PlacementsUnsupported", selector)
}
