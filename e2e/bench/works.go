package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	workv1 "open-cluster-management.io/api/work/v1"
)

const (
	workCount = 500
	// changeGap keeps one status change clear of the next.
	changeGap = 40 * time.Millisecond
	idleTime  = 30 * time.Second

	allAvailable = "500 works applied and Available"
	writesEach   = "writes a work"
	statusMedian = "status change reaches the hub, median"
	statusP99    = "the same, p99"
	idleRequests = "idle requests a minute"
	agentMemory  = "agents' memory, resident"
)

// works is one cluster with many works, each a Deployment and a ConfigMap.
var works = workload{
	name: "works", pennant: measureWorks, stock: measureWorks, floor: measureWorksFloor,
	targets: []target{
		{figure: allAvailable, text: "within 2x the floor", met: atMost, bound: 2, relative: true, peer: byFloor},
		{figure: allAvailable, text: "0.6x stock", met: atMost, bound: 0.6, relative: true, peer: byStock},
		{figure: writesEach, text: "at most 5", met: atMost, bound: 5},
		{figure: statusMedian, text: "0.6x stock", met: atMost, bound: 0.6, relative: true, peer: byStock},
		{figure: statusMedian, text: "within 3x the floor", met: atMost, bound: 3, relative: true, peer: byFloor},
		{figure: statusP99, text: "under 100 ms", met: under, bound: 100},
		{figure: idleRequests, text: "0", met: atMost, bound: 0},
		{figure: agentMemory, text: "under 150 MB", met: under, bound: 150},
	},
}

// workLoad is the works of one run, and a watch on them.
type workLoad struct {
	*rig
	names []cache.ObjectName
	seen  *observer
}

// reporting is the state of an Available work whose Deployment has so many replicas.
func reporting(replicas int64) string { return fmt.Sprint("Available with replicas: ", replicas) }

func workState(work *workv1.ManifestWork) string {
	if !meta.IsStatusConditionTrue(work.Status.Conditions, workv1.WorkApplied) || !meta.IsStatusConditionTrue(work.Status.Conditions, workv1.WorkAvailable) {
		return ""
	}
	for _, manifest := range work.Status.ResourceStatus.Manifests {
		for _, feedback := range manifest.StatusFeedbacks.Values {
			if feedback.Name == "Replicas" && feedback.Value.Integer != nil {
				return reporting(*feedback.Value.Integer)
			}
		}
	}
	return reporting(0)
}

// newWorkLoad sees only the works whose names have its prefix.
func newWorkLoad(ctx context.Context, r *rig, prefix string) (*workLoad, error) {
	seen, err := observe(ctx, r.hub.Works.WorkV1().ManifestWorks(managedName), func(work *workv1.ManifestWork) string {
		if !strings.HasPrefix(work.Name, prefix) {
			return ""
		}
		return workState(work)
	})
	if err != nil {
		return nil, err
	}
	_, err = r.settle(ctx)
	return &workLoad{rig: r, names: numbered(prefix, r.sized(workCount)), seen: seen}, err
}

func measureWorks(ctx context.Context, r *rig) error {
	agents, err := r.startAgents(ctx)
	if err != nil {
		return err
	}
	w, err := newWorkLoad(ctx, r, "work")
	if err != nil {
		return err
	}
	if err := w.apply(ctx, "apply", allAvailable, func(*workv1.ManifestWork) error { return nil }); err != nil {
		return err
	}
	if err := w.idle(ctx); err != nil {
		return err
	}
	if r.ocm != nil {
		if err := w.measurePollingThenWatch(ctx); err != nil {
			return err
		}
	}
	if err := w.measureChanges(ctx, func(string, int64) error { return nil }); err != nil {
		return err
	}
	held, err := r.memoryOf(agents...)
	if err != nil {
		return err
	}
	r.record(agentMemory, megabytes(held.resident))
	r.record("the same, anonymous pages only", megabytes(held.anonymous))
	r.record("the same, sum of peaks", megabytes(held.peak))
	return nil
}

// apply creates the works. The floor does an agent's part in then.
func (w *workLoad) apply(ctx context.Context, phase, figure string, then func(*workv1.ManifestWork) error) error {
	took, made, err := w.timed(ctx, phase, func() (time.Time, error) {
		err := each(len(w.names), func(i int) error {
			work := newWork(managedName, w.names[i].Name, manifests(w.names[i].Name, "v1", "small"))
			if err := w.createWork(ctx, work); err != nil {
				return err
			}
			return then(work)
		})
		if err != nil {
			return time.Time{}, err
		}
		return w.seen.last(ctx, reporting(0), len(w.names))
	})
	if err == nil {
		w.record(figure, seconds(took))
		w.recordEach("requests a work", made.total(), len(w.names))
		w.recordEach(writesEach, made.writes(), len(w.names))
	}
	return err
}

func (w *workLoad) idle(ctx context.Context) error {
	window := time.Duration(float64(idleTime) * w.scale)
	if err := sleepUntil(ctx, time.Now().Add(window)); err != nil {
		return err
	}
	made, err := w.audit.take()
	if err == nil {
		w.logf("idle: requests: %s", largestFirst(made, "%d %s"))
		w.record(idleRequests, number(float64(made.total())/window.Minutes()))
	}
	return err
}

// measurePollingThenWatch times stock's default, and then opts in to its best.
func (w *workLoad) measurePollingThenWatch(ctx context.Context) error {
	delays, err := w.change(ctx, 1, func(string, int64) error { return nil })
	if err != nil {
		return err
	}
	w.record("status change without Watch, median", seconds(percentile(delays, 50)))
	patch := []byte(`[{"op":"add","path":"/spec/manifestConfigs/0/feedbackScrapeType","value":"Watch"}]`)
	err = each(len(w.names), func(i int) error {
		_, err := w.hub.Works.WorkV1().ManifestWorks(managedName).Patch(ctx, w.names[i].Name, types.JSONPatchType, patch, metav1.PatchOptions{})
		return err
	})
	if err != nil {
		return err
	}
	// Stock starts a work's watch when it next polls it, which this round waits for.
	if _, err := w.change(ctx, 2, func(string, int64) error { return nil }); err != nil {
		return err
	}
	_, err = w.settle(ctx)
	return err
}

func (w *workLoad) measureChanges(ctx context.Context, then func(name string, replicas int64) error) error {
	var delays []time.Duration
	_, _, err := w.timed(ctx, "status", func() (_ time.Time, err error) {
		delays, err = w.change(ctx, 3, then)
		return time.Now(), err
	})
	if err == nil {
		w.record(statusMedian, milliseconds(percentile(delays, 50)))
		w.record(statusP99, milliseconds(percentile(delays, 99)))
	}
	return err
}

// change sets the status of half of the Deployments, each once, and returns how
// long the hub took to show it.
func (w *workLoad) change(ctx context.Context, replicas int64, then func(name string, replicas int64) error) ([]time.Duration, error) {
	names := w.names[len(w.names)/2:]
	patch := fmt.Appendf(nil, `{"status":{"replicas":%d}}`, replicas)
	starts, err := spread(ctx, names, changeGap*time.Duration(len(names)), func(name string) error {
		_, err := w.managed.Kube.AppsV1().Deployments(addonNamespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		if err != nil {
			return err
		}
		return then(name, replicas)
	})
	if err != nil {
		return nil, err
	}
	return w.seen.delays(ctx, reporting(replicas), starts)
}
