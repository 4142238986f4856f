package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
)

// drainTimeout is how long the reconciles in flight get to finish at shutdown.
const drainTimeout = 3 * time.Second

// Run reconciles keys until ctx ends, and returns when those in flight are done.
// Keys that still wait are left to the next owner.
func (q *Queue[K]) Run(ctx context.Context, workers int) {
	defer q.exportMetrics()()
	inFlight, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()

	workers = max(workers, q.controller.MinWorkers)
	q.lanes.staff(workers)
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for {
				key, closed := q.keys.Get()
				if closed || ctx.Err() != nil {
					return
				}
				q.process(inFlight, key)
				q.lanes.done(key)
				q.keys.Done(key)
			}
		})
	}
	<-ctx.Done()
	q.keys.ShutDown()
	defer time.AfterFunc(drainTimeout, abort).Stop()
	running.Wait()
}

func (q *Queue[K]) process(ctx context.Context, key K) {
	causes, began := q.begin(key), q.shard.View()
	if !q.ownsIn(began, key) {
		q.forgive(key)
		if q.controller.Forget != nil {
			q.controller.Forget(key)
		}
		return
	}
	if len(causes) == 0 {
		causes = []telemetry.Cause{telemetry.Because("timer")}
	}

	// A key that was lost and regained meanwhile may have been decided on an empty cache.
	owns := func() bool { return q.Owns(key) && q.shard.View().CachedSince(began, q.controller.ShardKey(key)) }
	ctx, cancel := context.WithTimeout(shard.Guard(ctx, owns), q.controller.Timeout)
	defer cancel()
	ctx, trace := telemetry.StartReconcile(ctx, q.controller.Name, fmt.Sprint(key), causes)
	result, err := q.reconcile(ctx, key)
	trace.End(err)

	outcome := outcomeOf(err)
	reconciles.WithLabelValues(q.controller.Name, outcome).Inc()
	if !result.at.IsZero() {
		q.keys.AddAfter(key, time.Until(result.at))
	}
	if err == nil {
		if !result.unfinished {
			q.forgive(key)
		}
		return
	}
	level := slog.LevelError
	if outcome == outcomeStale && q.keys.NumRequeues(key) < staleAttempts {
		level = slog.LevelDebug
	}
	slog.Log(ctx, level, "reconcile failed, retrying", "error", err)
	q.restoreCauses(key, trace.Retry(causes))
	q.keys.AddRateLimited(key)
}

var errPanic = errors.New("panic")

func (q *Queue[K]) reconcile(ctx context.Context, key K) (_ Result, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v\n%s", errPanic, value, debug.Stack())
		}
	}()
	return q.controller.Reconcile(ctx, key)
}

const (
	outcomeSuccess = "success"
	outcomeStale   = "stale"
	outcomeError   = "error"
	outcomePanic   = "panic"

	// staleAttempts is how many stale attempts in a row pass as routine.
	staleAttempts = 8
)

// outcomeOf tells faults from the routine case: the world moved on while the
// reconcile ran, and the watch is about to say so.
func outcomeOf(err error) string {
	switch {
	case err == nil:
		return outcomeSuccess
	case errors.Is(err, errPanic):
		return outcomePanic
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err), errors.Is(err, shard.ErrNotOwner):
		return outcomeStale
	}
	return outcomeError
}
