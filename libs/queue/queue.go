// Package queue runs a controller: workers take keys from a client-go workqueue
// and reconcile them, one worker to a key at a time. It retries with backoff,
// keeps timers, bounds each reconcile, survives panics, leaves alone the keys of
// other replicas, and carries each key's causes to its trace.
package queue

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
)

// maxCauses bounds what a waiting key remembers. The oldest are kept.
const maxCauses = 8

// Result says when to reconcile a key again, if no event does so first.
type Result struct {
	at         time.Time
	unfinished bool
}

// Done waits for the next event.
var Done Result

// At reconciles again at t. The zero time is Done.
func At(t time.Time) Result { return Result{at: t} }

// After reconciles again after d.
func After(d time.Duration) Result { return At(time.Now().Add(d)) }

// Unfinished marks a reconcile that handed its work on, and waits for an event to
// go on with it. That is no success, so the backoff of earlier errors stays.
func (r Result) Unfinished() Result {
	r.unfinished = true
	return r
}

// Controller describes what a Queue runs.
type Controller[K comparable] struct {
	// Name labels the controller's metrics, logs and spans.
	Name string
	// Reconcile brings one key to its desired state. An error is retried with
	// backoff, and the result is honoured too. It may be called needlessly.
	Reconcile func(context.Context, K) (Result, error)
	// Keys lists every key that may need work, from the caches. Those that this
	// replica gains are enqueued.
	Keys func() []K

	// ShardKey groups keys that one replica must own together. The default is the
	// key as printed.
	ShardKey func(K) string
	// Assigned, if set, says in the place of ShardKey whether a key falls to this replica.
	Assigned func(shard.View, K) bool
	// Forget, if set, frees what is kept for a key that this replica does not
	// own. It runs in place of Reconcile, also for keys that were never owned.
	Forget func(K)
	// Release is the former name of Forget.
	//
	// Deprecated: Use Forget.
	Release func(K)
	// CarryOn keeps keys with their last owner while its Lease cannot be renewed.
	// It is for a controller that has to report that very outage.
	CarryOn bool
	// Lane, if set, groups keys that may be slow together. Lanes take turns, and
	// each leaves workers free for the others.
	Lane func(K) string
	// MinWorkers is the least number of workers, however few the service has.
	MinWorkers int
	// Timeout bounds one reconcile. The default is a minute.
	Timeout time.Duration
	// MaxBackoff bounds the wait after repeated errors. The default is 30 seconds.
	MaxBackoff time.Duration
}

// Shard tells a Queue which keys are this replica's.
type Shard interface {
	View() shard.View
	OnChange(func(before, after shard.View))
}

// Queue holds the keys that wait for one controller.
type Queue[K comparable] struct {
	controller Controller[K]
	shard      Shard
	keys       workqueue.TypedRateLimitingInterface[K]
	// One of these orders the keys, and the other is nil.
	line  *line[K]
	lanes *lanes[K]

	mu     sync.Mutex
	causes map[K][]telemetry.Cause // Kept beside the keys, so that keys still merge.
	// trying has, for each key, when the first reconcile since its last success began.
	trying map[K]time.Time
}

// New returns a queue that collects keys until it is run. Services call app.Queue.
func New[K comparable](controller Controller[K], group Shard) *Queue[K] {
	controller.Timeout = cmp.Or(controller.Timeout, time.Minute)
	controller.MaxBackoff = cmp.Or(controller.MaxBackoff, 30*time.Second)
	if controller.Forget == nil {
		controller.Forget = controller.Release
	}
	if controller.ShardKey == nil {
		controller.ShardKey = func(key K) string { return fmt.Sprint(key) }
	}
	if controller.Assigned == nil {
		controller.Assigned = func(view shard.View, key K) bool { return view.Assigned(controller.ShardKey(key)) }
	}
	q := &Queue[K]{
		controller: controller,
		shard:      group,
		causes:     map[K][]telemetry.Cause{},
		trying:     map[K]time.Time{},
	}
	var order workqueue.Queue[K]
	if controller.Lane == nil {
		q.line = &line[K]{hurried: map[K]bool{}}
		order = q.line
	} else {
		q.lanes = newLanes(controller.Lane)
		order = q.lanes
	}
	ready := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[K]{Name: controller.Name, MetricsProvider: workqueueMetrics{}, Queue: order})
	q.keys = workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[K](10*time.Millisecond, controller.MaxBackoff),
		workqueue.TypedRateLimitingQueueConfig[K]{DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(
			workqueue.TypedDelayingQueueConfig[K]{Name: controller.Name, MetricsProvider: workqueueMetrics{}, Queue: ready})},
	)
	group.OnChange(q.rebalance)
	return q
}

