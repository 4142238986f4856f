package controller

import (
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/services/work-status/internal/report"
)

// A work's status is written at once, until it has used up its burst. From then
// on changes are merged into one write an interval.
const (
	writeBurst    = 10
	writeInterval = 500 * time.Millisecond
)

// memory is what is remembered of one work. It only saves requests: a replica
// without it reads everything afresh. One worker uses it at a time.
type memory struct {
	uid    types.UID
	writes *rate.Limiter
	// readFor is the revision since which all objects have been read.
	readFor revision
	// agreedAt is the last version of the work whose status was found or made
	// right, for the objects as they are in states.
	agreedAt string
	states   []objectwatch.State
	// digest is that of the status last decided on.
	digest string
	// slow is true if its rules ran out of time when last evaluated.
	slow bool
	// recheckAt is when time alone changes the status last decided on, or zero.
	recheckAt time.Time
	// doubted is set, by any goroutine, when something that explains an object has changed.
	doubted atomic.Bool
}

// revision says how far a work's spec, and the applier, have come.
type revision struct {
	spec, applied int64
	unapplied     int
}

func revisionOf(work *workv1.ManifestWork) revision {
	mem := revision{spec: work.Generation, applied: conditions.Get(work.Status.Conditions, workv1.WorkApplied).ObservedGeneration}
	for _, entry := range work.Status.ResourceStatus.Manifests {
		if report.Unapplied(work, entry) {
			mem.unapplied++
		}
	}
	return mem
}

func (c *controller) memoryOf(work *workv1.ManifestWork) *memory {
	c.mu.Lock()
	defer c.mu.Unlock()
	mem := c.memories[work.Name]
	if mem == nil || mem.uid != work.UID {
		mem = &memory{uid: work.UID, writes: rate.NewLimiter(rate.Every(writeInterval), writeBurst)}
		c.memories[work.Name] = mem
	}
	return mem
}

// forget lets go of a work that is gone, or is now another replica's.
func (c *controller) forget(name string) {
	c.objects.Forget(name)
	c.assessor.Forget(name)
	c.contest.Forget(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.memories, name)
}

// doubt has a work judged again, though its objects are as they were.
func (c *controller) doubt(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if mem := c.memories[name]; mem != nil {
		mem.doubted.Store(true)
	}
}

// untilNextWrite is zero or less if the work may be written now.
func (mem *memory) untilNextWrite() time.Duration {
	return time.Duration((1 - mem.writes.Tokens()) * float64(writeInterval))
}

// agrees reports whether the last judgement stands. One that does not never stands again,
// since the next replaces its timer and its watches even if its write then fails.
func (mem *memory) agrees(work *workv1.ManifestWork, states []objectwatch.State) bool {
	due := mem.doubted.Swap(false) || !mem.recheckAt.IsZero() && !time.Now().Before(mem.recheckAt)
	if due || mem.agreedAt != work.ResourceVersion || !slices.EqualFunc(mem.states, states, objectwatch.State.Equal) {
		mem.states = nil
		return false
	}
	return true
}
