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
	firstYield = time.Second
	maxYield   = 5 * time.Minute
	// quietPeriod is how long a value must stand, after any yield, to end a contest.
	quietPeriod = time.Minute
)

var yields = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "pennant_yielded_writes_total", Help: "Writes that were held back because another writer keeps undoing them.",
}, []string{"controller"})

// Tracker remembers the last value written under each key. A value is any string
// that is equal when the writes are, such as a status and reason, or a hash.
type Tracker[K comparable] struct {
	yields prometheus.Counter

	mu       sync.Mutex
	contests map[K]*contest
	swept    time.Time
}

type contest struct {
	value   string
	writes  int
	until   time.Time // The same value is not written again before this.
	yielded bool      // A write has been put off since the last one.
	known   bool      // The contest has been reported.
}

// Yield is a decision to yield. Its zero value lets the write go ahead.
type Yield struct {
	// Until is when to try again.
	Until time.Time
	// First is set once in a contest, which is the time to record an Event.
	First bool
}

// Hold is the former name of [Yield].
//
// Deprecated: Use [Yield].
type Hold = Yield

// Active reports whether the write must wait.
func (y Yield) Active() bool { return !y.Until.IsZero() }

// New returns the tracker of a controller.
func New[K comparable](controller string) *Tracker[K] {
	return &Tracker[K]{yields: yields.WithLabelValues(controller), contests: map[K]*contest{}}
}

// Check is called when value is about to be written. A value other than the last
// one written is news, and never has to wait.
func (t *Tracker[K]) Check(key K, value string, now time.Time) Yield {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.contests[key]
	if c == nil || c.value != value || !now.Before(c.until) {
		return Yield{}
	}
	if !c.yielded {
		t.yields.Inc()
	}
	yield := Yield{Until: c.until, First: !c.known}
	c.yielded, c.known = true, true
	return yield
}

// Wrote is called when value has been written.
func (t *Tracker[K]) Wrote(key K, value string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sweep(now)
	c := t.contests[key]
	if c == nil || c.value != value || c.over(now) {
		c = &contest{value: value}
		t.contests[key] = c
	}
	c.writes++
	c.until, c.yielded = now, false
	if extra := c.writes - freeWrites; extra >= 0 {
		c.until = now.Add(min(firstYield<<min(extra, 16), maxYield))
	}
}

// Forget is called when writing the same value again would be legitimate, because
// the reason for it ended in between.
func (t *Tracker[K]) Forget(key K) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.contests, key)
}

func (c *contest) over(now time.Time) bool { return now.Sub(c.until) > quietPeriod }

func (t *Tracker[K]) sweep(now time.Time) {
	if now.Sub(t.swept) < quietPeriod {
		return
	}
	t.swept = now
	for key, c := range t.contests {
		if c.over(now) {
			delete(t.contests, key)
		}
	}
}
