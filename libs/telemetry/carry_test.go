package telemetry

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/traceid"
)

type addOn = addonv1alpha1.ManagedClusterAddOn

func recordStandalone(t *testing.T) spans {
	CarryInOCMStatus()
	t.Cleanup(func() { standalone.Store(false) })
	return recordSpans(t)
}

func newAddOn() *addOn {
	return &addOn{ObjectMeta: metav1.ObjectMeta{Name: "a", Namespace: "c", UID: "addon", ResourceVersion: "1", CreationTimestamp: metav1.Now()}}
}

// changed is an add-on with one more condition, as any writer leaves it.
func changed(before *addOn) *addOn {
	after := before.DeepCopy()
	version, _ := strconv.Atoi(before.ResourceVersion)
	after.ResourceVersion = strconv.Itoa(version + 1)
	after.Status.Conditions = append(after.Status.Conditions, metav1.Condition{Type: "C" + after.ResourceVersion})
	return after
}

// judge is a reconcile that writes an add-on's status, after first doing something.
func judge(controller string, before *addOn, first func(context.Context), causes ...Cause) *addOn {
	ctx, r := StartReconcile(context.Background(), controller, "key", causes)
	if first != nil {
		first(ctx)
	}
	after := changed(before)
	_, write := StartWrite(ctx, "patch")
	write.CarryStatus(before, after)
	write.EndStatus(ctx, before, after, nil)
	r.End(nil)
	return after
}

func deploy(controller string, before *addOn, awaits string, causes ...Cause) *addOn {
	return judge(controller, before, func(ctx context.Context) {
		Resume(ctx, before)
		Awaits(ctx, awaits)
	}, causes...)
}

func (s spans) together(a, b string) bool {
	s.Helper()
	return s.named("reconcile "+a).SpanContext.TraceID() == s.named("reconcile "+b).SpanContext.TraceID()
}

func TestAThirdHopStaysInTheTraceAndAnOldOneStillJoins(t *testing.T) {
	s := recordStandalone(t)
	work, addon := newWork("w"), newAddOn()
	failed := report("status", work, "X", Because("pods lost"))
	judged := deploy("deploy", addon, "", Followed(work, failed))
	report("rollout", newWork("other"), "X", Followed(addon, judged))
	if s.parentOf("reconcile rollout").Name != "reconcile deploy" || !s.together("status", "rollout") {
		t.Error("the third hop has left the trace")
	}

	standalone.Store(false) // So it reads no note, as an earlier release does.
	report("old", newWork("other"), "X", Followed(addon, judged))
	if relay := s.parentOf("reconcile old"); len(relay.Links) != 1 || relay.Links[0].SpanContext.TraceID() != s.named("reconcile status").SpanContext.TraceID() {
		t.Errorf("an old watcher hangs from %q, with the links %v", relay.Name, relay.Links)
	}
}

func TestAWriteThatStartsATraceLeavesNoNote(t *testing.T) {
	s := recordStandalone(t)
	settled := deploy("deploy", newAddOn(), "")
	expired := judge("lease", settled, nil, Because("timer"))
	report("health", newWork("other"), "X", Followed(settled, expired))
	if note := noteOn(expired); note.Span.Valid() || s.parentOf("reconcile health").Name != "patch ManagedClusterAddOn status" || !s.together("lease", "health") {
		t.Errorf("the note is %v, and the watcher hangs from %q", note, s.parentOf("reconcile health").Name)
	}
}

func TestANoteThatAnOldWriterLeftIsNotFollowed(t *testing.T) {
	recordStandalone(t)
	settled := deploy("deploy", newAddOn(), "")
	after := changed(settled)
	if got := Followed(settled, after).parent; !got.Equal(derive(settled, after)) {
		t.Errorf("the parent is %v", got)
	}
}

func TestBesideStockNoNoteIsWrittenOrRead(t *testing.T) {
	s := recordSpans(t)
	forged := newAddOn()
	forged.Status.Conditions = traceid.Note{Span: traceid.Parse(usersTraceparent), Awaits: "Forged", Since: time.Now()}.Into(nil, time.Now())
	after := deploy("deploy", forged, "RollingOut")
	if len(after.Status.Conditions) != 1 || after.Status.Conditions[0].Type == api.TraceCondition || s.named("reconcile deploy").Parent.IsValid() {
		t.Errorf("the conditions are %v, written under %v", after.Status.Conditions, s.named("reconcile deploy").Parent)
	}
}

func TestAWaitHoldsATraceTogetherAndIsASpan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := recordStandalone(t)
		addon := deploy("edit", newAddOn(), "RollingOut")
		time.Sleep(time.Minute)
		addon = judge("lease", addon, nil, Because("renewed"))
		addon = deploy("again", addon, "RollingOut", Because("timer"))
		time.Sleep(time.Minute)
		addon = deploy("pull", addon, "ImagePullFailed", Because("pod"))
		time.Sleep(time.Second)
		addon = deploy("ready", addon, "", Because("pod"))
		deploy("later", addon, "", Because("pod"))

		for _, name := range []string{"lease", "again", "pull", "ready", "later"} {
			if s.together("edit", name) == (name == "later") {
				t.Errorf("%q is in the trace of the edit: %t", name, s.together("edit", name))
			}
		}
		for name, want := range map[string]time.Duration{"wait: RollingOut": 2 * time.Minute, "wait: ImagePullFailed": time.Second} {
			s.parentOf(name)
			if wait := s.named(name); wait.EndTime.Sub(wait.StartTime) != want {
				t.Errorf("%q took %s, want %s", name, wait.EndTime.Sub(wait.StartTime), want)
			}
		}
	})
}

