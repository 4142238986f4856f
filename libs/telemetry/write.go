package telemetry

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/traceid"
)

// Transition is a condition whose status or reason a write changed.
type Transition struct {
	Type                 string
	OldStatus, OldReason string
	Status, Reason       string
}

// Write records one write to one object. Only the patcher uses it.
type Write struct {
	reconcile *Reconcile // Nil outside a reconcile.
	verb      string
	step      step
}

type writeKey struct{}

// StartWrite begins a write. The request must use the returned context.
func StartWrite(ctx context.Context, verb string) (context.Context, *Write) {
	w := &Write{reconcile: reconcileFrom(ctx), verb: verb, step: step{kind: trace.SpanKindClient, start: time.Now()}}
	return context.WithValue(ctx, writeKey{}, w), w
}

// Carry prepares an object whose spec is about to be written. A ManifestWork or an
// AddOnRevision takes this write's context with it, or loses that of an earlier one.
func (w *Write) Carry(obj Object) {
	switch obj.(type) {
	case *workv1.ManifestWork, *v1alpha1.AddOnRevision:
	default:
		return
	}
	var span traceid.Span
	if r := w.reconcile; r != nil && tracing() {
		r.mu.Lock()
		defer r.mu.Unlock()
		w.step.id = randomSpanID()
		span = traceid.Span{Trace: r.settle().Trace, ID: w.step.id}
	}
	span.Annotate(obj)
}

// End records the outcome of a write to obj's spec or metadata.
func (w *Write) End(ctx context.Context, obj Object, err error) {
	w.record(obj, w.verb+" "+kindOf(obj), err)
	if err == nil {
		slog.DebugContext(ctx, "wrote", "verb", w.verb, "kind", kindOf(obj), "object", nameOf(obj))
	}
}

// EndStatus records a status write that succeeded, under the IDs that a watcher
// derives from the same two versions.
func (w *Write) EndStatus(ctx context.Context, before, after Object, transitions []Transition) {
	if r := w.reconcile; r != nil && tracing() {
		derived := derive(before, after)
		w.step.id = derived.SpanID()
		if followed(after) {
			w.step.awaited = derived
		}
		for _, t := range transitions {
			prefix := "pennant.condition." + t.Type
			w.step.attributes = append(w.step.attributes,
				attribute.String(prefix+".old_status", t.OldStatus), attribute.String(prefix+".old_reason", t.OldReason),
				attribute.String(prefix+".status", t.Status), attribute.String(prefix+".reason", t.Reason))
		}
		r.mu.Lock()
		if !r.traceID.IsValid() {
			r.traceID, r.parent = derived.TraceID(), rolloutOf(before)
		}
		ownWrites.Add(trace.SpanID(r.settle().ID), r.writer)
		if wait := endedWait(before, after, w.step.start); wait != nil {
			r.steps = append(r.steps, wait)
		}
		r.mu.Unlock()
	}
	w.record(after, w.verb+" "+kindOf(after)+" status", nil)
	for _, t := range transitions {
		slog.InfoContext(ctx, "condition changed", "kind", kindOf(after), "object", nameOf(after),
			"type", t.Type, "from", t.OldStatus, "to", t.Status, "reason", t.Reason)
	}
}

func (w *Write) record(obj Object, name string, err error) {
	r := w.reconcile
	if r == nil {
		return
	}
	w.step.name, w.step.end, w.step.err = name, time.Now(), err
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.markChanged(w.step.end)
	}
	if !tracing() {
		return
	}
	if w.step.id.IsValid() {
		ownWrites.Add(w.step.id, r.writer)
	}
	w.step.attributes = append(w.step.attributes, objectAttributes(obj)...)
	r.subject = append(r.subject, subjectOf(obj)...)
	r.steps = append(r.steps, &w.step)
}
