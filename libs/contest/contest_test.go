package contest

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// fight writes "ours" n times, each as soon as it may, and returns the waits.
func fight(tracker *Tracker[string], now *time.Time, n int) (waits []time.Duration, reports int) {
	for range n {
		var wait time.Duration
		if yield := tracker.Check("k", "ours", *now); yield.Active() {
			wait, *now = yield.Until.Sub(*now), yield.Until
			if yield.First {
				reports++
			}
		}
		tracker.Wrote("k", "ours", *now)
		waits = append(waits, wait/time.Second)
	}
	return waits, reports
}

func TestYieldsGrowAndAreReportedOnce(t *testing.T) {
	waits, reports := fight(New[string]("test"), new(time.Unix(1000, 0)), 14)
	if diff := cmp.Diff([]time.Duration{0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}, waits); diff != "" {
		t.Errorf("waits in seconds (-want +got):\n%s", diff)
	}
	if reports != 1 {
		t.Errorf("the contest was reported %d times", reports)
	}
}

func TestWhatEndsAContest(t *testing.T) {
	for name, end := range map[string]func(*Tracker[string], *time.Time){
		"the value stands": func(_ *Tracker[string], now *time.Time) { *now = now.Add(time.Hour) },
		"its reason ends":  func(tracker *Tracker[string], _ *time.Time) { tracker.Forget("k") },
		"there is news": func(tracker *Tracker[string], now *time.Time) {
			if !tracker.Check("k", "news", *now).Active() {
				tracker.Wrote("k", "news", *now)
			}
		},
	} {
		tracker, now := New[string]("test"), new(time.Unix(1000, 0))
		fight(tracker, now, 8)
		end(tracker, now)
		if waits, _ := fight(tracker, now, 4); !cmp.Equal([]time.Duration{0, 0, 0, 1}, waits) {
			t.Errorf("after %s, the waits are %d", name, waits)
		}
	}
}
