// Package telemetry gives every service its logs, metrics and traces. A
// controller needs little of it: it passes a Cause when it enqueues a key, and
// the queue, the patcher and the clients record the rest. Spans are held back
// until a reconcile ends, because their IDs are derived from the writes that it
// made, and because a reconcile that changes nothing leaves no trace.
package telemetry

import (
	"reflect"
	"time"

	"go.opentelemetry.io/otel/trace"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"pennant.dev/pennant/libs/traceid"
)

// Object is any Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Cause says why a key was enqueued, and when.
type Cause struct {
	at     time.Time
	what   string
	parent trace.SpanContext
	link   trace.SpanContext
	edit   bool
	// earlier is what another queue has done about it since.
	earlier *step
}

func (c Cause) isEdit() bool { return c.edit }

// Edit marks a cause as a new change, which does not join the trace of one that is
// still under way.
func (c Cause) Edit() Cause {
	c.edit = true
	return c
}

// Under makes a cause continue from a span, unless that is the zero Span.
func (c Cause) Under(parent traceid.Span) Cause {
	if parent.Valid() && tracing() {
		c.parent = contextOf(parent)
	}
	return c
}

// Because is a cause that no object stands for, such as "leader lost".
func Because(what string) Cause {
	return Cause{at: time.Now(), what: what}
}

// Observed is a change that came from outside Pennant, so a trace starts at it.
// Trace context that the user put on the object is linked.
func Observed(obj Object) Cause {
	cause := Cause{at: time.Now()}
	if tracing() {
		cause.what = kindOf(obj) + " " + nameOf(obj)
		cause.link = carriedBy(obj)
	}
	return cause
}

// Followed is a change that another Pennant controller may have written, so the
// writer's trace goes on. For an object that is new, before is nil.
func Followed(before, after Object) Cause {
	cause := Observed(after)
	if list, _ := conditionsOf(after); !tracing() || !followed(after) && list == nil {
		return cause
	}
	cause.link = trace.SpanContext{}
	switch note := noteOn(after); {
	case before == nil, before.GetGeneration() != after.GetGeneration(), reflect.DeepEqual(StatusOf(before), StatusOf(after)):
		cause.parent = rolloutOf(after)
	case note.Span.Valid() && note.Span != noteOn(before).Span: // A writer that is too old for notes leaves the last.
		cause.parent = contextOf(note.Span)
	case followed(after):
		cause.parent = derive(before, after)
	}
	return cause
}

// StatusOf returns the status of an object of any kind, or nil if it has none.
func StatusOf(obj Object) any {
	if u, ok := obj.(runtime.Unstructured); ok {
		return u.UnstructuredContent()["status"]
	}
	if status := reflect.ValueOf(obj).Elem().FieldByName("Status"); status.IsValid() {
		return status.Addr().Interface()
	}
	return nil
}

// kindOf falls back on the Go type, because typed clients clear the kind.
func kindOf(obj Object) string {
	if kind := obj.GetObjectKind().GroupVersionKind().Kind; kind != "" {
		return kind
	}
	return reflect.TypeOf(obj).Elem().Name()
}

func nameOf(obj Object) string {
	if obj.GetNamespace() == "" {
		return obj.GetName()
	}
	return obj.GetNamespace() + "/" + obj.GetName()
}
