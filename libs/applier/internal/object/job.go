package object

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier/internal/merge"
	"pennant.dev/pennant/libs/applier/inventory"
)

// runFinalizer, with the Job's version after it, holds a new Job until its run
// is on the inventory. Without it, a Job that went while we were down after a
// crash could not be told from one that was never created.
const runFinalizer = api.Group + "/run-"

// ErrAwaitingJob says that a changed Job waits for the one before it.
var ErrAwaitingJob = errors.New("the Job has changed, and is replaced once the one before it has finished. To end that one now, delete it")

// Rerun says when a Job that has run and is gone is created again.
type Rerun int

// The choices are those of package applier.
const (
	RerunNever Rerun = iota
	RerunUnfinished
	RerunAlways
)

func (r Request) isJob() bool    { return r.Entry.Group == "batch" && r.Entry.Resource == "jobs" }
func (r Request) runsOnce() bool { return r.isJob() && r.Rerun != RerunAlways }

// isHook reports whether the hub goes by how the object ends. Somebody else's
// run of it must never pass for ours.
func (r Request) isHook() bool {
	return r.Owner.AppliedWork != nil && r.Rerun == RerunAlways && (r.isJob() || r.Entry.Group == "" && r.Entry.Resource == "pods")
}

// clearForHook deletes somebody else's run of a hook, as Helm does before it runs
// one. Its error says why ours is not there yet.
func (r Request) clearForHook(ctx context.Context, live *unstructured.Unstructured) error {
	switch {
	case Paused(live):
		return ErrPaused
	case r.isJob() && !finishedOrIdle(live):
		return ErrAwaitingJob
	}
	return cmp.Or(remove(ctx, r.objects(), live, metav1.DeletePropagationBackground), errTerminating)
}

// hasRun reports whether this version of a Job has had its run.
func (r Request) hasRun() bool {
	switch run := r.Entry.Run; {
	case !r.runsOnce(), r.Rerun == RerunUnfinished && run.End == inventory.Interrupted:
		return false
	case run.Version == "":
		return r.Settled && r.Entry.UID != "" // Other agents list no runs.
	default:
		return run.Version == merge.Hash(r.Manifest)
	}
}

// run returns the run of a Job that agrees with the manifest.
func (r Request) run(job *unstructured.Unstructured) inventory.Run {
	return inventory.Run{Version: merge.Hash(r.Manifest), End: EndOf(job)}
}

// ending returns the request as it is once a Job is seen to be terminating.
func (r Request) ending(job *unstructured.Unstructured) Request {
	if r.runsOnce() {
		r.Entry.Run.End = LastEndOf(job)
	}
	return r
}

func (r Request) gone(terminating *unstructured.Unstructured) Result {
	result := Result{Live: terminating, Entry: r.Entry, Gone: true}
	result.Entry.Run.Version = merge.Hash(r.Manifest)
	return result
}

func (r Request) announceRun(job *unstructured.Unstructured) {
	if r.runsOnce() {
		job.SetFinalizers(append(job.GetFinalizers(), runFinalizer+merge.Hash(r.Manifest)))
	}
}

// pendingRun returns the version of a Job whose run may not be on the inventory yet.
func pendingRun(job *unstructured.Unstructured) string {
	for _, finalizer := range job.GetFinalizers() {
		if version, found := strings.CutPrefix(finalizer, runFinalizer); found {
			return version
		}
	}
	return ""
}

// confirmRun first has a new Job's run listed, and then lets go of the Job.
func (r Request) confirmRun(ctx context.Context, job *unstructured.Unstructured) (Result, error) {
	result := Result{Live: job, Entry: r.Entry, Again: true}
	if version := pendingRun(job); r.Entry.UID != job.GetUID() || r.Entry.Run.Version != version {
		result.Entry.UID, result.Entry.Run = job.GetUID(), inventory.Run{Version: version, End: EndOf(job)}
		return result, nil
	}
	job, err := endPendingRun(ctx, r.objects(), job)
	if err != nil {
		return Result{Entry: r.Entry}, err
	}
	return r.act(ctx, job)
}

func endPendingRun(ctx context.Context, client dynamic.ResourceInterface, job *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	others := slices.DeleteFunc(job.GetFinalizers(), func(finalizer string) bool { return strings.HasPrefix(finalizer, runFinalizer) })
	patched, err := patchMetadata(ctx, client, job, map[string]any{"finalizers": others})
	if err == nil {
		patched.SetFinalizers(others) // An object that this has deleted comes back as it was.
	}
	return patched, err
}

// EndOf returns how a Job has ended, by its status.
func EndOf(job *unstructured.Unstructured) inventory.End {
	value, _, _ := unstructured.NestedFieldNoCopy(job.Object, "status", "conditions")
	conditions, _ := value.([]any)
	for _, condition := range conditions {
		switch c, _ := condition.(map[string]any); {
		case job.GetKind() != "Job" || c["status"] != "True":
		case c["type"] == "Complete":
			return inventory.Succeeded
		case c["type"] == "Failed":
			return inventory.Failed
		}
	}
	return ""
}

// LastEndOf is EndOf for a Job that is being deleted, and so ends in any case.
func LastEndOf(job *unstructured.Unstructured) inventory.End {
	if end := EndOf(job); end != "" {
		return end
	}
	return inventory.Interrupted
}

func finishedOrIdle(job *unstructured.Unstructured) bool {
	suspended, _, _ := unstructured.NestedBool(job.Object, "spec", "suspend")
	return suspended || EndOf(job) != ""
}

// isRunningJob is also true between two pods, as during the back-off before a retry.
func isRunningJob(object *unstructured.Unstructured) bool {
	uncounted, _, _ := unstructured.NestedMap(object.Object, "status", "uncountedTerminatedPods")
	begun := len(uncounted) > 0 || slices.ContainsFunc([]string{"active", "terminating", "failed", "succeeded"}, func(field string) bool {
		pods, _, _ := unstructured.NestedInt64(object.Object, "status", field)
		return pods > 0
	})
	return object.GetAPIVersion() == "batch/v1" && object.GetKind() == "Job" && begun && !finishedOrIdle(object)
}
