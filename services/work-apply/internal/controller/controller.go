// Package controller keeps a managed cluster in step with its works. One key,
// the work's name, covers the work on the hub, its applied work on the cluster, and
// its objects, so that nothing about one work is ever done twice at once.
package controller

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/work-apply/internal/applied"
	"pennant.dev/pennant/services/work-apply/internal/copies"
	"pennant.dev/pennant/services/work-apply/internal/report"
)

const (
	controllerName = "work-apply"
	byWork         = "work"
	byAddOn        = "add-on"
	byFamily       = "family"

	// reconcileTimeout leaves room for thousands of objects in one work.
	reconcileTimeout = 5 * time.Minute
)

// Options are the service's own settings.
type Options struct {
	// AgentID marks our applied works. The default follows from the cluster's name, so
	// that it outlasts a change of the hub's address.
	AgentID string
	// EvictAfter is how long a work may be missing before its objects go. Zero is for ever.
	EvictAfter time.Duration
}

type controller struct {
	agent      applied.Agent
	evictAfter time.Duration
	namespace  string

	hub     *hub
	managed *kubeclient.Cluster
	events  *events.Recorder

	appliedWorks *informer.Cache[*applied.Work]
	patchApplied *patcher.Patcher[*applied.Work]
	copies       *copies.Store
	applier      *applier.Applier

	queue *queue.Queue[string]
	// takeovers are those of applied works from another agent, by work.
	takeovers *contest.Tracker[string]
}

// Setup registers the controller with a service.
func Setup(ctx context.Context, svc *app.Service, options Options) error {
	svc.Expect(svc.Hub, kubeclient.ManifestWorks)
	if err := svc.Require(ctx, svc.Managed, kubeclient.AppliedManifestWorks); err != nil {
		return err
	}
	appliedClient := svc.Managed.Work.WorkV1().AppliedManifestWorks()
	c := &controller{
		agent:      applied.Agent{ID: cmp.Or(options.AgentID, "pennant-"+svc.ClusterName), HubHash: applied.HubHash(svc.Hub.Config.Host)},
		evictAfter: options.EvictAfter,
		namespace:  svc.Namespace,
		managed:    svc.Managed,
		events:     svc.Events(svc.Hub),
		copies:     copies.New(svc.Managed.Kube.CoreV1(), svc.Namespace),
		takeovers:  contest.New[string](controllerName),
	}
	c.hub = newHub(svc.Hub, svc.ClusterName, c.familyOf)
	c.appliedWorks = informer.New(appliedClient, informer.Options[*applied.Work]{
		Indexes: map[string]func(*applied.Work) []string{
			byWork:   func(aw *applied.Work) []string { return []string{aw.Spec.ManifestWorkName} },
			byFamily: func(aw *applied.Work) []string { return []string{c.familyOf(aw.Spec.ManifestWorkName)} },
		},
	})
	c.patchApplied = patcher.NewFixed(appliedClient, c.appliedWorks)
	c.applier = applier.New(ctx, applier.Options{
		Name: controllerName, Cluster: svc.Managed, ClusterName: svc.ClusterName, Repairs: repairs,
		OnChange: func(work string, cause telemetry.Cause) { c.queue.Add(work, cause) },
	})
	c.queue = app.Queue(svc, queue.Controller[string]{
		Name: controllerName, Reconcile: c.reconcile, Keys: c.keys, Forget: c.applier.Forget, Timeout: reconcileTimeout, MaxBackoff: time.Minute,
	})

	c.hub.works.OnChange(c.workChanged)
	c.hub.works.OnHealth(c.hubHealthChanged)
	c.appliedWorks.OnChange(c.appliedWorkChanged)
	c.copies.Secrets.OnChange(c.copyChanged)
	svc.Watch(c.appliedWorks, c.copies.Secrets, c.applier.CRDs())
	svc.WatchIfReachable(c.hub.works)
	c.listUnknown(svc)
	c.sweepCopies(svc)
	c.exportMetrics()
	return nil
}

func (c *controller) reconcile(ctx context.Context, name string) (queue.Result, error) {
	work, found := c.hub.work(name)
	switch {
	case !found:
		return c.withoutWork(ctx, name)
	case work.DeletionTimestamp != nil:
		return c.remove(ctx, work)
	default:
		return c.follow(ctx, work)
	}
}

// keys lists the works, and those that only an applied work of ours remembers.
func (c *controller) keys() []string {
	names := c.hub.works.Names()
	for _, aw := range c.appliedWorks.List() {
		if c.agent.Owns(aw) {
			names = append(names, aw.Spec.ManifestWorkName)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *controller) workChanged(change informer.Change[*workv1.ManifestWork]) {
	before, after := change.Old, change.New
	if change.Added() || change.Deleted() || before.Generation != after.Generation ||
		!before.DeletionTimestamp.Equal(after.DeletionTimestamp) || !slices.Equal(before.Finalizers, after.Finalizers) ||
		!maps.Equal(before.Labels, after.Labels) || wishesOf(before) != wishesOf(after) || report.Concerns(&before.Status, &after.Status) {
		c.queue.Add(change.Object().Name, change.Followed())
		c.wakeFamily(change.Object().Name, change.Observed())
		for _, sibling := range c.siblingsOf(change.Object()) {
			c.queue.Add(sibling.Name, change.Observed())
		}
	}
}

// hubHealthChanged catches up on the status that went unwritten while the hub was away.
func (c *controller) hubHealthChanged(err error) {
	if err == nil {
		c.queue.AddAll(telemetry.Because("hub reached"))
	}
}

func (c *controller) appliedWorkChanged(change informer.Change[*applied.Work]) {
	aw := change.Object()
	if _, wanted := c.hub.work(aw.Spec.ManifestWorkName); wanted || c.agent.Owns(aw) {
		c.queue.Add(aw.Spec.ManifestWorkName, change.Observed())
		c.wakeFamily(aw.Spec.ManifestWorkName, change.Observed())
	}
}

// copyChanged leaves out our own writes for a work that the hub has, which call for nothing.
func (c *controller) copyChanged(change informer.Change[*corev1.Secret]) {
	h := copies.HeaderOf(change.Object())
	c.wakeHooks(h.Work, change.Observed())
	if work, found := c.hub.work(h.Work); change.Deleted() || !found || work.UID != h.UID || work.Generation != h.Generation || h.Settled != "" {
		c.queue.Add(h.Work, change.Observed())
		c.wakeFamily(h.Work, change.Observed())
	}
}
