package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/services/chart-release/internal/plan"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

const (
	// A delete hook that fails runs again by itself, as its add-on is gone from the hub.
	firstDeleteRetry, maxDeleteRetry = 5 * time.Second, 5 * time.Minute
	// skipPoll is how often delete hooks that have yet to end look for a wish to skip them.
	skipPoll = 5 * time.Second
)

// uninstall is "helm uninstall". Nothing is repaired meanwhile.
func (r release) uninstall(ctx context.Context) (standing, error) {
	removal := &r.state.Removal
	for removal.Stage != state.Deployed && (r.state.Latest.Exists() || len(r.state.Inventory) > 0) {
		var now standing
		var err error
		var next state.Stage
		switch removal.Stage {
		case state.PreHooks:
			next = state.Applying
			now, err = r.runDeleteHooks(ctx, helmrelease.PreDelete)
		case state.Applying:
			next = state.PostHooks
			now, err = r.removeObjects(ctx, false)
		case state.PostHooks:
			next = state.Deployed
			now, err = r.runDeleteHooks(ctx, helmrelease.PostDelete)
		default:
			next = state.PreHooks
			now, err = r.awaitHook(ctx)
		}
		if err != nil || now.progress != "" {
			return now, err
		}
		*removal = state.Removal{Stage: next}
		if err := r.save(ctx); err != nil {
			return standing{}, err
		}
	}
	return r.finish(ctx, true)
}

// awaitHook lets a hook of the latest revision finish before the release is uninstalled.
func (r release) awaitHook(ctx context.Context) (standing, error) {
	busy, err := r.hookAtWork(ctx)
	if err == nil && busy && !r.skipsDeleteHooks(ctx) {
		return underWay(v1alpha1.ReasonUninstalling, "a hook of the latest revision is still running").by(time.Now().Add(skipPoll)), nil
	} else if err == nil {
		_, err = r.dropStuckHook(ctx)
	}
	return standing{}, err
}

func (r release) runDeleteHooks(ctx context.Context, event helmrelease.Event) (standing, error) {
	running, progress := r.state.Running(), &r.state.Removal.Hooks
	if !running.Exists() || r.skipsDeleteHooks(ctx) {
		return standing{}, nil
	}
	if progress.Tidied && time.Since(progress.Since) >= min(firstDeleteRetry<<min(progress.Attempt, 8), maxDeleteRetry) {
		*progress = progress.Again()
	}
	now, err := r.runHooks(ctx, running, event, progress)
	if now.cause.Reason == v1alpha1.ReasonHookFailed {
		now.cause = cause(v1alpha1.ReasonHookFailed, now.cause.Message+". It is tried again. To do without it, annotate the work "+r.workName()+
			" with "+api.SkipPreDeleteAnnotation+"=true")
	}
	return now.by(time.Now().Add(skipPoll)), err
}

// skipsDeleteHooks also asks the hub, where only the work is left to annotate. A hub that
// does not answer has no such wish.
func (r release) skipsDeleteHooks(ctx context.Context) (skips bool) {
	if r.Spec.SkipDeleteHooks || r.Annotations[api.SkipPreDeleteAnnotation] == "true" {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, skipPoll)
	defer cancel()
	work, err := r.hub.Work.WorkV1().ManifestWorks(r.clusterName).Get(ctx, r.workName(), metav1.GetOptions{})
	return err == nil && work.Annotations[api.SkipPreDeleteAnnotation] == "true"
}

// workName reads the work's name out of the applied work's, which starts with the hub's hash.
func (r release) workName() (name string) {
	if i := slices.IndexFunc(r.OwnerReferences, plan.IsWork); i >= 0 {
		_, name, _ = strings.Cut(r.OwnerReferences[i].Name, "-")
	}
	return cmp.Or(name, "addon-"+r.Name+"-deploy-0")
}

// removeObjects deletes the release's objects, or with keep only takes its marks off them.
func (r release) removeObjects(ctx context.Context, keep bool) (standing, error) {
	r.applied = applied{}
	set := r.set(r.state.Latest)
	if keep {
		set.Keep = func(manifest.ID) bool { return true }
	}
	removal, err := r.applier.Remove(ctx, set)
	if !removal.Done || err != nil {
		return underWay(v1alpha1.ReasonUninstalling, cmp.Or(strings.Join(removal.Notes, "; "), "its objects are being removed")).by(removal.RecheckAt), err
	}
	r.state.Inventory = nil
	return standing{}, nil
}

// abandon ends a release whose objects are the works', or are about to be.
func (r release) abandon(ctx context.Context) (standing, error) {
	if now, err := r.removeObjects(ctx, true); err != nil || now.progress != "" {
		return now, err
	}
	return r.finish(ctx, true)
}

// detach leaves a plain Helm release. The ChartRelease stays for as long as a work may
// still have it, which would only create it again.
func (r release) detach(ctx context.Context) (standing, error) {
	if !slices.Contains(r.Finalizers, finalizer) && r.Annotations[api.LeftByAnnotation] == "" {
		return standing{gone: true}, nil
	}
	if now, err := r.removeObjects(ctx, true); err != nil || now.progress != "" {
		return now, err
	}
	if _, err := r.patch.Status(ctx, r.chartRelease, func(object *chartRelease) { object.Status = v1alpha1.ChartReleaseStatus{} }); err != nil {
		return standing{}, err
	}
	now, err := r.finish(ctx, false)
	if left, ok := r.releases.Get("", r.Name); err == nil && ok && !plan.Delivered(left) && left.Annotations[api.LeftByAnnotation] != "" {
		err = r.patch.Delete(ctx, left)
	}
	return now, err
}

// finish deletes what is stored of the release, and lets its ChartRelease go.
func (r release) finish(ctx context.Context, withHistory bool) (standing, error) {
	if withHistory && r.state.Latest.Exists() {
		if err := r.clearHistory(ctx, append(r.state.Retired, r.state.Latest.Release)...); err != nil {
			return standing{}, err
		}
	}
	if err := r.store.Clear(ctx); err != nil {
		return standing{}, err
	}
	r.state = state.State{}
	object, ok := r.releases.Get("", r.Name)
	if !ok {
		return standing{gone: true}, nil
	}
	_, err := r.patch.RemoveFinalizers(ctx, object, finalizer)
	return standing{gone: true}, err
}

func (r release) clearHistory(ctx context.Context, names ...types.NamespacedName) (err error) {
	for _, name := range names {
		err = errors.Join(err, r.cluster.History(name).Clear(ctx))
	}
	return err
}
