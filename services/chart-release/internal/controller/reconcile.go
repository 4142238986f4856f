package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/parcel"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/chart-release/internal/plan"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

// release is one ChartRelease and the means to act on it.
type release struct {
	*controller
	*memory
	*chartRelease
	// cluster acts as the release's ServiceAccount, if it has one.
	cluster *helmrelease.Cluster
}

// standing is how far a course has got. The zero standing leaves that to the objects.
type standing struct {
	progress readiness.Progress
	cause    readiness.Cause
	// recheckAt, unless it is zero, is when time alone calls for another pass.
	recheckAt time.Time
	// gone says that there is nothing left to report on.
	gone bool
}

func underWay(reason, message string) standing {
	return standing{progress: readiness.UnderWay, cause: cause(reason, message)}
}

func failed(reason, message string) standing {
	return standing{progress: readiness.Failed, cause: cause(reason, message)}
}

func cause(reason, message string) readiness.Cause {
	return readiness.Cause{Reason: readiness.Reason(reason), Message: conditions.Shorten(message, readiness.MaxMessage)}
}

// by makes sure of another pass by a time, unless that is zero.
func (s standing) by(t time.Time) standing {
	if s.recheckAt.IsZero() || !t.IsZero() && t.Before(s.recheckAt) {
		s.recheckAt = t
	}
	return s
}

func (c *controller) reconcile(ctx context.Context, name string) (queue.Result, error) {
	object, ok := c.releases.Get("", name)
	if !ok {
		c.forget(name)
		return queue.Done, nil
	}
	if err := c.releases.Err(); err != nil {
		return queue.Done, err // It may have been detached or paused meanwhile.
	}
	telemetry.Resume(ctx, object)
	r, err := c.open(ctx, object)
	if parcel.Lost(err) {
		return queue.Done, errors.Join(err, c.report(ctx, object, readiness.Report{Health: readiness.Unknown}, failed(v1alpha1.ReasonApplyFailed, err.Error()), 0))
	} else if err != nil {
		return queue.Done, err
	}
	now, err := r.follow(ctx)
	switch {
	case parcel.Lost(err):
		slog.WarnContext(ctx, "a stored revision is lost, so the release continues from Helm's history", "error", err)
		r.state.Latest, r.state.Previous = state.Revision{}, state.Revision{}
		return queue.Done, err
	case errors.Is(err, shard.ErrNotOwner), apierrors.IsConflict(err), ctx.Err() != nil:
		c.memories.Delete(name)
		return queue.Done, err
	case now.gone && err == nil:
		c.forget(name)
		return queue.Done, nil
	case err == nil:
		r.trouble = setback{}
	case now.cause.Reason == v1alpha1.ReasonHookFailed:
		r.trouble = r.trouble.after(err, v1alpha1.ReasonHookFailed, object.Generation, time.Now())
		now.progress = r.trouble.progress
	case now.progress != readiness.Failed:
		r.trouble = r.trouble.after(err, v1alpha1.ReasonApplyFailed, object.Generation, time.Now())
		now.progress, now.cause = r.trouble.progress, r.trouble.cause
	}

	health, recheckAt := r.judge(ctx)
	if !errors.Is(err, state.ErrUnsaved) {
		err = errors.Join(err, r.save(ctx))
	}
	if errors.Is(err, state.ErrUnsaved) {
		c.memories.Delete(name)
	}
	latest, _ := c.releases.Get("", name)
	if latest != nil && latest.UID == object.UID && latest.Generation == object.Generation {
		err = errors.Join(err, c.report(ctx, latest, health, now, r.state.Latest.Number))
	}
	return queue.At(now.by(recheckAt).recheckAt), err
}

func (c *controller) open(ctx context.Context, object *chartRelease) (r release, err error) {
	r = release{controller: c, chartRelease: object}
	if r.cluster, err = helmrelease.Connect(c.managed.Config, c.managed.HTTP, object.Spec); err != nil {
		return r, err
	}
	if known, ok := c.memories.Load(object.Name); ok {
		r.memory = known.(*memory)
		return r, nil
	}
	r.memory = &memory{sharedCRDs: map[string]bool{}}
	secrets, listed := c.local.Kube.CoreV1().Secrets(c.namespace), c.local.Metadata.Resource(helmrelease.Secrets).Namespace(c.namespace)
	if r.store, r.state, err = state.Open(ctx, secrets, listed, object.Name); err == nil {
		c.memories.Store(object.Name, r.memory)
	}
	return r, err
}

func (r release) follow(ctx context.Context) (standing, error) {
	crdGoing, err := r.crdGoing(ctx)
	if err != nil {
		return standing{}, err
	}
	course := plan.Decide(r.chartRelease, crdGoing)
	switch course {
	case plan.Detach:
		return r.detach(ctx)
	case plan.Pause:
		return underWay(api.ReasonPaused, "the ChartRelease on the cluster has the annotation "+api.PausedAnnotation), nil
	}
	if r.DeletionTimestamp == nil {
		if _, err := r.patch.AddFinalizer(ctx, r.chartRelease, finalizer); err != nil {
			return standing{}, err
		}
	}
	if err := r.resume(ctx); err != nil {
		return standing{}, err
	}
	switch course {
	case plan.HandToHub:
		return r.handToHub(ctx)
	case plan.Abandon:
		return r.abandon(ctx)
	case plan.Uninstall:
		return r.uninstall(ctx)
	}
	return r.run(ctx)
}

// crdGoing asks the server, as a watch may tell of a release's deletion before the CRD's.
func (r release) crdGoing(ctx context.Context) (bool, error) {
	if r.DeletionTimestamp == nil {
		return false, nil
	}
	crds := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	crd, err := r.managed.Metadata.Resource(crds).Get(ctx, v1alpha1.ChartReleases.GroupResource().String(), metav1.GetOptions{})
	if err != nil {
		return false, fmt.Errorf("reading the CRD of ChartRelease: %w", err)
	}
	return crd.DeletionTimestamp != nil, nil
}

func (r release) save(ctx context.Context) error { return r.store.Save(ctx, r.state) }

// report writes the status: the objects' health, and the course's progress or else theirs.
func (c *controller) report(ctx context.Context, object *chartRelease, report readiness.Report, now standing, revision int) error {
	if now.progress != "" {
		report.Progress, report.ProgressCause = now.progress, now.cause
	}
	report.Generation = object.Generation
	telemetry.Awaits(ctx, report.Awaited())
	_, err := c.patch.Status(ctx, object, func(object *chartRelease) {
		object.Status.ObservedGeneration, object.Status.Revision = object.Generation, int64(revision)
		report.Write(&object.Status.Conditions, readiness.OnObject, time.Now())
	})
	return err
}
