package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/work-apply/internal/applied"
	"pennant.dev/pennant/services/work-apply/internal/report"
)

// hookPoll is how often a deleted work looks again at what it waits for.
const hookPoll = 2 * time.Second

// remove lets go of a deleted work's objects, then its applied work, then the work.
func (c *controller) remove(ctx context.Context, work *workv1.ManifestWork) (_ queue.Result, err error) {
	if !slices.Contains(work.Finalizers, workv1.ManifestWorkFinalizer) {
		c.applier.Forget(work.Name)
		return queue.Done, nil
	}
	shelve := func() error { return c.shelve(ctx, c.agent.Pick(c.appliedWorks.ByIndex(byWork, work.Name))) }
	if closing, err := c.hub.closing(ctx); err != nil {
		return queue.Done, err
	} else if closing {
		slog.WarnContext(ctx, "the cluster's namespace on the hub is being deleted, so the work's objects stay")
		if err := shelve(); err != nil {
			return queue.Done, err
		}
		return queue.Done, c.hub.letGo(ctx, work)
	}
	if waits, err := c.hub.awaitsHooks(ctx, work); err != nil {
		return queue.Done, err
	} else if waits {
		_, err := c.hub.report(ctx, work, report.AwaitingHooks)
		return queue.After(hookPoll), errors.Join(err, shelve()) // A repair could put back what a hook removes.
	}
	if c.awaitsDelivery(work) {
		return queue.After(hookPoll), nil
	}
	if !conditions.IsTrue(work.Status.Conditions, workv1.WorkDeleting) {
		if work, err = c.hub.report(ctx, work, func(work *workv1.ManifestWork) { report.Deleting(work, nil) }); err != nil {
			return queue.Done, err
		}
	}
	if until, err := c.awaitsLaterWorks(ctx, work); err != nil || !until.IsZero() {
		return queue.At(until), err
	}
	if err := c.hub.confirm(ctx, work); err != nil {
		return queue.Done, err
	}
	if err := errors.Join(c.noteOwed(ctx, work), c.noteFinishedHooks(ctx, work)); err != nil {
		return queue.Done, err
	}
	out, err := c.removeAppliedWorks(ctx, work)
	switch {
	case err == nil && out.Done:
		return queue.Done, c.hub.letGo(ctx, work)
	case err == nil, len(out.Notes) > 0:
	case apierrors.IsConflict(err):
		return queue.Done, err
	default: // The applied work failed, and not an object.
		out.Notes = []string{err.Error()}
	}
	_, reportErr := c.hub.report(ctx, work, func(work *workv1.ManifestWork) { report.Deleting(work, out.Notes) })
	return queue.At(out.RecheckAt), errors.Join(err, reportErr)
}

func (c *controller) removeAppliedWorks(ctx context.Context, work *workv1.ManifestWork) (applier.Removal, error) {
	appliedWorks, err := c.appliedWorksToRemove(ctx, work)
	if err != nil {
		return applier.Removal{}, err
	}
	for _, aw := range appliedWorks {
		if aw, err = c.terminate(ctx, aw); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return applier.Removal{}, err
		}
		if out, err := c.dissolve(ctx, aw, work); err != nil || !out.Done {
			return out, err
		}
	}
	return applier.Removal{Done: true}, nil
}

// appliedWorksToRemove never trusts the cache that there are none. It leaves out the
// one for a later work of this name: a backup can bring back a deleted work.
func (c *controller) appliedWorksToRemove(ctx context.Context, work *workv1.ManifestWork) ([]*applied.Work, error) {
	if err := c.appliedWorks.Err(); err != nil {
		return nil, err
	}
	appliedWorks := c.appliedWorks.ByIndex(byWork, work.Name)
	if c.agent.Pick(appliedWorks) == nil {
		live, err := c.readAppliedWork(ctx, c.agent.Name(work.Name))
		if apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		appliedWorks = []*applied.Work{live}
	}
	picked := c.agent.Pick(appliedWorks)
	return slices.DeleteFunc(appliedWorks, func(aw *applied.Work) bool {
		return aw != picked && !c.agent.Owns(aw) || applied.FollowsAnother(aw, work)
	}), nil
}

func (c *controller) readAppliedWork(ctx context.Context, name string) (*applied.Work, error) {
	aw, err := c.managed.Work.WorkV1().AppliedManifestWorks().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading AppliedManifestWork %s: %w", name, err)
	}
	return aw, nil
}

// terminate deletes an applied work behind its finalizer, and returns it as it then is.
func (c *controller) terminate(ctx context.Context, aw *applied.Work) (_ *applied.Work, err error) {
	if aw.DeletionTimestamp != nil {
		return aw, nil
	}
	if aw, err = c.patchApplied.AddFinalizer(ctx, aw, workv1.AppliedManifestWorkFinalizer); err != nil {
		return nil, err
	}
	if err := c.patchApplied.Delete(ctx, aw); err != nil {
		return nil, err
	}
	return c.readAppliedWork(ctx, aw.Name)
}

// dissolve lets go of all objects of a terminating applied work, and then the applied work.
// The work is nil if the hub does not have it.
func (c *controller) dissolve(ctx context.Context, aw *applied.Work, work *workv1.ManifestWork) (applier.Removal, error) {
	if !slices.Contains(aw.Finalizers, workv1.AppliedManifestWorkFinalizer) {
		return applier.Removal{Done: true}, nil
	}
	out, err := c.applier.Remove(ctx, c.setOf(work, aw))
	if err != nil || !out.Done {
		return out, err
	}
	_, err = c.patchApplied.RemoveFinalizers(ctx, aw, workv1.AppliedManifestWorkFinalizer)
	return out, err
}
