package telemetry

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/utils/lru"
)

// maxCalls bounds the API calls that one reconcile shows. Writes are always shown.
const maxCalls = 128

// ownWrites maps the spans of recent writes to the key that made them. A write
// comes back to its own key as an event, and that echo causes nothing.
var ownWrites = lru.New(4096)

type writer struct{ controller, key string }

// Reconcile gathers what happens during one reconcile of one key.
type Reconcile struct {
	writer writer
	causes []Cause
	start  time.Time

	mu        sync.Mutex
	changedAt time.Time
	traceID   trace.TraceID // Unset until a cause or a write decides it.
	parent    trace.SpanContext
	subject   []attribute.KeyValue
	steps     []*step
}

// step is a span that waits for its reconcile to end.
type step struct {
	name       string
	kind       trace.SpanKind
	start, end time.Time
	attributes []attribute.KeyValue
	err        error
	id         trace.SpanID      // Random if unset.
	awaited    trace.SpanContext // What a watcher will parent on, if anything.
}

type reconcileKey struct{}

// StartReconcile begins the record of a reconcile. Only the queue calls it.
func StartReconcile(ctx context.Context, controller, key string, causes []Cause) (context.Context, *Reconcile) {
	r := &Reconcile{writer: writer{controller, key}, start: time.Now()}
	for _, cause := range causes {
		if cause.parent.IsValid() && r.isEcho(cause) {
			continue
		}
		if cause.parent.IsValid() && !r.parent.IsValid() {
			r.parent, r.traceID = cause.parent, cause.parent.TraceID()
		}
		r.causes = append(r.causes, cause)
	}
	return context.WithValue(ctx, reconcileKey{}, r), r
}

func (r *Reconcile) isEcho(cause Cause) bool {
	by, ok := ownWrites.Get(cause.parent.SpanID())
	return ok && by == r.writer
}

func reconcileFrom(ctx context.Context) *Reconcile {
	r, _ := ctx.Value(reconcileKey{}).(*Reconcile)
	return r
}

// Changed records a change that did not go through the patcher, such as
// Changed(ctx, "repair", deployment). Without one, a reconcile makes no span.
func Changed(ctx context.Context, verb string, obj Object) {
	r := reconcileFrom(ctx)
	if r == nil {
		return
	}
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.markChanged(now)
	if tracing() && len(r.steps) < maxCalls {
		end := now.Add(time.Microsecond) // Jaeger warns of a span that takes no time.
		r.steps = append(r.steps, &step{name: verb + " " + kindOf(obj), start: now, end: end, attributes: objectAttributes(obj)})
	}
}

func (r *Reconcile) markChanged(at time.Time) {
	if r.changedAt.IsZero() {
		r.changedAt = at
	}
}

// causedAt is the time of the oldest cause.
func (r *Reconcile) causedAt() time.Time {
	if len(r.causes) == 0 || r.causes[0].at.IsZero() {
		return r.start
	}
	return r.causes[0].at
}

// End emits the reconcile's spans and its latency, if it changed anything.
func (r *Reconcile) End(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changedAt.IsZero() {
		return
	}
	var exemplar prometheus.Labels
	if tracing() {
		if root := r.emit(err); root.IsSampled() {
			exemplar = prometheus.Labels{"trace_id": root.TraceID().String()}
		}
	}
	eventToWrite.WithLabelValues(r.writer.controller).(prometheus.ExemplarObserver).
		ObserveWithExemplar(r.changedAt.Sub(r.causedAt()).Seconds(), exemplar)
}

// traceIDFrom returns the ID of the reconcile's trace, once that is decided.
func traceIDFrom(ctx context.Context) trace.TraceID {
	r := reconcileFrom(ctx)
	if r == nil {
		return trace.TraceID{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.traceID
}

func objectAttributes(obj Object) []attribute.KeyValue {
	return append(subjectOf(obj), attribute.String("pennant.object", nameOf(obj)))
}
