package controller

import (
	"errors"
	"slices"
	"sync"
	"time"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/work-apply/internal/drift"
	"pennant.dev/pennant/services/work-apply/internal/object"
)

// memory is what reconciles and watches know about the works of this replica.
// It only saves requests: everything in it can be found out again.
type memory struct {
	mu    sync.Mutex
	works map[string]*workMemory
}

type workMemory struct {
	edition drift.Digest
	objects map[workv1.ResourceIdentifier]*drift.History
	// unknownGroups have kinds that the work needs and the cluster does not serve.
	unknownGroups []string
	unknownSince  time.Time
}

func newMemory() *memory { return &memory{works: map[string]*workMemory{}} }

// begin fits the memory of a work to its manifests. Any edit of the work, even
// of a label, retries its failures at once. It returns since when the work has
// waited for unknownGroups.
func (m *memory) begin(work *workv1.ManifestWork, ids []workv1.ResourceIdentifier, unknownGroups []string, now time.Time) time.Time {
	next := &workMemory{
		edition:       drift.DigestOf(work.UID, work.Generation, work.Labels),
		objects:       make(map[workv1.ResourceIdentifier]*drift.History, len(ids)),
		unknownGroups: unknownGroups,
		unknownSince:  now,
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	last := m.works[work.Name]
	if last == nil {
		last = &workMemory{}
	}
	edited := last.edition != next.edition
	if !edited && len(last.unknownGroups) > 0 {
		next.unknownSince = last.unknownSince
	}
	for _, id := range ids {
		history := last.objects[id]
		if history == nil {
			history = &drift.History{}
		} else if edited {
			history.RetryNow(now)
		}
		next.objects[id] = history
	}
	m.works[work.Name] = next
	return next.unknownSince
}

func (m *memory) forget(work string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.works, work)
}

// history returns a copy of what is known of an object that was given to begin.
func (m *memory) history(work string, id workv1.ResourceIdentifier) drift.History {
	m.mu.Lock()
	defer m.mu.Unlock()
	return *m.works[work].objects[id]
}

// finish returns when to retry a visit that failed.
func (m *memory) finish(work string, id workv1.ResourceIdentifier, visit drift.Visit) time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	history := m.works[work].objects[id]
	history.Finish(visit)
	return history.RetryAt()
}

// observe reports whether a watch event calls for a reconcile. Any event does
// for an object without a history, which is one that is being released.
func (m *memory) observe(work string, id workv1.ResourceIdentifier, sighting drift.Sighting) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if w := m.works[work]; w != nil && w.objects[id] != nil {
		return w.objects[id].Observe(sighting, time.Now())
	}
	return true
}

// retryGroup ends the backoff of all that failed in an API group, and returns the works concerned.
func (m *memory) retryGroup(group string, now time.Time) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var works []string
	for name, w := range m.works {
		concerned := slices.Contains(w.unknownGroups, group)
		if concerned {
			w.unknownSince = now
		}
		for id, history := range w.objects {
			if id.Group == group && history.Last.Err != nil {
				history.RetryNow(now)
				concerned = true
			}
		}
		if concerned {
			works = append(works, name)
		}
	}
	return works
}

func (m *memory) countPaused() (paused float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range m.works {
		for _, history := range w.objects {
			if errors.Is(history.Last.Err, object.ErrPaused) {
				paused++
			}
		}
	}
	return paused
}
