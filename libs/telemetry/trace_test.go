package telemetry

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
)

const usersTraceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

type spans struct {
	*testing.T
	*tracetest.InMemoryExporter
}

func recordSpans(t *testing.T) spans {
	exporter := tracetest.NewInMemoryExporter()
	install(sdktrace.WithSyncer(exporter), sdktrace.WithSampler(samplerFor("", "")))
	t.Cleanup(func() { tracer.Store(nil) })
	return spans{t, exporter}
}

func (s spans) named(name string) tracetest.SpanStub {
	s.Helper()
	all := s.GetSpans()
	i := slices.IndexFunc(all, func(span tracetest.SpanStub) bool { return span.Name == name })
	if i < 0 {
		s.Fatalf("there is no span %q", name)
	}
	return all[i]
}

// parentOf returns the parent of a span, which must have been emitted.
func (s spans) parentOf(name string) tracetest.SpanStub {
	s.Helper()
	parent := s.named(name).Parent
	for _, span := range s.GetSpans() {
		if span.SpanContext.TraceID() == parent.TraceID() && span.SpanContext.SpanID() == parent.SpanID() {
			return span
		}
	}
	s.Fatalf("the parent of %q was never emitted", name)
	return tracetest.SpanStub{}
}

func newWork(uid types.UID) *workv1.ManifestWork {
	return &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Name: "w", Namespace: "c", UID: uid, ResourceVersion: "1", Generation: 1}}
}

// report is a reconcile that adds a condition to a work's status.
func report(controller string, before *workv1.ManifestWork, conditionType string, causes ...Cause) *workv1.ManifestWork {
	after := before.DeepCopy()
	after.Status.Conditions = append(after.Status.Conditions, metav1.Condition{Type: conditionType, ObservedGeneration: after.Generation})
	after.ResourceVersion = strconv.Itoa(1 + len(after.Status.Conditions))
	ctx, r := StartReconcile(context.Background(), controller, "key", causes)
	_, write := StartWrite(ctx, "patch")
	write.EndStatus(ctx, before, after, nil)
	r.End(nil)
	return after
}

// If this test fails, two versions of Pennant cannot join their spans.
func TestDerivedIDsArePinned(t *testing.T) {
	traceID, spanID := IDsOf(newWork("uid"))
	if got, want := traceID.String()+"-"+spanID.String(), "df59627bb46b6305a0a3dcb831d96c1d-3817726068c133f2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTwoHopsShareATraceAndAThirdLinks(t *testing.T) {
	s := recordSpans(t)
	a, b := newWork("a"), newWork("b")
	a2 := report("first", a, "X", Because("pods lost"))
	b2 := report("second", b, "X", Followed(a, a2))
	report("third", newWork("c"), "X", Followed(b, b2))

	first := s.named("reconcile first").SpanContext
	if write := s.parentOf("reconcile second"); write.Parent.SpanID() != first.SpanID() {
		t.Errorf("the second hop hangs from %q", write.Name)
	}
	relay := s.parentOf("reconcile third")
	if len(relay.Links) != 1 || relay.Links[0].SpanContext.TraceID() != first.TraceID() {
		t.Errorf("the third hop's trace links to %v", relay.Links)
	}
}

func TestARolloutIsOneTraceUntilItSettles(t *testing.T) {
	s := recordSpans(t)
	template := newWork("template")
	template.Annotations = map[string]string{api.TraceparentAnnotation: usersTraceparent}
	created := newWork("w")
	ctx, r := StartReconcile(t.Context(), "deploy", "key", []Cause{Observed(template)})
	_, write := StartWrite(ctx, "create")
	write.Carry(created)
	write.End(ctx, created, nil)
	r.End(nil)

	applied := report("apply", created, workv1.WorkApplied, Followed(nil, created))
	available := report("status", applied, workv1.WorkAvailable, Because("object appeared"))
	report("health", newWork("addon"), "X", Followed(applied, available))
	report("later", available, "X", Because("pods lost"))

	rollout := s.named("reconcile deploy")
	if len(rollout.Links) != 1 || !rollout.Links[0].SpanContext.Equal(carriedBy(template)) {
		t.Errorf("the rollout links to %v", rollout.Links)
	}
	for _, name := range []string{"reconcile apply", "reconcile status", "reconcile health"} {
		if s.parentOf(name).SpanContext.TraceID() != rollout.SpanContext.TraceID() {
			t.Errorf("%q is outside the rollout", name)
		}
	}
	if s.named("reconcile later").SpanContext.TraceID() == rollout.SpanContext.TraceID() {
		t.Error("a change after the generation settled joined the rollout")
	}
}

func TestAnEchoIsNoCause(t *testing.T) {
	s := recordSpans(t)
	before := newWork("echo")
	after := report("status", before, "X", Because("pods lost"))
	s.Reset()
	report("status", after, "Y", Followed(before, after), Because("pods back"))
	if span := s.named("reconcile status"); span.Parent.IsValid() || len(span.Links) > 0 {
		t.Errorf("the reconcile follows its own write: %v, %v", span.Parent, span.Links)
	}
}

func TestNoChangeMakesNoSpan(t *testing.T) {
	s := recordSpans(t)
	ctx, r := StartReconcile(t.Context(), "status", "key", []Cause{Because("noise")})
	recordCall(ctx, &step{name: "GET deployments"})
	_, write := StartWrite(ctx, "patch")
	write.End(ctx, newWork("w"), errors.New("conflict"))
	r.End(nil)
	if got := s.GetSpans(); len(got) > 0 {
		t.Errorf("got %d spans", len(got))
	}
}

func TestWithTracingOffASpecWriteEndsTheOldRollout(t *testing.T) {
	work := newWork("w")
	work.Annotations = map[string]string{api.TraceparentAnnotation: usersTraceparent, "other": "kept"}
	_, write := StartWrite(t.Context(), "patch")
	write.Carry(work)
	if len(work.Annotations) != 1 || work.Annotations["other"] != "kept" {
		t.Errorf("the annotations are %v", work.Annotations)
	}
}

func FuzzAMalformedTraceparentIsIgnored(f *testing.F) {
	unsampled := usersTraceparent[:len(usersTraceparent)-1] + "0"
	for _, seed := range []string{"", "junk", unsampled, usersTraceparent[:30], "00-" + trace.TraceID{}.String() + "-b7ad6b7169203331-01"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, annotation string) {
		s := recordSpans(t)
		work := newWork("w")
		work.Annotations = map[string]string{api.TraceparentAnnotation: annotation}
		report("apply", work, "X", Followed(nil, work))
		if span := s.named("reconcile apply"); !span.SpanContext.IsValid() || span.Parent.IsValid() && len(annotation) < len(usersTraceparent) {
			t.Errorf("got the span %v under %v", span.SpanContext, span.Parent)
		}
	})
}
