// Package controller keeps a managed cluster in step with its works. One key,
// the work's name, covers the work on the hub, its record on the cluster, and
// its objects, so that nothing about one work is ever done twice at once.
package controller

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/keymutex"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/work-apply/internal/kinds"
	"pennant.dev/pennant/services/work-apply/internal/manifest"
	"pennant.dev/pennant/services/work-apply/internal/record"
	"pennant.dev/pennant/services/work-apply/internal/report"
)

const (
	controllerName = "work-apply"
	byWork         = "work"

	// reconcileTimeout leaves room for several slow admission webhooks in one work.
	reconcileTimeout = 5 * time.Minute
)

var crdResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// Options are the service's own settings.
type Options struct {
	// AgentID marks our records. The default follows from the cluster's name, so
	// that it outlasts a change of the hub's address.
	AgentID string
	// EvictAfter is how long a work may be missing before its objects go. Zero is for ever.
	EvictAfter time.Duration
}

type controller struct {
	agent      record.Agent
	evictAfter time.Duration

	hub     *hub
	managed *kubeclient.Cluster
	events  *events.Recorder

	records     *informer.Cache[*record.Record]
	patchRecord *patcher.Patcher[*record.Record]
	kinds       *kinds.Catalog
	objects     *objectwatch.Watches[string]

	queue    *queue.Queue[string]
	memory   *memory
	contests *contest.Tracker[contested]
	turns    keymutex.KeyMutex
}

// contested is an object of a work or, with no ID, the work's record.
type contested struct {
	work string
	id   workv1.ResourceIdentifier
}

// Setup registers the controller with a service.
func Setup(ctx context.Context, svc *app.Service, options Options) error {
	if err := svc.Require(ctx, svc.Hub, kubeclient.ManifestWorks); err != nil {
		return err
	}
	if err := svc.Require(ctx, svc.Managed, kubeclient.AppliedManifestWorks); err != nil {
		return err
	}
	recordClient := svc.Managed.Work.WorkV1().AppliedManifestWorks()
	c := &controller{
		agent:      record.Agent{ID: cmp.Or(options.AgentID, "pennant-"+svc.ClusterName), HubHash: record.HubHash(svc.Hub.Config.Host)},
		evictAfter: options.EvictAfter,
		hub:        newHub(svc.Hub, svc.ClusterName),
		managed:    svc.Managed,
		events:     svc.Events(svc.Hub),
		kinds:      kinds.NewCatalog(svc.Managed.Kube.Discovery().RESTClient()),
		memory:     newMemory(),
		contests:   contest.New[contested](controllerName),
		turns:      keymutex.NewHashed(4096),
		records: informer.New(recordClient, informer.Options[*record.Record]{
			Indexes: map[string]func(*record.Record) []string{
				byWork: func(r *record.Record) []string { return []string{r.Spec.ManifestWorkName} },
			},
		}),
	}
	c.patchRecord = patcher.NewFixed(recordClient, c.records)
	c.objects = objectwatch.New(ctx, objectwatch.Options[string]{
		Dynamic: svc.Managed.Dynamic, Metadata: svc.Managed.Metadata, OnChange: c.objectChanged,
	})
	crds := informer.New(svc.Managed.Metadata.Resource(crdResource), informer.Options[*metav1.PartialObjectMetadata]{
		Name: "CustomResourceDefinition",
		Trim: func(crd *metav1.PartialObjectMetadata) { crd.Labels, crd.Annotations = nil, nil },
	})
	c.queue = app.Queue(svc, queue.Controller[string]{
		Name: controllerName, Reconcile: c.reconcile, Keys: c.keys, Release: c.forget, Timeout: reconcileTimeout, MaxBackoff: time.Minute,
	})

	c.hub.works.OnChange(c.workChanged)
	c.hub.works.OnHealth(c.hubHealthChanged)
	c.records.OnChange(c.recordChanged)
	crds.OnChange(c.crdChanged)
	svc.Watch(c.hub.works, c.records, crds)
	c.exportMetrics()
	return nil
}

func (c *controller) reconcile(ctx context.Context, name string) (queue.Result, error) {
	work, found := c.hub.work(name)
	switch {
	case !found:
		return c.withoutWork(ctx, name)
	case work.DeletionTimestamp != nil:
		return queue.Done, c.remove(ctx, work)
	default:
		return c.apply(ctx, work)
	}
}

// keys lists the works, and those that only a record of ours remembers.
func (c *controller) keys() []string {
	names := c.hub.works.Names()
	for _, r := range c.records.List() {
		if c.agent.Owns(r) {
			names = append(names, r.Spec.ManifestWorkName)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *controller) forget(work string) {
	c.objects.Release(work)
	c.memory.forget(work)
}

// takeTurn keeps the workers from overtaking each other at an object that many
// works share. That only saves conflicts: each write has its own precondition.
func (c *controller) takeTurn(id workv1.ResourceIdentifier) (done func()) {
	key := manifest.Describe(id)
	c.turns.LockKey(key)
	return func() { _ = c.turns.UnlockKey(key) } // A hashed mutex never fails.
}

func (c *controller) workChanged(change informer.Change[*workv1.ManifestWork]) {
	before, after := change.Old, change.New
	if change.Added() || change.Deleted() || before.Generation != after.Generation ||
		!before.DeletionTimestamp.Equal(after.DeletionTimestamp) || !slices.Equal(before.Finalizers, after.Finalizers) ||
		!maps.Equal(before.Labels, after.Labels) || report.Concerns(&before.Status, &after.Status) {
		c.queue.Add(change.Object().Name, change.Followed())
	}
}

// hubHealthChanged catches up on the status that went unwritten while the hub was away.
func (c *controller) hubHealthChanged(err error) {
	if err == nil {
		c.queue.AddAll(telemetry.Because("hub reached"))
	}
}

func (c *controller) recordChanged(change informer.Change[*record.Record]) {
	r := change.Object()
	if _, wanted := c.hub.work(r.Spec.ManifestWorkName); wanted || c.agent.Owns(r) {
		c.queue.Add(r.Spec.ManifestWorkName, change.Observed())
	}
}

func (c *controller) crdChanged(change informer.Change[*metav1.PartialObjectMetadata]) {
	_, group, _ := strings.Cut(change.Object().Name, ".")
	c.kinds.Forget(group)
	for _, work := range c.memory.retryGroup(group, time.Now()) {
		c.queue.Add(work, change.Observed())
	}
}
