package render

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
)

// children bounds the child processes, and so their memory.
var children = &slots{free: 3, held: map[chartID]int{}}

type chartID = [sha256.Size]byte

// slots are given out in the order of asking, except that the last one goes only to
// a chart that holds none. A chart that loops therefore never keeps another waiting.
type slots struct {
	mu      sync.Mutex
	free    int
	held    map[chartID]int
	waiting []*ticket
}

type ticket struct {
	chart   chartID
	granted chan struct{}
}

func (s *slots) acquire(ctx context.Context, chart chartID) (release func(), err error) {
	t := &ticket{chart, make(chan struct{})}
	s.update(func() { s.waiting = append(s.waiting, t) })
	release = func() { s.update(func() { s.withdraw(t) }) }
	select {
	case <-t.granted:
		return release, nil
	case <-ctx.Done():
		release()
		return nil, ctx.Err()
	}
}

func (s *slots) withdraw(t *ticket) {
	if i := slices.Index(s.waiting, t); i >= 0 {
		s.waiting = slices.Delete(s.waiting, i, i+1)
		return
	}
	s.free++
	if s.held[t.chart]--; s.held[t.chart] == 0 {
		delete(s.held, t.chart)
	}
}

// update makes a change, and gives out what that allows.
func (s *slots) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.waiting = slices.DeleteFunc(s.waiting, func(t *ticket) bool {
		if s.free == 0 || s.free == 1 && s.held[t.chart] > 0 {
			return false
		}
		s.free--
		s.held[t.chart]++
		close(t.granted)
		return true
	})
}
