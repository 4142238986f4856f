package applier

import (
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/applier/internal/drift"
	"pennant.dev/pennant/libs/applier/internal/truce"
	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
)

// memory is what passes and watches know about the sets of this replica. It only
// saves requests: everything in it can be found out again.
type memory struct {
	mu   sync.Mutex
	sets map[string]*setMemory
}

type setMemory struct {
	edition string
	objects map[manifest.ID]*recollection
	// unknownGroups have kinds that the set needs and the cluster does not serve.
	unknownGroups []string
	unknownSince  time.Time
}

// recollection is what is known of one object.
type recollection struct {
	// wanted is false of an object that is being removed.
	wanted  bool
	history drift.History
	// outcome and entry are those of the last visit, which was for the manifest with this digest.
	outcome  Outcome
	entry    inventory.Entry
	manifest [32]byte
	// staleErr says that the outcome's error is from before an edit of the set, which may cure it.
	staleErr bool
	// ended is how the Job with endedUID was seen to end by the watch.
	ended    inventory.End
	endedUID types.UID

	fights truce.Fights
	// undone stands for the changes that the last repair undid.
	undone drift.Digest

	// flight is the request that is under way, and slow says that the last one was slow.
	flight *flight
	slow   bool
	// tried are the inputs of the last write that was begun.
	tried drift.Digest
	// removeErr is why the last removal failed.
	removeErr error
}

// due returns why the object needs a visit now.
func (r *recollection) due(inputs drift.Digest, now time.Time) drift.Reason {
	why := r.history.Due(inputs, now)
	if why == drift.NotDue && r.endUntold() {
		return drift.Vanished
	}
	return why
}

// endUntold reports whether a visit found a Job gone before the watch told how it ended.
func (r *recollection) endUntold() bool {
	return r.outcome.Gone && r.entry.Run.End == "" && r.endOf(r.entry.UID) != ""
}

// endOf returns how a Job ended, if the watch has told.
func (r *recollection) endOf(job types.UID) inventory.End {
	if job == "" || job != r.endedUID {
		return ""
	}
	return r.ended
}

func newMemory() *memory { return &memory{sets: map[string]*setMemory{}} }

// begin fits the memory of a set to its objects. It returns since when the set
// has waited for unknownGroups.
func (m *memory) begin(set Set, wanted []manifest.ID, unknownGroups []string, now time.Time) time.Time {
	next := &setMemory{edition: set.Edition, objects: map[manifest.ID]*recollection{}, unknownGroups: unknownGroups, unknownSince: now}
	m.mu.Lock()
	defer m.mu.Unlock()
	last := m.sets[set.Key]
	if last == nil {
		last = &setMemory{}
	}
	edited := last.edition != next.edition
	if !edited && len(last.unknownGroups) > 0 {
		next.unknownSince = last.unknownSince
	}
	carry := func(id manifest.ID, wanted bool) {
		known := last.objects[id]
		switch {
		case next.objects[id] != nil:
			return
		case known == nil:
			known = &recollection{wanted: wanted}
		case known.wanted != wanted:
			known = &recollection{wanted: wanted, flight: known.flight, slow: known.slow}
		case edited:
			known.history.RetryNow(now)
			known.staleErr = known.outcome.Err != nil && !known.history.Last.Waits
		}
		next.objects[id] = known
	}
	for _, id := range wanted {
		carry(id, true)
	}
	for _, entry := range set.Inventory {
		carry(entry.ID, false)
	}
	m.sets[set.Key] = next
	return next.unknownSince
}

func (m *memory) forget(set string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.sets, set)
}

// recall returns a copy of what is known of an object.
func (m *memory) recall(key objectKey) (known recollection) {
	m.update(key, func(r *recollection) { known = *r })
	return known
}

// update edits what is known of an object that was given to begin.
func (m *memory) update(key objectKey, edit func(*recollection)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if set := m.sets[key.set]; set != nil && set.objects[key.id] != nil {
		edit(set.objects[key.id])
	}
}

// retryGroup ends the backoff of all that failed in an API group, and returns the sets concerned.
func (m *memory) retryGroup(group string, now time.Time) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var keys []string
	for key, set := range m.sets {
		concerned := slices.Contains(set.unknownGroups, group)
		if concerned {
			set.unknownSince = now
		}
		for id, known := range set.objects {
			if id.Group == group && known.outcome.Err != nil {
				known.history.RetryNow(now)
				concerned = true
			}
		}
		if concerned {
			keys = append(keys, key)
		}
	}
	return keys
}

// revisitAutoscaled has a set's truces with autoscalers looked at again, and
// reports whether it has any.
func (m *memory) revisitAutoscaled(key string) (found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, known := range m.sets[key].objects {
		if slices.ContainsFunc(known.entry.Truces, func(t Truce) bool { return t.Autoscaled }) {
			// A flight that is under way may have seen the autoscaler, so it counts for nothing.
			known.history.Last.Inputs, known.flight, found = drift.Digest{}, nil, true
		}
	}
	return found
}

func (m *memory) count() (counts Counts) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, set := range m.sets {
		for _, known := range set.objects {
			switch _, conflict := errors.AsType[*Conflict](known.outcome.Err); {
			case conflict:
				counts.InConflict++
			case errors.Is(known.outcome.Err, ErrPaused):
				counts.Paused++
			case len(known.outcome.Truces) > 0:
				counts.InTruce++
			}
		}
	}
	return counts
}
