// Package contest notices that another writer keeps undoing a value, and makes us
// yield for longer and longer. Two controllers that each answer the other at once
// would otherwise write as fast as the API server lets them.
package contest

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const (
	// freeWrites is how often a value is written before it counts as contested.
	freeWrites = 3
	firstHold  = time.Second
	maxHold    = 5 * time.Minute
	// truce is how long a value must stand, after any hold, to end a contest.
	truce = time.Minute
)

var yields = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "pennant_yielded_writes_total", Help: "Writes that were held back because another writer keeps undoing them.",
}, []string{"controller"})

// Tracker remembers the last value written under each key. A value is any string
// that is equal when the writes are, such as a status and reason, or a hash.
type Tracker[K comparable] struct {
	yields prometheus.Counter

	mu      sync.Mutex
	records map[K]*record
	swept   time.Time
}

type record struct {
	value  string
	writes int
	until  time.Time // The same value is not written again before this.
	held   bool      // A write has been held back since the last one.
	known  bool      // The contest has been reported.
}

// Hold is a decision to yield. Its zero value lets the write go ahead.
type Hold struct {
	// Until is when to try again.
	Until time.Time
	// First is set once in a contest, which is the time to record an Event.
	First bool
}

// Active reports whether the write must wait.
func (h Hold) Active() bool { return !h.Until.IsZero() }

// New returns the tracker of a controller.
func New[K comparable](controller string) *Tracker[K] {
	return &Tracker[K]{yields: yields.WithLabelValues(controller), records: map[K]*record{}}
}

// Check is called when value is about to be written. A value other than the last
// one written is news, and is never held.
func (t *Tracker[K]) Check(key K, value string, now time.Time) Hold {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.records[key]
	if r == nil || r.value != value || !now.Before(r.until) {
		return Hold{}
	}
	if !r.held {
		t.yields.Inc()
	}
	hold := Hold{Until: r.until, First: !r.known}
	r.held, r.known = true, true
	return hold
}

// Wrote is called when value has been written.
func (t *Tracker[K]) Wrote(key K, value string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sweep(now)
	r := t.records[key]
	if r == nil || r.value != value || r.over(now) {
		r = &record{value: value}
		t.records[key] = r
	}
	r.writes++
	r.until, r.held = now, false
	if extra := r.writes - freeWrites; extra >= 0 {
		r.until = now.Add(min(firstHold<<min(extra, 16), maxHold))
	}
}

// Forget is called when writing the same value again would be legitimate, because
// the reason for it ended in between.
func (t *Tracker[K]) Forget(key K) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.records, key)
}

func (r *record) over(now time.Time) bool { return now.Sub(r.until) > truce }

func (t *Tracker[K]) sweep(now time.Time) {
	if now.Sub(t.swept) < truce {
		return
	}
	t.swept = now
	for key, r := range t.records {
		if r.over(now) {
			delete(t.records, key)
		}
	}
}
