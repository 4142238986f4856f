package queue

import (
	"cmp"
	"slices"
	"sync"
)

// lanes is the order of a queue whose keys are grouped. The lanes take turns, and
// one gets another worker only while it holds fewer than are free. A slow lane so
// holds half of the workers at most, a second one half of the rest, and so on.
//
// It implements workqueue.Queue. A nil *lanes ignores staff and done.
type lanes[K comparable] struct {
	laneOf func(K) string

	mu      sync.Mutex
	free    int
	running map[string]int
	waiting map[string][]K
	turns   []string // The lanes that have waiting keys, the next one first.
}

func newLanes[K comparable](laneOf func(K) string) *lanes[K] {
	return &lanes[K]{laneOf: laneOf, running: map[string]int{}, waiting: map[string][]K{}}
}

func (l *lanes[K]) staff(workers int) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.free = workers
}

func (*lanes[K]) Touch(K) {}

func (l *lanes[K]) Push(key K) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lane := l.laneOf(key)
	if len(l.waiting[lane]) == 0 {
		l.turns = append(l.turns, lane)
	}
	l.waiting[lane] = append(l.waiting[lane], key)
}

// Len counts the keys that a worker may take now.
func (l *lanes[K]) Len() (keys int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, lane := range l.turns {
		if l.open(lane) {
			keys += len(l.waiting[lane])
		}
	}
	return keys
}

func (l *lanes[K]) open(lane string) bool { return l.running[lane] < l.free }

// Pop follows a Len above zero. Only done can come in between, and it closes no lane.
// It serves the lane that holds the fewest workers, and of those the one whose turn it is.
func (l *lanes[K]) Pop() K {
	l.mu.Lock()
	defer l.mu.Unlock()
	lane := slices.MinFunc(l.turns, func(a, b string) int { return cmp.Compare(l.running[a], l.running[b]) })
	turn := slices.Index(l.turns, lane)
	key, rest := l.waiting[lane][0], l.waiting[lane][1:]
	l.turns = slices.Delete(l.turns, turn, turn+1)
	if len(rest) > 0 {
		l.waiting[lane], l.turns = rest, append(l.turns, lane)
	} else {
		delete(l.waiting, lane)
	}
	l.running[lane]++
	l.free--
	return key
}

// done needs to wake nobody: the worker that calls it asks for a key next, and Pop's
// choice leaves no lane open that done has opened.
func (l *lanes[K]) done(key K) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	lane := l.laneOf(key)
	if l.running[lane]--; l.running[lane] == 0 {
		delete(l.running, lane)
	}
	l.free++
}
