package ui

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

const (
	readTimeout = 10 * time.Second
	// forgetAfter is how long an answer is kept that no page asks for.
	forgetAfter = 30 * time.Second
)

var errPending = errors.New("the hub has yet to answer")

// recent keeps the answers to reads that the feed does not cover. So a page that is drawn
// several times a second asks the hub far less often, and a slow answer does not hold it up.
type recent[T any] struct {
	maxAge time.Duration

	mu      sync.Mutex
	answers map[string]*answer[T]
}

type answer[T any] struct {
	value T
	err   error

	version     string
	read, asked time.Time
	// reading is closed when the read that is under way ends. It is nil if none is.
	reading chan struct{}
}

// get returns the answer for a key. It reads again if that is old, or is for another version
// of what it depends on, and waits for the read until ctx ends. While the hub is out of
// reach, it returns the last value along with the error.
func (r *recent[T]) get(ctx context.Context, key, version string, read func(context.Context) (T, error)) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.answers, func(_ string, a *answer[T]) bool { return time.Since(a.asked) > forgetAfter })
	a := r.answers[key]
	if a == nil {
		if a = (&answer[T]{err: errPending}); r.answers == nil {
			r.answers = map[string]*answer[T]{}
		}
		r.answers[key] = a
	}
	a.asked = time.Now()
	// A read that is under way may be for an earlier version, and is then followed by ours.
	for started := false; !started && (a.version != version || time.Since(a.read) > r.maxAge); {
		if started = a.reading == nil; started {
			a.reading = make(chan struct{})
			go r.refresh(context.WithoutCancel(ctx), a, version, read)
		}
		if !r.await(ctx, a.reading) {
			break
		}
	}
	return a.value, a.err
}

func (r *recent[T]) await(ctx context.Context, reading chan struct{}) (ended bool) {
	r.mu.Unlock()
	defer r.mu.Lock()
	select {
	case <-reading:
		return true
	case <-ctx.Done():
		return false
	}
}

func (r *recent[T]) refresh(ctx context.Context, a *answer[T], version string, read func(context.Context) (T, error)) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	value, err := read(ctx)

	r.mu.Lock()
	defer r.mu.Unlock()
	if !unreachable(err) {
		a.value = value
	}
	close(a.reading)
	a.err, a.version, a.read, a.reading = err, version, time.Now(), nil
}
