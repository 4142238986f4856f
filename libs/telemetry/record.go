package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"pennant.dev/pennant/libs/traceid"
)

// Span is something to show in a trace that is not a request: a wave, a hook, a
// rendering. It must hold no message, manifest or error text.
type Span struct {
	Name string
	// Start and End are now if they are unset.
	Start, End time.Time
	// ID is random if unset. With no Parent and a trace other than the reconcile's,
	// it makes the span the root of that trace.
	ID traceid.Span
	// Parent is the running reconcile if unset.
	Parent     traceid.Span
	Links      []traceid.Span
	Attributes map[string]string
	Failed     bool
}

// Reserve returns the ID for a span of the running reconcile that a write has to
// name before the span can be recorded. It is the zero Span if tracing is off.
func Reserve(ctx context.Context) traceid.Span {
	r := traced(ctx)
	if r == nil {
		return traceid.Span{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return traceid.Span{Trace: r.settle().Trace, ID: randomSpanID()}
}

// Record sends a span when the running reconcile ends, and that reconcile's with it.
func Record(ctx context.Context, span Span) {
	r := traced(ctx)
	if r == nil {
		return
	}
	now := time.Now()
	s := &step{name: span.Name, start: span.Start, end: span.End, id: span.ID.ID, failed: span.Failed, parent: contextOf(span.Parent)}
	if s.start.IsZero() || s.start.After(now) { // It may be by another replica's clock.
		s.start = now
	}
	if s.end.IsZero() {
		s.end = now.Add(instant)
	}
	for key, value := range span.Attributes {
		s.attributes = append(s.attributes, attribute.String(key, value))
	}
	for _, link := range span.Links {
		if link.Valid() {
			s.links = append(s.links, trace.Link{SpanContext: contextOf(link)})
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if s.apart = span.Parent.Valid(); !s.apart && span.ID.Valid() && r.traceID != span.ID.Trace {
		s.apart, s.parent = true, spanContext(span.ID.Trace, trace.SpanID{})
	}
	r.steps, r.shown = append(r.steps, s), true
}
