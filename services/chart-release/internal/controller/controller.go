// Package controller runs a cluster's ChartReleases. One pass over a release reads top to
// bottom in reconcile.go: it chooses a course by package plan, follows it as far as it
// can without waiting, and reports.
package controller

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/readiness/assess"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

const (
	finalizer = api.Group + "/chart-release"
	// passTimeout leaves a rendering time to wait its turn on a busy machine.
	passTimeout = 5 * time.Minute
)

var (
	renders = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "pennant_release_renders_total", Help: "Times that a release's chart was rendered.",
	}, []string{"addon", "result"})
	hookFailures = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "pennant_release_hook_failures_total", Help: "Hooks that have failed.",
	}, []string{"addon", "event"})
	repairs = promauto.NewCounter(prometheus.CounterOpts{
		Name: "pennant_release_repairs_total", Help: "Objects of releases put back after someone else changed or deleted them.",
	})
)

type chartRelease = v1alpha1.ChartRelease

type controller struct {
	hub, managed, local    *kubeclient.Cluster
	namespace, clusterName string

	releases *informer.Cache[*chartRelease]
	patch    *patcher.Patcher[*chartRelease]
	queue    *queue.Queue[string]
	applier  *applier.Applier
	// watches and assessor know each release as several owners: see [owners].
	watches  *objectwatch.Watches[string]
	assessor *assess.Assessor[string]

	memories sync.Map // From a release's name to its *memory.
}

// The suffixes of a release's name that own the watch of its running hook, and of its
// record in Helm's history.
const hookOwner, recordOwner = "/hook", "/record"

var owners = []string{"", hookOwner, recordOwner}

// memory is what a replica holds of a release between passes. It has no manifests.
type memory struct {
	// disturbed is set from any goroutine, when the applier wants another look.
	disturbed atomic.Bool

	store *state.Store
	state state.State

	applied applied
	// sharedCRDs are those of crds/ that are somebody else's.
	sharedCRDs map[string]bool
	// setback keeps a revision from being made, and trouble is any other error of the last pass.
	setback, trouble setback
}

// Setup builds the controller.
func Setup(ctx context.Context, svc *app.Service) error {
	client, err := kubeclient.Typed(svc.Managed, v1alpha1.ChartReleases, v1alpha1.AddToScheme, &chartRelease{}, &v1alpha1.ChartReleaseList{})
	if err != nil {
		return err
	}
	c := &controller{
		hub: svc.Hub, managed: svc.Managed, local: svc.Local, namespace: svc.Namespace, clusterName: svc.ClusterName,
		releases: informer.New(client, informer.Options[*chartRelease]{LabelSelector: v1alpha1.ReleaseClusterLabel + "=" + svc.ClusterName}),
	}
	c.patch = patcher.NewFixed(client, c.releases)
	c.queue = app.Queue(svc, queue.Controller[string]{Name: "release", Reconcile: c.reconcile, Keys: c.releases.Names, Forget: c.forget, Timeout: passTimeout})
	c.applier = applier.New(ctx, applier.Options{Name: "release", Cluster: svc.Managed, ClusterName: svc.ClusterName, Repairs: repairs, OnChange: c.disturb})
	c.watches = objectwatch.New(ctx, objectwatch.Options[string]{
		Dynamic: svc.Managed.Dynamic, Metadata: svc.Managed.Metadata,
		OnChange: func(owner string, ref objectwatch.Ref, _ objectwatch.State) { c.wake(owner, ref.Observed()) },
	})
	c.assessor, err = assess.New(ctx, assess.Options[string]{
		Cluster: svc.Managed, OnChange: func(owner string) { c.wake(owner, telemetry.Because("a pod or an Event changed")) },
	})
	if err != nil {
		return err
	}
	svc.Watch(c.releases, c.applier.CRDs())
	c.releases.OnChange(func(change informer.Change[*chartRelease]) { c.queue.Add(change.Object().Name, change.Followed()) })
	return svc.Require(ctx, svc.Managed, v1alpha1.ChartReleases)
}

func (c *controller) wake(owner string, cause telemetry.Cause) {
	name, _, _ := strings.Cut(owner, "/")
	c.queue.Add(name, cause)
}

func (c *controller) disturb(name string, cause telemetry.Cause) {
	if known, ok := c.memories.Load(name); ok {
		known.(*memory).disturbed.Store(true)
	}
	c.queue.Add(name, cause)
}

func (c *controller) forget(name string) {
	c.memories.Delete(name)
	c.applier.Forget(name)
	for _, suffix := range owners {
		c.unwatch(name + suffix)
	}
}

func (c *controller) unwatch(owner string) {
	c.watches.Forget(owner)
	c.assessor.Forget(owner)
}
