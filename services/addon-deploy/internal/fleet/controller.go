package fleet

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
)

const removalWorkers = 8

// controller has a key for each ClusterManagementAddOn.
type controller struct {
	hub    *hub.Hub
	policy Policy
	queue  *queue.Queue[string]
	// fleets follows the add-ons whose selector is in force.
	fleets *informer.Named[*hub.AddOn]
	patch  *patcher.Patcher[*hub.AddOn]

	mu       sync.Mutex
	memories map[string]*memory
}

// memory is what one reconcile leaves for the next. Losing it delays a removal,
// and repeats an Event.
type memory struct {
	leaving      sets.Set[types.UID]
	leavingSince time.Time
	warned       sets.Set[string]
}

// Setup registers the fleet's controllers with svc.
func Setup(svc *app.Service, h *hub.Hub, policy Policy) {
	c := &controller{hub: h, policy: policy, memories: map[string]*memory{}}
	c.queue = app.Queue(svc, queue.Controller[string]{
		Name:      "fleet",
		Reconcile: c.reconcile,
		Keys:      h.Definitions.Names,
		ShardKey:  func(name string) string { return "fleet/" + name }, // No cluster has such a name.
		Forget:    c.forget,
	})
	c.fleets = h.Fleets(svc, trimAddOn, c.queue.Add)
	c.patch = patcher.New(h.Client.Addon.AddonV1alpha1().ManagedClusterAddOns, c.fleets.Cache)
	h.Definitions.OnChange(func(change informer.Change[*hub.Definition]) { c.queue.Add(change.Object().Name, change.Observed()) })
	c.fleets.OnChange(c.addonChanged)
	h.Clusters.OnChange(c.clusterChanged)
	h.Configs.OnChange(func(ref config.Ref, cause telemetry.Cause) {
		for _, cma := range h.Definitions.ByIndex(hub.ByConfig, ref.Key()) {
			c.queue.Add(cma.Name, cause)
		}
	})
	h.OnSight(c.queue.AddAll)
	setupInstaller(svc, h, policy)
}

// trimAddOn keeps what a selector asks before it removes an add-on.
func trimAddOn(addon *hub.AddOn) {
	kept := metav1.ObjectMeta{
		Namespace: addon.Namespace, Name: addon.Name, UID: addon.UID, ResourceVersion: addon.ResourceVersion, DeletionTimestamp: addon.DeletionTimestamp,
	}
	if addon.Annotations[api.PausedAnnotation] != "true" && addon.Labels[api.InstalledBySelectorLabel] == "true" {
		kept.Labels = removable
	}
	*addon = hub.AddOn{ObjectMeta: kept}
}

// removable is shared between the cached add-ons, as a map for each would double their size.
var removable = map[string]string{api.InstalledBySelectorLabel: "true"}

func (c *controller) reconcile(ctx context.Context, name string) (queue.Result, error) {
	if cma, ok := c.hub.Definitions.Get("", name); ok {
		if c.hub.Blind() {
			return queue.Done, nil
		}
		if c.policy.Selector(cma) == nil {
			c.fleets.Forget(name)
		} else if !c.fleets.Follow(name) {
			return queue.Done, nil
		}
		remembered := c.remember(name)
		if plan, ours := c.policy.Decide(c.observe(cma, remembered), time.Now()); ours {
			if err := c.carryOut(ctx, cma, plan, remembered); err != nil {
				return queue.Done, err
			}
			return queue.At(plan.RecheckAt), nil
		}
	}
	c.forget(name)
	return queue.Done, nil
}

func (c *controller) observe(cma *hub.Definition, remembered *memory) Seen {
	seen := Seen{Definition: cma, Installed: func(cluster string) bool {
		addon, ok := c.fleets.Get(cluster, cma.Name)
		return ok && addon.DeletionTimestamp == nil
	}}
	if selector := c.policy.Selector(cma); selector != nil {
		seen.Leaving = slices.DeleteFunc(c.fleets.ByIndex(hub.ByName, cma.Name), func(addon *hub.AddOn) bool {
			cluster, ok := c.hub.Clusters.Get("", addon.Namespace)
			return !ok || !selector.Removes(addon, cluster)
		})
	}
	leaving := sets.New[types.UID]()
	for _, addon := range seen.Leaving {
		leaving.Insert(addon.UID)
	}
	if !remembered.leaving.IsSuperset(leaving) {
		remembered.leavingSince = time.Now()
	}
	remembered.leaving, seen.LeavingSince = leaving, remembered.leavingSince
	return seen
}

func (c *controller) carryOut(ctx context.Context, cma *hub.Definition, plan Plan, remembered *memory) (err error) {
	if plan.Status != nil {
		fillHashes(plan.Status, c.hub.Configs)
		if cma, err = c.hub.PatchDefinition.Status(ctx, cma, func(cma *hub.Definition) { cma.Status = *plan.Status }); err != nil {
			return err
		}
	}
	warned := sets.New[string]()
	for _, problem := range plan.Problems {
		if problem.Status != metav1.ConditionFalse || warned.Has(problem.Reason) {
			continue
		}
		if warned.Insert(problem.Reason); !remembered.warned.Has(problem.Reason) {
			c.hub.Events.Warning(cma, problem.Reason, problem.Message)
		}
	}
	remembered.warned = warned

	// A removal is on record before it happens.
	if _, err := c.hub.PatchDefinition.Patch(ctx, cma, func(cma *hub.Definition) {
		for name, value := range plan.Annotations {
			if delete(cma.Annotations, name); value != "" {
				metav1.SetMetaDataAnnotation(&cma.ObjectMeta, name, value)
			}
		}
	}); err != nil {
		return err
	}
	errs := make([]error, len(plan.Remove))
	workqueue.ParallelizeUntil(ctx, removalWorkers, len(plan.Remove), func(i int) { errs[i] = c.patch.Delete(ctx, plan.Remove[i]) })
	return errors.Join(errs...)
}

func (c *controller) remember(name string) *memory {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.memories[name] == nil {
		c.memories[name] = &memory{}
	}
	return c.memories[name]
}

func (c *controller) forget(name string) {
	c.fleets.Forget(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.memories, name)
}

// leaves reports whether a selector removes an add-on. If anything is unknown, it does not.
func (c *controller) leaves(cma *hub.Definition, addon *hub.AddOn, cluster *clusterv1.ManagedCluster) bool {
	selector := c.policy.Selector(cma)
	return selector != nil && addon != nil && cluster != nil && selector.Removes(addon, cluster)
}

func (c *controller) addonChanged(change informer.Change[*hub.AddOn]) {
	cma, _ := c.hub.Definitions.Get("", change.Object().Name)
	cluster, _ := c.hub.Clusters.Get("", change.Object().Namespace)
	// One that comes back no longer counts toward a hold.
	returned := change.Added() && cma != nil && cma.Annotations[api.RecentRemovalsAnnotation] != ""
	if returned || c.leaves(cma, change.Old, cluster) != c.leaves(cma, change.New, cluster) {
		c.queue.Add(cma.Name, change.Observed())
	}
}

func (c *controller) clusterChanged(change informer.Change[*clusterv1.ManagedCluster]) {
	if !hub.ClusterChanged(change) {
		return
	}
	for _, addon := range c.fleets.InNamespace(change.Object().Name) {
		if cma, _ := c.hub.Definitions.Get("", addon.Name); c.leaves(cma, addon, change.Old) != c.leaves(cma, addon, change.New) {
			c.queue.Add(cma.Name, change.Followed())
		}
	}
}
