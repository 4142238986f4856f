package addons

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-lease/internal/cluster"
	"pennant.dev/pennant/services/addon-lease/internal/leases"
	"pennant.dev/pennant/services/addon-lease/internal/verdict"
)

const controllerName = "addon-lease"

// Setup registers the controller. Its watches of Leases end with ctx.
func Setup(ctx context.Context, svc *app.Service, self *cluster.Self, recorder *events.Recorder, policy verdict.Policy) {
	hub := svc.Hub.Addon.AddonV1alpha1().ManagedClusterAddOns(svc.ClusterName)
	c := &controller{policy: policy, self: self, contest: contest.New[string](controllerName), recorder: recorder}
	c.addons = informer.New(hub, informer.Options[*addonv1alpha1.ManagedClusterAddOn]{Trim: trim})
	c.patch = patcher.NewFixed(hub, c.addons)
	svc.Watch(c.addons)

	c.queue = app.Queue(svc, queue.Controller[string]{
		Name:      controllerName,
		Reconcile: c.reconcile,
		Keys:      c.addons.Names,
		// As sole writer we must say that Leases cannot be read, and ours is one of them.
		CarryOn: policy.SoleWriter,
	})
	c.leases = leases.NewWatcher(ctx, svc.Managed, svc.Local, c.queue.Add)
	c.addons.OnChange(c.addonChanged)
	c.addons.OnHealth(func(err error) {
		if err == nil { // Writes that failed meanwhile need not sit out their backoff.
			c.queue.AddAll(telemetry.Because("the hub is reachable"))
		}
	})
	self.OnAvailability(c.availabilityChanged)
	svc.Shard.OnChange(func(before, after shard.View) {
		if after.Active && !before.Active {
			c.queue.AddAll(telemetry.Because("this replica is active"))
		}
	})
	promauto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "pennant_unreadable_addon_leases", Help: "Add-ons of this replica whose Lease cannot be read now.",
	}, c.countUnreadable)
}

// trim keeps every condition, because a patch replaces the whole list.
func trim(addon *addonv1alpha1.ManagedClusterAddOn) {
	status := addon.Status
	addon.Spec.Configs = nil
	addon.Status = addonv1alpha1.ManagedClusterAddOnStatus{Conditions: status.Conditions, Namespace: status.Namespace, HealthCheck: status.HealthCheck}
}

// addonChanged follows the Leases of other replicas' add-ons too, so that one
// that we gain comes with its history of renewals.
func (c *controller) addonChanged(change informer.Change[*addonv1alpha1.ManagedClusterAddOn]) {
	name := change.Object().Name
	if !change.Deleted() {
		if place, ours := verdict.Locate(change.New); ours {
			c.leases.Follow(name, place)
			c.queue.Add(name, change.Followed())
			return
		}
	}
	c.leases.Drop(name)
	c.contest.Forget(name)
}

func (c *controller) availabilityChanged(change informer.Change[*clusterv1.ManagedCluster]) {
	for _, name := range c.addons.Names() {
		c.contest.Forget(name) // The hub's mark is no contest.
	}
	c.queue.AddAll(change.Followed())
}

func (c *controller) countUnreadable() (count float64) {
	for _, addon := range c.addons.List() {
		place, ours := verdict.Locate(addon)
		namespace, followed := c.leases.Find(addon.Name, place)
		if ours && followed && c.queue.Owns(addon.Name) && namespace.Read(addon.Name).Outage.Err != nil {
			count++
		}
	}
	return count
}
