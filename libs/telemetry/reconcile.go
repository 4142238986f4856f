package telemetry

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/utils/lru"

	"pennant.dev/pennant/libs/traceid"
)

// maxCalls bounds the API calls that one reconcile shows. Writes are always shown.
const maxCalls = 128

// instant is the length of a span that takes no time, of which Jaeger would warn.
const instant = time.Microsecond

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
	// id is that of the reconcile's own span. settled says that it has been given
	// out, with traceID, so that neither can change.
	id      trace.SpanID
	settled bool
	// shown sends the spans even if nothing changes.
	shown bool
	// awaits is nil if the controller has no word on a wait.
	awaits  *string
	subject []attribute.KeyValue
	steps   []*step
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
	links      []trace.Link
	failed     bool
	// apart is true of a span that does not hang from its reconcile, but from parent.
	// If that has only a trace ID, it is the root of that trace.
	apart  bool
	parent trace.SpanContext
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

// traced returns the running reconcile if tracing is on, and otherwise nil.
func traced(ctx context.Context) *Reconcile {
	if !tracing() {
		return nil
	}
	return reconcileFrom(ctx)
}

// settle decides the reconcile's trace for good, and returns its own span.
func (r *Reconcile) settle() traceid.Span {
	if !r.settled {
		r.settled, r.id = true, randomSpanID()
	}
	if !r.traceID.IsValid() {
		r.traceID = randomTraceID()
	}
	return traceid.Span{Trace: r.traceID, ID: r.id}
}

// Onward returns the cause of the running reconcile, for the key that it hands
// work on to in another queue. The trace and the latency then span both.
func Onward(ctx context.Context) Cause {
	r := reconcileFrom(ctx)
	if r == nil || len(r.causes) == 0 {
		return Because("own write")
	}
	i := slices.IndexFunc(r.causes, func(c Cause) bool { return c.parent.IsValid() })
	if i < 0 {
		i = max(0, slices.IndexFunc(r.causes, Cause.isEdit))
	}
	cause := r.causes[i]
	cause.at = r.causedAt()
	return cause
}

// OnwardAs is Onward for a reconcile that writes nothing, and so has no span. It
// shows under a name in the reconcile that takes its work up.
func OnwardAs(ctx context.Context, name string) Cause {
	cause := Onward(ctx)
	if r := traced(ctx); r != nil {
		cause.earlier = &step{name: name, start: r.start, end: time.Now()}
	}
	return cause
}

// Retry returns the causes for the next attempt of a reconcile that has ended in an error.
// If it got as far as a change, that attempt stays in its trace, whatever else wakes it.
func (r *Reconcile) Retry(causes []Cause) []Cause {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !tracing() || r.changedAt.IsZero() || len(causes) == 0 {
		return causes
	}
	return slices.Concat([]Cause{causes[0].Under(r.settle())}, causes[1:])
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
		r.steps = append(r.steps, &step{name: verb + " " + kindOf(obj), start: now, end: now.Add(instant), attributes: objectAttributes(obj)})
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
	changed := !r.changedAt.IsZero()
	var exemplar prometheus.Labels
	if tracing() && (changed || r.shown) {
		if root := r.emit(err); root.IsSampled() {
			exemplar = prometheus.Labels{"trace_id": root.TraceID().String()}
		}
	}
	if !changed {
		return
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
