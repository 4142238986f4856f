package telemetry

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// emit sends the spans of a finished reconcile, with their true times.
func (r *Reconcile) emit(err error) trace.SpanContext {
	if !r.traceID.IsValid() {
		r.traceID = randomTraceID()
	}
	var links []trace.Link
	var causes []string
	for _, cause := range r.causes {
		if !slices.Contains(causes, cause.what) {
			causes = append(causes, cause.what)
		}
		for _, other := range []trace.SpanContext{cause.parent, cause.link} {
			if other.IsValid() && !other.Equal(r.parent) {
				links = append(links, trace.Link{SpanContext: other})
			}
		}
	}

	root := emitSpan(r.parent, r.traceID, &step{
		name: "reconcile " + r.writer.controller, start: r.causedAt(), end: time.Now(), err: err,
		attributes: append(r.subject, attribute.String("pennant.key", r.writer.key), attribute.StringSlice("pennant.causes", causes)),
	}, links...)
	emitSpan(root, r.traceID, &step{name: "queue wait", start: r.causedAt(), end: r.start})
	for _, s := range r.steps {
		span := emitSpan(root, r.traceID, s)
		if s.awaited.IsValid() && s.awaited.TraceID() != r.traceID {
			// The next watcher cannot know this trace, and will parent on the
			// derived IDs. Give it a span there that leads back here.
			relay := *s
			relay.name, relay.kind = "relay: "+s.name, trace.SpanKindInternal
			emitSpan(trace.SpanContext{}, s.awaited.TraceID(), &relay, trace.Link{SpanContext: span})
		}
	}
	return root
}

func emitSpan(parent trace.SpanContext, traceID trace.TraceID, s *step, links ...trace.Link) trace.SpanContext {
	ctx := context.WithValue(context.Background(), chosenIDs{}, chosenIDs{traceID, s.id})
	_, span := (*tracer.Load()).Start(trace.ContextWithSpanContext(ctx, parent), s.name,
		trace.WithTimestamp(s.start), trace.WithSpanKind(s.kind), trace.WithAttributes(s.attributes...), trace.WithLinks(links...))
	if s.err != nil {
		// An error's text can quote a manifest, and a manifest can be a Secret.
		span.SetStatus(codes.Error, string(apierrors.ReasonForError(s.err)))
	}
	span.End(trace.WithTimestamp(s.end))
	return span.SpanContext()
}

// chosenIDs passes IDs to the SDK, which takes them only from its generator.
type chosenIDs struct {
	traceID trace.TraceID
	spanID  trace.SpanID
}

type idGenerator struct{}

func (g idGenerator) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	chosen, _ := ctx.Value(chosenIDs{}).(chosenIDs)
	return chosen.traceID, g.NewSpanID(ctx, chosen.traceID)
}

func (idGenerator) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	if chosen, _ := ctx.Value(chosenIDs{}).(chosenIDs); chosen.spanID.IsValid() {
		return chosen.spanID
	}
	return randomSpanID()
}

func randomTraceID() (id trace.TraceID) {
	_, _ = rand.Read(id[:]) // It cannot fail.
	return id
}

func randomSpanID() (id trace.SpanID) {
	_, _ = rand.Read(id[:])
	return id
}
