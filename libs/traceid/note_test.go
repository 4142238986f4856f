package traceid

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
)

const context = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

var noon = time.Date(2026, 1, 1, 12, 0, 0, 500, time.UTC)

// If this test fails, two versions of Pennant cannot read each other's notes.
func TestTheFormOfANoteIsPinned(t *testing.T) {
	note := Note{Span: Parse(context), Generation: 3, Awaits: "RollingOut", Since: noon}
	list := note.Into(nil, noon)
	want := metav1.Condition{
		Type: "pennant.dev/Trace", Status: "True", Reason: "RollingOut", Message: context + " since 2026-01-01T12:00:00.0000005Z",
		ObservedGeneration: 3, LastTransitionTime: list[0].LastTransitionTime,
	}
	if list[0] != want || NoteIn(list) != note {
		t.Errorf("got %v, which reads as %v", list, NoteIn(list))
	}
}

func TestLatestIsTheNoteOfTheLastWrite(t *testing.T) {
	at := func(d time.Duration) metav1.Condition {
		return metav1.Condition{Type: "Available", LastTransitionTime: metav1.NewTime(noon.Add(d))}
	}
	note := Note{Span: Parse(context)}
	list := note.Into([]metav1.Condition{at(time.Minute)}, noon)
	if Latest(list) != note {
		t.Error("another writer's clock hides the note")
	}
	if list[0] = at(time.Hour); Latest(list).Span.Valid() {
		t.Error("the note is older than the status")
	}
}

func FuzzANoteIsWellFormedOrNone(f *testing.F) {
	f.Add("Settled", context)
	f.Add("RollingOut", context)
	f.Add("RollingOut", context+" since yesterday")
	f.Add("Settled", context+"\n")
	f.Add("Settled", "00-"+strings.Repeat("0", 32)+"-b7ad6b7169203331-01")
	f.Add(strings.Repeat("A", 1024), context+" since 2026-01-01T12:00:00Z")
	f.Add("a:b", context+" since 2026-01-01T12:00:00+02:00")
	f.Fuzz(func(t *testing.T, reason, message string) {
		note := NoteIn([]metav1.Condition{{Type: api.TraceCondition, Reason: reason, Message: message}})
		if note == (Note{}) {
			return
		}
		if !note.Span.Valid() || !strings.HasPrefix(message, note.Span.String()[:53]) || WaitNamed(note.Awaits) != note.Awaits ||
			note.Awaits == "" && (reason != "Settled" || len(message) != len(context)) {
			t.Errorf("got %v", note)
		}
	})
}
