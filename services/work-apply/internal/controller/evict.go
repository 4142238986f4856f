package controller

import (
	"context"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/work-apply/internal/record"
)

// withoutWork sees to our record of a work that the hub does not have. Unless
// eviction is on, its objects stay until someone deletes the record.
func (c *controller) withoutWork(ctx context.Context, name string) (queue.Result, error) {
	r := c.agent.Pick(c.records.ByIndex(byWork, name))
	if r != nil && c.agent.Owns(r) && r.DeletionTimestamp != nil {
		_, err := c.dissolve(ctx, r, nil)
		return queue.Done, err
	}
	c.forget(name)
	if r == nil || !c.agent.Owns(r) {
		return queue.Done, nil
	}
	// A hub at another address may be another hub, which knows nothing of this work.
	if c.evictAfter == 0 || r.Spec.HubHash != c.agent.HubHash {
		_, err := c.patchRecord.Status(ctx, r, func(r *record.Record) { r.Status.EvictionStartTime = nil })
		return queue.Done, err
	}
	return c.evict(ctx, r)
}

// evict asks the hub twice: to start the clock, and when the time is up.
func (c *controller) evict(ctx context.Context, r *record.Record) (queue.Result, error) {
	started := r.Status.EvictionStartTime
	if started != nil && time.Since(started.Time) < c.evictAfter {
		return queue.At(started.Add(c.evictAfter)), nil
	}
	if work, err := c.hub.read(ctx, r.Spec.ManifestWorkName); err != nil || work != nil {
		return queue.Done, err // If the work is there, the watch is about to say so.
	}
	if started == nil {
		slog.WarnContext(ctx, "the work is missing from the hub, so its objects will be evicted", "record", r.Name, "after", c.evictAfter)
		_, err := c.patchRecord.Status(ctx, r, func(r *record.Record) { r.Status.EvictionStartTime = new(metav1.Now()) })
		return queue.After(c.evictAfter), err
	}
	slog.WarnContext(ctx, "evicting the objects of a missing work", "record", r.Name)
	return queue.Done, c.patchRecord.Delete(ctx, r)
}
