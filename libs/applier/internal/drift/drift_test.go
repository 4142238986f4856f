package drift

import (
	"errors"
	"net/url"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier/internal/object"
)

var (
	start  = time.Unix(1000, 0)
	inputs = DigestOf("manifest")
)

func sight(version string, generation int64, annotations map[string]string) Sighting {
	o := &unstructured.Unstructured{}
	o.SetUID("u")
	o.SetResourceVersion(version)
	o.SetGeneration(generation)
	o.SetAnnotations(annotations)
	return Sight(o)
}

func TestWhatAnEventCallsFor(t *testing.T) {
	for name, tc := range map[string]struct {
		left, seen Sighting
		after      time.Duration
		want       Reason
	}{
		"our own write":             {sight("5", 1, nil), sight("5", 1, nil), 0, NotDue},
		"a late event":              {sight("5", 2, nil), sight("4", 1, nil), 0, NotDue},
		"a late deletion":           {sight("5", 1, nil), Sighting{ResourceVersion: "4"}, 0, NotDue},
		"a restored cluster":        {sight("5", 2, nil), sight("4", 1, nil), time.Hour, Drifted},
		"status":                    {sight("5", 1, nil), sight("6", 1, nil), 0, NotDue},
		"spec":                      {sight("5", 1, nil), sight("6", 2, nil), 0, Drifted},
		"metadata":                  {sight("5", 1, nil), sight("6", 1, map[string]string{"a": "b"}), 0, Drifted},
		"a kind with no generation": {sight("5", 0, nil), sight("6", 0, nil), 0, Drifted},
		"the brake":                 {sight("5", 1, nil), sight("6", 1, map[string]string{api.PausedAnnotation: "true"}), 0, PauseChanged},
		"a deletion":                {sight("5", 1, nil), Sighting{ResourceVersion: "6"}, 0, Vanished},
		"still absent":              {Sighting{}, Sighting{}, 0, NotDue},
	} {
		visit, now := Visit{Inputs: inputs, Left: tc.left, Began: start, At: start}, start.Add(tc.after)
		var after, during History
		after.Finish(visit)
		if woken := after.Observe(tc.seen, now); woken != (tc.want != NotDue) {
			t.Errorf("%s, after the visit: wakes the set: %t", name, woken)
		}
		during.Observe(tc.seen, now)
		visit.At = now
		if woken := during.Finish(visit); tc.after == 0 && woken != (tc.want != NotDue) {
			t.Errorf("%s, during the visit: wakes the set: %t", name, woken)
		}
		if got := after.Due(inputs, now); got != tc.want {
			t.Errorf("%s, after the visit: got %v, want %v", name, got, tc.want)
		}
		if got := during.Due(inputs, now); tc.after == 0 && got != tc.want {
			t.Errorf("%s, during the visit: got %v, want %v", name, got, tc.want)
		}
	}
}

func TestAnOutageIsNoPartOfHowLongAVisitHasFailed(t *testing.T) {
	var h History
	down, busy := &url.Error{Err: syscall.ECONNREFUSED}, errors.New("busy")
	for minute, err := range []error{busy, down, down, busy, busy} {
		at := start.Add(time.Duration(minute) * time.Minute)
		h.Finish(Visit{Inputs: inputs, Began: at, At: at.Add(time.Second), Err: err})
	}
	if got, want := h.FailingFor(), time.Minute+time.Second; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFailuresBackOffUpToALimit(t *testing.T) {
	var h History
	now := start
	for i := range 100 {
		h.Finish(Visit{Inputs: inputs, At: now, Err: errors.New("refused")})
		h.Observe(sight("9", int64(i+1), nil), now)
		if got, want := h.RetryAt().Sub(now), min(firstRetry<<min(i, 20), maxRetry); got != want || h.Due(inputs, now) != NotDue {
			t.Fatalf("failure %d waits %s, want %s", i, got, want)
		}
		if now = h.RetryAt(); h.Due(inputs, now) != Failed {
			t.Fatalf("failure %d is not retried", i)
		}
	}
	h.Finish(Visit{Inputs: inputs, At: now, Err: object.ErrPaused, Waits: true})
	if !h.RetryAt().IsZero() {
		t.Error("a paused object is polled")
	}
}
