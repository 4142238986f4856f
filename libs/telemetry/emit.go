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

const (
	// maxLinks is within what the SDK keeps of a span's links. The rest go to children.
	maxLinks = 100
	// burst is how many spans may be put in the exporter's queue without a pause.
	burst = 512
)

// emit sends the spans of a finished reconcile, with their true times.
func (r *Reconcile) emit(err error) trace.SpanContext {
	r.settle()
	to, queued := tracer.Load(), r.start
	var earlier []*step
	var links []trace.Link
	var causes []string
	for _, cause := range r.causes {
		if !slices.Contains(causes, cause.what) {
			causes = append(causes, cause.what)
		}
		if cause.earlier != nil && earlier == nil {
			earlier, queued = []*step{cause.earlier}, cause.earlier.start
		}
		for _, other := range []trace.SpanContext{cause.parent, cause.link} {
			if other.IsValid() && !other.Equal(r.parent) {
				links = append(links, trace.Link{SpanContext: other})
			}
		}
	}

	// Causes that merged with the parent may be older, and are not what this trace waited for.
	start := r.causedAt()
	if i := slices.IndexFunc(r.causes, func(c Cause) bool { return c.parent.IsValid() && c.parent.Equal(r.parent) }); i >= 0 {
		start = r.causes[i].at
	}
	if queued.Before(start) {
		queued = r.start
	}
	root := to.send(r.parent, r.traceID, &step{
		name: "reconcile " + r.writer.controller, id: r.id, start: start, end: time.Now(), err: err, links: links,
		attributes: append(r.subject, attribute.String("pennant.key", r.writer.key), attribute.StringSlice("pennant.causes", causes)),
	})
	steps := slices.Concat([]*step{{name: "queue wait", start: start, end: queued}}, earlier, r.steps)
	if len(steps) <= burst {
		to.sendAll(root, steps)
		return root
	}
	// One write can admit thousands of clusters, and the queue would drop most of them.
	go func() {
		for chunk := range slices.Chunk(steps, burst) {
			to.sendAll(root, chunk)
			ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
			_ = to.flush(ctx) // A collector that is slow costs spans, as ever.
			cancel()
		}
	}()
	return root
}

func (to *sender) sendAll(root trace.SpanContext, steps []*step) {
	for _, s := range steps {
		parent := root
		if s.apart {
			parent = s.parent
		}
		span := to.send(parent, parent.TraceID(), s)
		if s.awaited.IsValid() && s.awaited.TraceID() != root.TraceID() {
			// A watcher that reads no notes cannot know this trace, and will parent on
			// the derived IDs. Give it a span there that leads back here. That has no
			// attributes, so that a search finds the whole trace and not this.
			to.send(trace.SpanContext{}, s.awaited.TraceID(), &step{
				name: "relay: " + s.name, id: s.id, start: s.start, end: s.end, links: []trace.Link{{SpanContext: span}},
			})
		}
	}
}

func (to *sender) send(parent trace.SpanContext, traceID trace.TraceID, s *step) trace.SpanContext {
	links := s.links[:min(len(s.links), maxLinks)]
	ctx := context.WithValue(context.Background(), chosenIDs{}, chosenIDs{traceID, s.id})
	_, span := to.Start(trace.ContextWithSpanContext(ctx, parent), s.name,
		trace.WithTimestamp(s.start), trace.WithSpanKind(s.kind), trace.WithAttributes(s.attributes...), trace.WithLinks(links...))
	if s.err != nil || s.failed {
		// An error's text can quote a manifest, and a manifest can be a Secret.
		span.SetStatus(codes.Error, string(apierrors.ReasonForError(s.err)))
	}
	span.End(trace.WithTimestamp(s.end))
	for more := range slices.Chunk(s.links[len(links):], maxLinks) {
		to.send(span.SpanContext(), traceID, &step{name: "more links", start: s.start, end: s.end, links: more})
	}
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