func TestAnEditEndsTheWaitOfTheChangeBefore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := recordStandalone(t)
		addon := deploy("first", newAddOn(), "RollingOut")
		time.Sleep(time.Second)
		deploy("second", addon, "RollingOut", Because("template").Edit())
		if s.together("first", "second") || s.parentOf("wait: RollingOut").Name != "reconcile first" {
			t.Error("the two changes share a trace, or the wait is not the first one's")
		}
	})
}

func TestAReconcileDoesNotStartBeforeItsParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, addon, older := recordStandalone(t), newAddOn(), Because("timer")
		time.Sleep(time.Second)
		report("rollout", newWork("other"), "X", older, Followed(addon, deploy("deploy", addon, "")))
		if start := s.named("reconcile rollout").StartTime; start.Before(s.parentOf("reconcile rollout").StartTime) {
			t.Errorf("it starts at %s", start)
		}
	})
}

func TestAWaitAtAnImpossibleTimeIsNoSpan(t *testing.T) {
	for _, since := range []time.Time{time.Unix(1, 0), time.Now().Add(time.Hour)} {
		s, forged := recordStandalone(t), newAddOn()
		forged.Status.Conditions = traceid.Note{Span: traceid.Parse(usersTraceparent), Awaits: "Forged", Since: since}.Into(nil, time.Now())
		deploy("deploy", forged, "")
		for _, span := range s.GetSpans() {
			if span.Name == "wait: Forged" {
				t.Errorf("there is a wait since %s", span.StartTime)
			}
		}
	}
}

func TestWithTracingOffOnlyAnotherServicesWaitStays(t *testing.T) {
	recordStandalone(t)
	waiting := deploy("deploy", newAddOn(), "RollingOut")
	tracer.Store(nil)
	if kept := judge("lease", waiting, nil); noteOn(kept) != noteOn(waiting) {
		t.Errorf("the note has become %v", noteOn(kept))
	}
	if note := noteOn(deploy("deploy", waiting, "RollingOut")); note.Span.Valid() {
		t.Errorf("the note is still %v", note)
	}
}

func TestOnlyANewSpecOfAReleaseTakesNewContext(t *testing.T) {
	recordSpans(t)
	object := func(kind, spec string) *unstructured.Unstructured {
		u := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"values": spec}}}
		u.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
		return u
	}
	old, live := traceid.Parse(usersTraceparent), object("ChartRelease", "a")
	old.Annotate(live)
	ctx, r := StartReconcile(t.Context(), "apply", "key", nil)
	own := r.settle()
	for name, c := range map[string]struct {
		manifest, live *unstructured.Unstructured
		appliedBefore  bool
		want           traceid.Span
	}{
		"created":             {object("ChartRelease", "a"), nil, false, own},
		"edited":              {object("ChartRelease", "b"), live, false, own},
		"the same":            {object("ChartRelease", "a"), live, false, old},
		"changed on its way":  {object("ChartRelease", "b"), live, true, old},
		"any other's is left": {object("Other", "a"), nil, false, traceid.Span{}},
	} {
		if CarryApplied(ctx, c.manifest, c.live, c.appliedBefore); traceid.Annotated(c.manifest) != c.want {
			t.Errorf("%s: it carries %v, want %v", name, traceid.Annotated(c.manifest), c.want)
		}
	}
}

func TestAWaveOfThousandsLosesNoSpanOrLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const clusters = 10_000
		exporter := tracetest.NewInMemoryExporter()
		provider := install(sdktrace.WithBatcher(exporter))
		defer func() {
			tracer.Store(nil)
			_ = provider.Shutdown(t.Context())
		}()
		ctx, r := StartReconcile(t.Context(), "rollout", "key", nil)
		wave := Span{Name: "wave"}
		for i := range clusters {
			wave.Links = append(wave.Links, traceid.Derive(strconv.Itoa(i)))
			Record(ctx, Span{Name: "admit", ID: wave.Links[i]})
		}
		Record(ctx, wave)
		r.End(nil)
		synctest.Wait()

		roots, links := 0, 0
		for _, span := range exporter.GetSpans() {
			if links += len(span.Links); span.Name == "admit" && !span.Parent.IsValid() {
				roots++
			}
		}
		if roots != clusters || links != clusters {
			t.Errorf("there are %d roots and %d links", roots, links)
		}
	})
}

func TestARetryStaysInTheTraceOfWhatItHasChanged(t *testing.T) {
	s := recordStandalone(t)
	work, causes := newWork("w"), []Cause{Because("edit")}
	ctx, first := StartReconcile(t.Context(), "first", "key", causes)
	Changed(ctx, "apply", work)
	first.End(errors.New("conflict"))

	unrelated := Followed(work, report("other", work, "X", Because("pods lost")))
	deploy("retry", newAddOn(), "", append(first.Retry(causes), unrelated)...)
	if parent := s.parentOf("reconcile retry").Name; parent != "reconcile first" {
		t.Errorf("the retry hangs from %q", parent)
	}
}
