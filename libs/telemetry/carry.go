package telemetry

import (
	"context"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/traceid"
)

var standalone atomic.Bool

// CarryInOCMStatus lets the status of works and add-ons carry trace context. It is
// for a fleet without stock OCM, whose controllers compare that status with their own.
func CarryInOCMStatus() { standalone.Store(true) }

// conditionsOf returns the list in which obj can have a note, or nil. carries says
// whether a note is written there, and read.
func conditionsOf(obj Object) (list *[]metav1.Condition, carries bool) {
	switch obj := obj.(type) {
	case *workv1.ManifestWork:
		return &obj.Status.Conditions, standalone.Load()
	case *addonv1alpha1.ManagedClusterAddOn:
		return &obj.Status.Conditions, standalone.Load()
	case *v1alpha1.ChartRelease:
		return &obj.Status.Conditions, true
	}
	return nil, false
}

func noteOn(obj Object) traceid.Note {
	if list, carries := conditionsOf(obj); carries {
		return traceid.NoteIn(*list)
	}
	return traceid.Note{}
}

// waitOn returns obj's note while the change that it tells of is under way.
func waitOn(obj Object) (_ traceid.Note, waits bool) {
	if note := noteOn(obj); note.Awaits != "" && note.Generation == obj.GetGeneration() {
		return note, true
	}
	return traceid.Note{}, false
}

// Resume settles the running reconcile's trace. While a change to obj is under
// way, that is the trace of the change, whatever woke the reconcile: a pod, a hook
// or a timer knows of none. Only an edit starts afresh.
func Resume(ctx context.Context, obj Object) {
	if r := traced(ctx); r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.join(obj)
		r.settle()
	}
}

// Continue makes the running reconcile a child of a span, whatever its causes are,
// or with the zero Span the root of a trace. It must come before any write.
func Continue(ctx context.Context, parent traceid.Span) {
	if r := traced(ctx); r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.parent, r.traceID = contextOf(parent), parent.Trace
		r.settle()
	}
}

// Adopt makes the running reconcile a child of a span, unless a cause has given it a trace.
func Adopt(ctx context.Context, parent traceid.Span) {
	if parent.Valid() && !traceIDFrom(ctx).IsValid() {
		Continue(ctx, parent)
	}
}

// LastWrite returns the span that stands for the last write of obj's status, or
// the zero Span if that cannot be told from the object.
func LastWrite(obj Object) traceid.Span {
	switch list, carries := conditionsOf(obj); {
	case !carries:
		return traceid.Span{}
	case traceid.Latest(*list).Span.Valid():
		return traceid.Latest(*list).Span
	}
	traceID, spanID := traceid.Of(obj)
	return traceid.Span{Trace: traceID, ID: spanID}
}

// Awaits says why the change that the running reconcile reports on has not arrived,
// or with "" that it has arrived or failed. The next status write notes that, and
// the write that ends the wait sends its span, from whichever replica.
func Awaits(ctx context.Context, reason string) {
	if r := reconcileFrom(ctx); r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.awaits = new(traceid.WaitNamed(reason))
	}
}

// join takes up the trace of a change to obj that is under way.
func (r *Reconcile) join(obj Object) {
	ongoing := rolloutOf(obj)
	if wait, waits := waitOn(obj); waits && !ongoing.IsValid() && !slices.ContainsFunc(r.causes, Cause.isEdit) {
		ongoing = contextOf(wait.Span)
	}
	if r.settled || !ongoing.IsValid() {
		return
	}
	r.parent, r.traceID = ongoing, ongoing.TraceID()
	if i := slices.IndexFunc(r.causes, func(c Cause) bool { return c.parent.TraceID() == r.traceID }); i >= 0 {
		r.parent = r.causes[i].parent
	}
}

// CarryStatus prepares the status of after, which is about to replace that of before
// for another reason, and reports whether it changed it.
func (w *Write) CarryStatus(before, after Object) bool {
	list, _ := conditionsOf(after)
	if list == nil || w.reconcile == nil {
		return false
	}
	next := w.reconcile.nextNote(before)
	if next == traceid.NoteIn(*list) {
		return false
	}
	*list = next.Into(*list, time.Now())
	return true
}

// nextNote gives none to a write that starts its trace. Its watchers derive the
// IDs, which those that are too old for notes can do as well.
func (r *Reconcile) nextNote(obj Object) traceid.Note {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, carries := conditionsOf(obj)
	next, _ := waitOn(obj)
	if !carries || !tracing() {
		if r.awaits != nil {
			return traceid.Note{}
		}
		return next // The wait is another service's, which may be traced.
	}
	if r.join(obj); !r.traceID.IsValid() {
		return traceid.Note{}
	}
	if r.awaits != nil && (*r.awaits != next.Awaits || r.traceID != next.Span.Trace) {
		if next = (traceid.Note{Awaits: *r.awaits}); next.Awaits != "" {
			next.Since = time.Now().UTC()
		}
	}
	next.Span, next.Generation = r.settle(), obj.GetGeneration()
	return next
}

// endedWait returns the span of the wait that a status write has ended, or nil.
func endedWait(before, after Object, now time.Time) *step {
	was := noteOn(before)
	// A wait cannot be older than its object, whatever a cluster has written there.
	if was.Awaits == "" || was.Since.Equal(noteOn(after).Since) || was.Since.After(now) || was.Since.Before(before.GetCreationTimestamp().Time) {
		return nil
	}
	return &step{
		name: "wait: " + was.Awaits, start: was.Since, end: now, attributes: objectAttributes(before),
		parent: contextOf(was.Span), apart: true,
	}
}

// CarryApplied prepares a manifest that is about to be applied over live, which may
// be nil. A ChartRelease with a new spec takes the running reconcile's context with
// it. Any other keeps what it has, so that applying it again still changes nothing.
func CarryApplied(ctx context.Context, manifest, live *unstructured.Unstructured, appliedBefore bool) {
	if manifest.GroupVersionKind() != v1alpha1.ChartReleaseKind {
		return
	}
	var span traceid.Span
	if live != nil && (appliedBefore || reflect.DeepEqual(manifest.Object["spec"], live.Object["spec"])) {
		span = traceid.Annotated(live)
	} else if r := traced(ctx); r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		// The answer may come too late for this reconcile to count as a change.
		span, r.shown = r.settle(), true
	}
	if span.Valid() {
		span.Annotate(manifest)
	}
}

func contextOf(span traceid.Span) trace.SpanContext { return spanContext(span.Trace, span.ID) }
