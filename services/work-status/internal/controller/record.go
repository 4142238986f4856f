package controller

import (
	"slices"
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

// record is what is remembered of one work. It only saves requests: a replica
// without it reads everything afresh. One worker uses it at a time.
type record struct {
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
}

// revision says how far a work's spec, and the applier, have come.
type revision struct {
	spec, applied int64
	unapplied     int
}

func revisionOf(work *workv1.ManifestWork) revision {
	r := revision{spec: work.Generation, applied: conditions.Get(work.Status.Conditions, workv1.WorkApplied).ObservedGeneration}
	for _, entry := range work.Status.ResourceStatus.Manifests {
		if report.Unapplied(work, entry) {
			r.unapplied++
		}
	}
	return r
}

func (c *controller) recordOf(work *workv1.ManifestWork) *record {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.records[work.Name]
	if r == nil || r.uid != work.UID {
		r = &record{uid: work.UID, writes: rate.NewLimiter(rate.Every(writeInterval), writeBurst)}
		c.records[work.Name] = r
	}
	return r
}

// release lets go of a work that is gone, or is now another replica's.
func (c *controller) release(name string) {
	c.objects.Release(name)
	c.contest.Forget(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.records, name)
}

// untilNextWrite is zero or less if the work may be written now.
func (r *record) untilNextWrite() time.Duration {
	return time.Duration((1 - r.writes.Tokens()) * float64(writeInterval))
}

func (r *record) agrees(work *workv1.ManifestWork, states []objectwatch.State) bool {
	return r.agreedAt == work.ResourceVersion && slices.EqualFunc(r.states, states, objectwatch.State.Equal)
}
