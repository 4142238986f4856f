package objectwatch

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// poller schedules a stream's direct reads: of all its objects when the watch
// has a gap, and otherwise of those whose last read failed.
type poller struct {
	timer *time.Timer
	due   time.Time
	// continuous is set while there is no watch, and all after a gap in it.
	continuous, all bool
	running         bool
	delay           time.Duration
}

// pollAll reads every object, after at most the given time.
func (s *stream[K]) pollAll(after time.Duration) {
	s.watches.mu.Lock()
	defer s.watches.mu.Unlock()
	s.poller.all = true
	s.schedule(after)
}

// schedule brings the next poll forward. The caller holds the lock.
func (s *stream[K]) schedule(after time.Duration) {
	p, due := &s.poller, time.Now().Add(after)
	if p.running || p.timer != nil && p.due.Before(due) {
		return
	}
	if p.timer != nil && !p.timer.Stop() {
		return
	}
	p.timer, p.due = time.AfterFunc(after, s.poll), due
}

func (s *stream[K]) poll() {
	for _, name := range s.beginPoll() {
		if s.read(s.ctx, name, nil) != nil {
			return
		}
	}
	s.endPoll()
}

func (s *stream[K]) beginPoll() []string {
	s.watches.mu.Lock()
	defer s.watches.mu.Unlock()
	p := &s.poller
	names := s.names(p.all || p.continuous)
	p.timer, p.running, p.all = nil, true, false
	return names
}

func (s *stream[K]) endPoll() {
	s.watches.mu.Lock()
	defer s.watches.mu.Unlock()
	p, interval := &s.poller, s.watches.opts.PollInterval
	p.running = false
	switch {
	case p.continuous:
		s.schedule(wait.Jitter(interval, 0.1))
	case p.all:
		s.schedule(0)
	case len(s.names(false)) > 0:
		p.delay = min(max(2*p.delay, firstRetry), interval)
		s.schedule(p.delay)
	default:
		p.delay = 0
	}
}

// names lists all objects, or the unreadable ones. The caller holds the lock.
func (s *stream[K]) names(all bool) []string {
	var names []string
	for name, entries := range s.entries {
		if all || slices.ContainsFunc(entries, func(e *entry[K]) bool { return e.err != nil }) {
			names = append(names, name)
		}
	}
	return names
}

// read gets one object for all its owners, and tells those other than caller.
// It fails only if ctx ends: any other error is a state of the object.
func (s *stream[K]) read(ctx context.Context, name string, caller *entry[K]) error {
	for {
		since := s.begin(name)
		if len(since) == 0 {
			return nil
		}
		object, err := s.get(ctx, name)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if s.record(since, object, err, caller) {
			return nil
		}
	}
}

// begin notes how far each entry of an object has come, before a read of it.
func (s *stream[K]) begin(name string) map[*entry[K]]uint64 {
	s.watches.mu.Lock()
	defer s.watches.mu.Unlock()
	since := make(map[*entry[K]]uint64, len(s.entries[name]))
	for _, e := range s.entries[name] {
		since[e] = e.updates
	}
	return since
}

// record stores the result of a read, and reports whether that settled it.
func (s *stream[K]) record(since map[*entry[K]]uint64, object metav1.Object, err error, caller *entry[K]) bool {
	var changes []change[K]
	allSettled := true

	s.watches.mu.Lock()
	for e, updates := range since {
		var next State
		if err == nil {
			next = stateOf(object, e.fields)
		} else if !apierrors.IsNotFound(err) {
			next.Err = err
		}
		changed, settled := e.applyRead(next, updates)
		allSettled = allSettled && settled
		if changed && e != caller {
			changes = append(changes, change[K]{e, e.state()})
		}
		if e.err != nil && !s.poller.continuous {
			s.schedule(max(s.poller.delay, firstRetry))
		}
	}
	s.watches.mu.Unlock()

	s.watches.notify(changes)
	return allSettled
}
