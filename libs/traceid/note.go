package traceid

import (
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
)

const (
	// reasonSettled is that of a note in which nothing is awaited.
	reasonSettled = "Settled"
	// reasonOther stands for a wait whose own reason is not fit to name a span.
	reasonOther = "Other"
	since       = " since "
)

var fitReason = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,47}$`)

// Note is the trace context in a status. A managed cluster can write anything
// there, so it may place spans, and must never decide anything else.
type Note struct {
	// Span is the reconcile that last wrote the status, at this Generation of the object.
	Span       Span
	Generation int64
	// Awaits is the reason why the change has not arrived yet, and Since when that
	// has been so. Both are unset once it has arrived or failed.
	Awaits string
	Since  time.Time
}

// WaitNamed returns a reason, which may be a cluster's word, as [Note.Awaits] takes it.
func WaitNamed(reason string) string {
	if reason == "" || fitReason.MatchString(reason) && reason != reasonSettled {
		return reason
	}
	return reasonOther
}

// NoteIn returns the note in a list of conditions, or the zero Note if there is
// none or any part of it is malformed.
func NoteIn(list []metav1.Condition) Note {
	i := slices.IndexFunc(list, isNote)
	if i < 0 {
		return Note{}
	}
	c := list[i]
	context, stamp, waits := strings.Cut(c.Message, since)
	note := Note{Span: Parse(context), Generation: c.ObservedGeneration}
	if !note.Span.Valid() || waits == (c.Reason == reasonSettled) || !fitReason.MatchString(c.Reason) {
		return Note{}
	}
	if waits {
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			return Note{}
		}
		note.Awaits, note.Since = c.Reason, at.UTC()
	}
	return note
}

// Latest is [NoteIn] for a reader who has not seen the status change. A writer
// that knows nothing of notes leaves the last one in place, and that is not returned.
func Latest(list []metav1.Condition) Note {
	i := slices.IndexFunc(list, isNote)
	if i < 0 || slices.ContainsFunc(list, func(c metav1.Condition) bool { return list[i].LastTransitionTime.Before(&c.LastTransitionTime) }) {
		return Note{}
	}
	return NoteIn(list)
}

// Into returns a copy of a list of conditions with this note, or for the zero Note with none.
func (n Note) Into(list []metav1.Condition, now time.Time) []metav1.Condition {
	list = slices.DeleteFunc(slices.Clone(list), isNote)
	if !n.Span.Valid() {
		return list
	}
	note := metav1.Condition{
		Type: api.TraceCondition, Status: metav1.ConditionTrue, Reason: reasonSettled, Message: n.Span.String(),
		ObservedGeneration: n.Generation, LastTransitionTime: metav1.NewTime(now).Rfc3339Copy(),
	}
	if n.Awaits != "" {
		// A condition's own time is in whole seconds, and most waits are shorter.
		note.Reason, note.Message = WaitNamed(n.Awaits), note.Message+since+n.Since.UTC().Format(time.RFC3339Nano)
	}
	for _, c := range list { // Another writer's clock may be ahead of ours.
		if note.LastTransitionTime.Before(&c.LastTransitionTime) {
			note.LastTransitionTime = c.LastTransitionTime
		}
	}
	return append(list, note)
}

func isNote(c metav1.Condition) bool { return c.Type == api.TraceCondition }
