// Package drift decides when a manifest's object needs another look. It is why
// a settled work costs no requests, and why a failing one costs few.
// Losing its memory only means one look at everything.
package drift

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"pennant.dev/pennant/libs/applier/internal/object"
	"pennant.dev/pennant/libs/kubeclient"
)

const (
	firstRetry, maxRetry = 100 * time.Millisecond, time.Minute

	// maxLag is how long an event older than our own read is put down to a slow
	// watch. After that, the cluster must have been restored from a backup.
	maxLag = time.Minute
)

// Digest stands for a value that is only ever compared.
type Digest [16]byte

// DigestOf digests values that can be written as JSON.
func DigestOf(values ...any) Digest {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(values)
	return Digest(sum.Sum(nil))
}

// Sighting is an object at one moment. The zero value is an absent object.
type Sighting struct {
	UID             types.UID
	ResourceVersion string
	Paused          bool
	// content changes with whatever a manifest can set, and not with status
	// where the kind has a generation to tell them apart.
	content Digest
}

// Sight takes a sighting of an object, of which it reads metadata and, of a
// Job, how it ended.
func Sight(o *unstructured.Unstructured) Sighting {
	s := Sighting{UID: o.GetUID(), ResourceVersion: o.GetResourceVersion(), Paused: object.Paused(o)}
	if o.GetGeneration() == 0 {
		s.content = DigestOf(s.ResourceVersion)
	} else {
		s.content = DigestOf(o.GetGeneration(), o.GetLabels(), o.GetAnnotations(), o.GetOwnerReferences(), o.GetDeletionTimestamp(), object.EndOf(o))
	}
	return s
}

// Visit is the outcome of applying a manifest.
type Visit struct {
	// Inputs covers everything in the work that decides what is applied.
	Inputs Digest
	// Left is how the visit left the object. It is zero if that is unknown.
	Left      Sighting
	Began, At time.Time
	Err       error
	// Waits says that Err lasts until the object changes, so that there is no retry.
	Waits bool
	// Unfinished asks for a retry although there is no error.
	Unfinished bool
	// RetryAfter replaces the usual backoff after a failure.
	RetryAfter time.Duration
}

// Reason is why a visit is due.
type Reason int

const (
	// NotDue means that the last visit's outcome still stands.
	NotDue Reason = iota
	// Edited means that the manifest is new to us.
	Edited
	// PauseChanged means that the object was paused or resumed.
	PauseChanged
	// Drifted means that someone else changed the object.
	Drifted
	// Vanished means that someone else deleted it.
	Vanished
	// Failed means that it is time for another attempt.
	Failed
)

// History is what is remembered of one object. The zero value is due at once.
type History struct {
	Last Visit
	// SeenAt is when the watch last reported on the object.
	SeenAt time.Time
	// seen is what it reported, if that is news since the last visit.
	seen *Sighting

	failures int
	// failingSince is when the first of them began, or the first since an outage.
	failingSince, retryAt time.Time
}

// Observe notes a watch event, and reports whether it may call for a visit.
func (h *History) Observe(s Sighting, now time.Time) bool {
	h.seen, h.SeenAt = &s, now
	if h.isOldNews(now) {
		h.seen = nil
	}
	return h.drifted()
}

func (h *History) isOldNews(now time.Time) bool {
	age, err := resourceversion.CompareResourceVersion(h.seen.ResourceVersion, h.Last.Left.ResourceVersion)
	return err == nil && (age == 0 && h.seen.UID != "" || age < 0 && now.Sub(h.Last.At) < maxLag)
}

func (h *History) drifted() bool {
	return h.seen != nil && (h.seen.UID != h.Last.Left.UID || h.seen.content != h.Last.Left.content)
}

// Due returns why the object needs a visit now.
func (h *History) Due(inputs Digest, now time.Time) Reason {
	// If a failed visit never saw the object, an event says nothing about the failure.
	informative := h.failures == 0 || h.Last.Left.UID != ""
	switch drifted := informative && h.drifted(); {
	case inputs != h.Last.Inputs:
		return Edited
	case drifted && h.seen.Paused != h.Last.Left.Paused:
		return PauseChanged
	case drifted && h.seen.UID == "":
		return Vanished
	case drifted:
		return Drifted
	case h.failures > 0 && !now.Before(h.retryAt):
		return Failed
	}
	return NotDue
}

// RetryAt returns when a failed visit is next due, and otherwise zero.
func (h *History) RetryAt() time.Time { return h.retryAt }

// FailingFor returns how long visits had been failing when the last one did.
func (h *History) FailingFor() time.Duration { return h.Last.At.Sub(h.failingSince) }

// Finish ends a visit, and reports whether an event that came meanwhile may call for another.
// [History.Observe] could not tell, as it had only the visit before to compare with.
func (h *History) Finish(v Visit) (overtaken bool) {
	if v.Inputs != h.Last.Inputs {
		h.failures = 0
	}
	if h.failures == 0 || kubeclient.Outage(h.Last.Err) {
		h.failingSince = v.Began
	}
	h.Last = v
	if h.seen != nil && (h.isOldNews(v.At) || h.SeenAt.Before(v.Began)) {
		h.seen = nil
	}
	if v.Err == nil && !v.Unfinished || v.Waits {
		h.failures, h.retryAt = 0, time.Time{}
	} else {
		h.retryAt = v.At.Add(cmp.Or(v.RetryAfter, min(firstRetry<<min(h.failures, 16), maxRetry)))
		h.failures++
	}
	return h.drifted()
}

// RetryNow ends the wait after a failure, because its cause may be gone.
func (h *History) RetryNow(now time.Time) {
	if h.failures > 0 {
		h.failures, h.retryAt = 1, now
	}
}

// Backoff returns when to try again something that has failed since a given
// time. Waiting as long again doubles the wait, with no count to keep.
func Backoff(since, now time.Time) time.Time {
	return now.Add(min(max(now.Sub(since), firstRetry), maxRetry))
}
