// Package feature mirrors the health of each add-on into a label on its cluster,
// for placements and selectors.
package feature

import (
	"context"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-healthcheck/internal/fleet"
)

const (
	controllerName = "feature-labels"
	// gather is how long changes to one cluster's add-ons collect into one write.
	gather = 500 * time.Millisecond
)

// Backlog is work that goes before labels.
type Backlog interface{ Len() int }

type controller struct {
	*fleet.Fleet
	urgent   Backlog
	queue    *queue.Queue[string]
	contest  *contest.Tracker[string]
	recorder *events.Recorder
}

// Setup registers the controller. It writes only while urgent is empty.
func Setup(svc *app.Service, f *fleet.Fleet, recorder *events.Recorder, urgent Backlog) {
	c := &controller{Fleet: f, urgent: urgent, contest: contest.New[string](controllerName), recorder: recorder}
	c.queue = app.Queue(svc, queue.Controller[string]{Name: controllerName, Reconcile: c.reconcile, Keys: f.Clusters.Names})
	f.Clusters.OnChange(c.clusterChanged)
	f.Addons.OnChange(c.addonChanged)
	f.Addons.OnHealth(func(err error) {
		if err == nil {
			c.queue.AddAll(telemetry.Because("the hub is reachable"))
		}
	})
}

func (c *controller) clusterChanged(change informer.Change[*clusterv1.ManagedCluster]) {
	switch {
	case change.Deleted():
		c.contest.Forget(change.Old.Name)
	case change.Added(), !maps.Equal(change.Old.Labels, change.New.Labels):
		c.queue.AddAfter(change.New.Name, gather, change.Followed())
	}
}

func (c *controller) addonChanged(change informer.Change[*addonv1alpha1.ManagedClusterAddOn]) {
	addon := change.Object()
	if change.Added() && !fitsLabel(addon.Name) && c.queue.Owns(addon.Namespace) {
		c.recorder.Warning(addon, "FeatureLabelSkipped", "The cluster gets no feature label for this add-on: its name is longer than 57 characters.")
	}
	if labelValue(change.Old) != labelValue(change.New) {
		c.queue.AddAfter(addon.Namespace, gather, change.Followed())
	}
}

func (c *controller) reconcile(ctx context.Context, name string) (queue.Result, error) {
	cluster, exists := c.Clusters.Get("", name)
	current := c.Addons.Err() == nil // If not, every key comes again when it is.
	if !exists || cluster.DeletionTimestamp != nil || !current {
		return queue.Done, nil
	}
	want := mirror(cluster.Labels, c.Addons.InNamespace(name))
	if maps.Equal(want, cluster.Labels) {
		return queue.Done, nil
	}
	if c.urgent.Len() > 0 {
		return queue.After(gather), nil
	}
	value := labels.Set(want).String()
	if yield := c.contest.Check(name, value, time.Now()); yield.Active() {
		if yield.First {
			c.recorder.Warning(cluster, "LabelsContested",
				"Another writer keeps undoing the labels "+labelPrefix+"*. Restoring them less and less often.")
		}
		return queue.At(yield.Until), nil
	}
	if _, err := c.PatchCluster.Patch(ctx, cluster, func(cluster *clusterv1.ManagedCluster) { cluster.Labels = want }); err != nil {
		return queue.Done, err
	}
	c.contest.Wrote(name, value, time.Now())
	return queue.Done, nil
}
