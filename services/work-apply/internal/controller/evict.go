package controller

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/work-apply/internal/applied"
)

// withoutWork sees to what we applied of a work that the hub does not have, or cannot be asked
// for. Unless eviction is on, its objects stay until someone deletes the applied work.
func (c *controller) withoutWork(ctx context.Context, name string) (queue.Result, error) {
	aw := c.agent.Pick(c.appliedWorks.ByIndex(byWork, name))
	if aw != nil && c.agent.Owns(aw) && aw.DeletionTimestamp != nil {
		out, err := c.dissolve(ctx, aw, nil)
		return queue.At(out.RecheckAt), err
	}
	if aw == nil || !c.agent.Owns(aw) {
		c.applier.Forget(name)
		return queue.Done, nil
	}
	if away := c.hub.works.Err() != nil; away {
		return queue.Done, c.repair(ctx, aw)
	}
	// An add-on that the hub has lost altogether stays whole. Beside a work that is in force,
	// or for a plain work, the copy could fight whatever has taken its objects over.
	var err error
	if c.applier.AddOnOfWork(name) != "" && c.family(name).lost() {
		err = c.repair(ctx, aw)
	} else {
		c.applier.Forget(name)
		err = c.shelve(ctx, aw)
	}
	if err != nil {
		return queue.Done, err
	}
	aw = cmp.Or(c.agent.Pick(c.appliedWorks.ByIndex(byWork, name)), aw) // A repair may have written it.
	// A hub at another address may be another hub, which knows nothing of this work.
	if c.evictAfter == 0 || aw.Spec.HubHash != c.agent.HubHash {
		_, err := c.patchApplied.Status(ctx, aw, func(aw *applied.Work) { aw.Status.EvictionStartTime = nil })
		return queue.Done, err
	}
	return c.evict(ctx, aw)
}

// evict asks the hub twice: to start the clock, and when the time is up.
func (c *controller) evict(ctx context.Context, aw *applied.Work) (queue.Result, error) {
	started := aw.Status.EvictionStartTime
	if started != nil && time.Since(started.Time) < c.evictAfter {
		return queue.At(started.Add(c.evictAfter)), nil
	}
	if work, err := c.hub.read(ctx, aw.Spec.ManifestWorkName); err != nil || work != nil {
		return queue.Done, err // If the work is there, the watch is about to say so.
	}
	if started == nil {
		slog.WarnContext(ctx, "the work is missing from the hub, so its objects will be evicted", "appliedWork", aw.Name, "after", c.evictAfter)
		_, err := c.patchApplied.Status(ctx, aw, func(aw *applied.Work) { aw.Status.EvictionStartTime = new(metav1.Now()) })
		return queue.After(c.evictAfter), err
	}
	slog.WarnContext(ctx, "evicting the objects of a missing work", "appliedWork", aw.Name)
	return queue.Done, c.patchApplied.Delete(ctx, aw)
}
