// Package controller keeps the status of a cluster's works current. It watches
// the works on the hub and their objects on the managed cluster, has package
// report decide, and writes the result.
package controller

import (
	"context"
	"sync"
	"time"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/readiness/assess"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/work-status/internal/report"
)

const controllerName = "work-status"

// Options configures Setup.
type Options struct {
	Reporter report.Reporter
	// PollInterval is the time between reads of objects that cannot be watched.
	PollInterval time.Duration
	// ConfirmOverwrites reads an object again before contradicting another
	// writer, who may have read it later than our watch has got.
	ConfirmOverwrites bool
}

type controller struct {
	Options
	cluster string

	works    *informer.Cache[*workv1.ManifestWork]
	objects  *objectwatch.Watches[string]
	assessor *assess.Assessor[string]
	patcher  *patcher.Patcher[*workv1.ManifestWork]
	contest  *contest.Tracker[string]
	events   *events.Recorder

	mu       sync.Mutex
	memories map[string]*memory
}

// Setup registers the controller with the service.
func Setup(ctx context.Context, svc *app.Service, opts Options) error {
	if err := svc.Require(ctx, svc.Hub, kubeclient.ManifestWorks); err != nil {
		return err
	}
	client := svc.Hub.Work.WorkV1().ManifestWorks(svc.ClusterName)
	works := informer.New(client, informer.Options[*workv1.ManifestWork]{Trim: trim})
	svc.Watch(works)

	c := &controller{
		Options:  opts,
		cluster:  svc.ClusterName,
		works:    works,
		patcher:  patcher.NewFixed(client, works),
		contest:  contest.New[string](controllerName),
		events:   svc.Events(svc.Hub),
		memories: map[string]*memory{},
	}
	q := app.Queue(svc, queue.Controller[string]{Name: controllerName, Reconcile: c.reconcile, Keys: works.Names, Forget: c.forget})
	c.objects = objectwatch.New(ctx, objectwatch.Options[string]{
		Dynamic:      svc.Managed.Dynamic,
		Metadata:     svc.Managed.Metadata,
		PollInterval: opts.PollInterval,
		OnChange:     func(work string, ref objectwatch.Ref, state objectwatch.State) { q.Add(work, causeOf(ref, state)) },
	})
	var err error
	c.assessor, err = assess.New(ctx, assess.Options[string]{
		Cluster: svc.Managed, PollInterval: opts.PollInterval,
		OnChange: func(work string) {
			c.doubt(work)
			q.Add(work, telemetry.Because("a pod or Event changed"))
		},
	})
	if err != nil {
		return err
	}
	works.OnChange(func(change informer.Change[*workv1.ManifestWork]) { q.Add(change.Object().Name, change.Followed()) })
	works.OnHealth(func(err error) {
		// Writes that failed during an outage need not sit out their backoff.
		if err == nil {
			q.AddAll(telemetry.Because("hub reached"))
		}
	})
	return nil
}

// trim drops a work's manifests, of which only the number matters.
func trim(work *workv1.ManifestWork) {
	clear(work.Spec.Workload.Manifests)
	work.Spec.DeleteOption = nil
}