// Add asks for key to be reconciled.
func (q *Queue[K]) Add(key K, cause telemetry.Cause) {
	if q.admit(key, cause) {
		q.keys.Add(key)
	}
}

// AddFirst is Add for news that must not wait behind a backlog. Lanes keep their own order.
func (q *Queue[K]) AddFirst(key K, cause telemetry.Cause) {
	if q.admit(key, cause) {
		q.line.hurry(key)
		q.keys.Add(key)
	}
}

// AddAfter asks for key to be reconciled within delay.
func (q *Queue[K]) AddAfter(key K, delay time.Duration, cause telemetry.Cause) {
	if q.admit(key, cause) {
		q.keys.AddAfter(key, delay)
	}
}

// admit remembers the cause, unless a worker would have nothing to do for key.
func (q *Queue[K]) admit(key K, cause telemetry.Cause) bool {
	if q.controller.Forget == nil && !q.Owns(key) {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.causes[key]) < maxCauses {
		q.causes[key] = append(q.causes[key], cause)
	}
	return true
}

// AddAll asks for every key to be reconciled.
func (q *Queue[K]) AddAll(cause telemetry.Cause) {
	for _, key := range q.controller.Keys() {
		q.Add(key, cause)
	}
}

// Len returns how many keys wait for a worker. Timers and retries do not count.
func (q *Queue[K]) Len() int { return q.keys.Len() }

// TryingFor returns how long a key has been reconciled without success. It is for that key's reconcile to ask.
func (q *Queue[K]) TryingFor(key K) time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	return time.Since(q.trying[key])
}

// Owns reports whether key is this replica's now.
func (q *Queue[K]) Owns(key K) bool { return q.ownsIn(q.shard.View(), key) }

func (q *Queue[K]) ownsIn(view shard.View, key K) bool {
	return (view.Active || q.controller.CarryOn) && q.controller.Assigned(view, key)
}

// rebalance enqueues the keys that changed hands: to reconcile, or to forget.
func (q *Queue[K]) rebalance(before, after shard.View) {
	cause := telemetry.Because("replicas changed")
	for _, key := range q.controller.Keys() {
		owned, owns := q.ownsIn(before, key), q.ownsIn(after, key)
		if owned == owns {
			continue
		}
		direction := "lost"
		if owns {
			direction = "gained"
		}
		handovers.WithLabelValues(q.controller.Name, direction).Inc()
		q.Add(key, cause)
	}
}

// begin starts an attempt, and takes the key's causes.
func (q *Queue[K]) begin(key K) []telemetry.Cause {
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, tried := q.trying[key]; !tried {
		q.trying[key] = time.Now()
	}
	causes := q.causes[key]
	delete(q.causes, key)
	return causes
}

// forgive forgets a key's failures.
func (q *Queue[K]) forgive(key K) {
	q.keys.Forget(key)
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.trying, key)
}

// restoreCauses lets a retry continue the trace of the attempt that failed.
func (q *Queue[K]) restoreCauses(key K, causes []telemetry.Cause) {
	q.mu.Lock()
	defer q.mu.Unlock()
	causes = append(causes, q.causes[key]...)
	q.causes[key] = causes[:min(len(causes), maxCauses)]
}
