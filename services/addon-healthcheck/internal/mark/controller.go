// Package mark sets the add-ons of a lost cluster to Unknown, with the cluster's
// own reason. It never restores one: whoever judges an add-on's health does that.
package mark

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterclient "open-cluster-management.io/api/client/cluster/clientset/versioned/typed/cluster/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-healthcheck/internal/fleet"
)

const (
	controllerName = "mark"

	// In a wide outage, an Event for every mark would double the load on the hub.
	eventBurst    = 10
	eventInterval = 6 * time.Second
)

type controller struct {
	*fleet.Fleet
	hub      clusterclient.ManagedClusterInterface
	queue    *queue.Queue[cache.ObjectName]
	contest  *contest.Tracker[cache.ObjectName]
	recorder *events.Recorder
	announce *rate.Limiter
	// rewritten holds the add-ons whose mark somebody replaced while our cache
	// showed their cluster lost.
	rewritten sync.Map
}

// Setup registers the controller, and returns its queue of add-ons.
func Setup(svc *app.Service, f *fleet.Fleet, recorder *events.Recorder) *queue.Queue[cache.ObjectName] {
	c := &controller{
		Fleet:    f,
		hub:      svc.Hub.Cluster.ClusterV1().ManagedClusters(),
		contest:  contest.New[cache.ObjectName](controllerName),
		recorder: recorder,
		announce: rate.NewLimiter(rate.Every(eventInterval), eventBurst),
	}
	c.queue = app.Queue(svc, queue.Controller[cache.ObjectName]{
		Name:      controllerName,
		Reconcile: c.reconcile,
		Keys:      f.Addons.Keys,
		ShardKey:  func(addon cache.ObjectName) string { return addon.Namespace },
		Assigned: func(view shard.View, key cache.ObjectName) bool {
			addon, exists := f.Addons.Get(key.Namespace, key.Name)
			return exists && view.Receives(addon, key.Namespace)
		},
	})
	f.Clusters.OnChange(c.clusterChanged)
	f.Addons.OnChange(c.addonChanged)
	f.Clusters.OnHealth(func(err error) {
		if err == nil {
			c.queue.AddAll(telemetry.Because("the hub is reachable"))
		}
	})
	return c.queue
}

// markOf returns the condition for the add-ons of a cluster, if it is lost.
func markOf(cluster *clusterv1.ManagedCluster) (metav1.Condition, bool) {
	if cluster == nil || !heartbeat.Lost(cluster) {
		return metav1.Condition{}, false
	}
	available := heartbeat.Availability(cluster)
	return conditions.Unknown(addonv1alpha1.ManagedClusterAddOnConditionAvailable, available.Reason, available.Message), true
}

func bears(addon *addonv1alpha1.ManagedClusterAddOn, mark metav1.Condition) bool {
	have := conditions.Get(addon.Status.Conditions, mark.Type)
	return have.Status == mark.Status && have.Reason == mark.Reason && have.Message == mark.Message
}

func (c *controller) clusterChanged(change informer.Change[*clusterv1.ManagedCluster]) {
	before, _ := markOf(change.Old)
	after, lost := markOf(change.New)
	if before == after {
		return
	}
	cause := change.Followed()
	for _, addon := range c.Addons.InNamespace(change.Object().Name) {
		if key := cache.MetaObjectToName(addon); lost {
			c.queue.Add(key, cause)
		} else {
			c.forget(key)
		}
	}
}

func (c *controller) addonChanged(change informer.Change[*addonv1alpha1.ManagedClusterAddOn]) {
	key := cache.MetaObjectToName(change.Object())
	if change.Deleted() {
		c.forget(key)
		return
	}
	cluster, _ := c.Clusters.Get("", key.Namespace)
	if mark, lost := markOf(cluster); lost && !bears(change.New, mark) {
		if !change.Added() && bears(change.Old, mark) {
			c.rewritten.Store(key, struct{}{})
		}
		c.queue.Add(key, change.Followed())
	}
}

func (c *controller) forget(key cache.ObjectName) {
	c.contest.Forget(key)
	c.rewritten.Delete(key)
}

func (c *controller) reconcile(ctx context.Context, key cache.ObjectName) (queue.Result, error) {
	addon, exists := c.Addons.Get(key.Namespace, key.Name)
	cluster, _ := c.Clusters.Get("", key.Namespace)
	mark, lost := markOf(cluster)
	current := c.Clusters.Err() == nil // If not, every key comes again when it is.
	if !exists || !lost || bears(addon, mark) || !current {
		return queue.Done, nil
	}
	if yield := c.contest.Check(key, mark.Reason, time.Now()); yield.Active() {
		if yield.First {
			c.recorder.Warning(addon, "StatusContested",
				"Another writer keeps overwriting Available=Unknown although the cluster is lost. Marking this add-on less and less often.")
		}
		return queue.At(yield.Until), nil
	}
	// A rewritten add-on is most often one whose cluster is back, and whose watch
	// was quicker to say so than that of the clusters.
	if _, doubtful := c.rewritten.Load(key); doubtful {
		current, err := c.hub.Get(ctx, cluster.Name, metav1.GetOptions{})
		if err != nil {
			return queue.Done, fmt.Errorf("confirming that cluster %s is lost: %w", cluster.Name, err)
		}
		if !heartbeat.Lost(current) {
			return queue.After(heartbeat.Period(current)), nil
		}
	}
	return queue.Done, c.write(ctx, addon, mark)
}

func (c *controller) write(ctx context.Context, addon *addonv1alpha1.ManagedClusterAddOn, mark metav1.Condition) error {
	_, err := c.PatchAddon.Status(ctx, addon, func(addon *addonv1alpha1.ManagedClusterAddOn) {
		conditions.Set(&addon.Status.Conditions, mark)
	})
	if err != nil {
		return err
	}
	c.contest.Wrote(cache.MetaObjectToName(addon), mark.Reason, time.Now())
	slog.InfoContext(ctx, "marked an add-on Unknown", "cluster", addon.Namespace, "addon", addon.Name, "reason", mark.Reason)
	if c.announce.Allow() {
		c.recorder.Warning(addon, "ManagedClusterAddOnStatusUpdated",
			fmt.Sprintf("update addon %q status to unknown on managed cluster %q", addon.Name, addon.Namespace))
	}
	return nil
}
