package queue

import (
	"slices"
	"sync"
)

// line is the order of a queue that has no lanes: first come, first served, but for
// the keys that were hurried. It implements workqueue.Queue.
type line[K comparable] struct {
	mu          sync.Mutex
	hurried     map[K]bool
	ahead, rest []K
}

// hurry lets a key pass the others when it is next pushed or touched. A nil *line ignores it.
func (l *line[K]) hurry(key K) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hurried[key] = true
}

// Touch is called in the place of Push for a key that waits already.
func (l *line[K]) Touch(key K) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.hurried[key] {
		return
	}
	if i := slices.Index(l.rest, key); i >= 0 {
		l.ahead, l.rest = append(l.ahead, key), slices.Delete(l.rest, i, i+1)
	}
}

func (l *line[K]) Push(key K) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hurried[key] {
		l.ahead = append(l.ahead, key)
	} else {
		l.rest = append(l.rest, key)
	}
}

func (l *line[K]) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.ahead) + len(l.rest)
}

func (l *line[K]) Pop() (key K) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.ahead) > 0 {
		key, l.ahead = l.ahead[0], l.ahead[1:]
	} else {
		key, l.rest = l.rest[0], l.rest[1:]
	}
	delete(l.hurried, key)
	return key
}
