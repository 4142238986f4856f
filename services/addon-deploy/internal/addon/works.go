package addon

import (
	"context"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/services/addon-deploy/internal/decide"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// changed says what of some [decide.Changes] was left undone.
type changed struct {
	refused []decide.Refusal
	// yieldUntil is set if a write was held back, as another writer keeps undoing it.
	yieldUntil time.Time
}

// note keeps a refusal by the hub, and returns any other error.
func (c *changed) note(slot works.Slot, err error) error {
	if err == nil || !hub.Refused(err) {
		return err
	}
	c.refused = append(c.refused, decide.Refusal{Slot: slot, Err: err})
	return nil
}

func (c *Controller) changeWorks(ctx context.Context, changes decide.Changes, addon *hub.AddOn, existing hub.WorkSet) (changed, error) {
	var result changed
	for _, work := range changes.StopRepairs {
		if err := c.stopRepairs(ctx, work); err != nil {
			return result, err
		}
	}
	for _, write := range changes.Writes {
		until, err := c.write(ctx, write, addon, existing)
		if err := result.note(write.Slot, err); err != nil {
			return result, err
		}
		result.yieldUntil = decide.Earlier(result.yieldUntil, until)
	}
	// Hooks go after the delivery is written, so that the cluster always has one or the other of a revision.
	for _, work := range changes.Clears {
		if err := result.note(work.Slot, c.hub.PatchWork.Delete(ctx, existing.Cached[work])); err != nil {
			return result, err
		}
	}
	if len(result.refused) > 0 || !result.yieldUntil.IsZero() {
		return result, nil
	}
	for _, work := range changes.Prunes {
		if err := result.note(work.Slot, c.hub.PatchWork.Delete(ctx, existing.Cached[work])); err != nil {
			return result, err
		}
	}
	return result, nil
}

// write creates or replaces a work, or says until when it yields to another writer.
func (c *Controller) write(ctx context.Context, write decide.Write, addon *hub.AddOn, existing hub.WorkSet) (yieldUntil time.Time, err error) {
	key := types.NamespacedName{Namespace: write.Work.Namespace, Name: write.Work.Name}
	if yield := c.rewrites.Check(key, write.Intent, time.Now()); yield.Active() {
		if yield.First {
			c.hub.Events.Warning(addon, "WorkContested", fmt.Sprintf("something else keeps changing work %s: backing off", key))
		}
		return yield.Until, nil
	}
	work := *write.Work
	work.Labels = maps.Clone(work.Labels)
	shard.Label(&work, addon.Namespace)
	if write.Existing == nil {
		err = c.create(ctx, &work, addon)
	} else {
		err = c.replace(ctx, existing.Cached[write.Existing], &work)
	}
	if err == nil && write.Intent != "" {
		c.rewrites.Wrote(key, write.Intent, time.Now())
	}
	return time.Time{}, err
}

func (c *Controller) create(ctx context.Context, work *workv1.ManifestWork, addon *hub.AddOn) error {
	if _, err := c.hub.PatchWork.Create(ctx, work); !apierrors.IsAlreadyExists(err) {
		return err
	}
	live, err := c.readWork(ctx, work)
	switch {
	case err != nil:
		return err
	case works.AddOnOf(live) == keyOf(addon):
		return hub.Behind("work " + work.Name)
	case metav1.IsControlledBy(live, addon):
		return c.replace(ctx, live, work) // Ours, but somebody took its label.
	}
	return fmt.Errorf("creating %s/%s: %w", work.Namespace, work.Name, hub.ErrNameTaken)
}

func (c *Controller) replace(ctx context.Context, current, built *workv1.ManifestWork) error {
	_, err := c.hub.PatchWork.Patch(ctx, current, func(work *workv1.ManifestWork) {
		work.ObjectMeta, work.Spec = works.MergeMeta(work.ObjectMeta, built.ObjectMeta), built.Spec
	})
	return err
}

// stopRepairs edits a work's rules, which the cache does not hold.
func (c *Controller) stopRepairs(ctx context.Context, work *works.Work) error {
	live, err := c.readWork(ctx, work)
	if err != nil {
		return err
	}
	_, err = c.hub.PatchWork.Patch(ctx, live, func(live *workv1.ManifestWork) { works.StopRepairs(live, work) })
	return err
}
