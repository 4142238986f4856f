package objectwatch

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// firstRetry doubles with each failure, up to the poll interval.
	firstRetry = 100 * time.Millisecond
	// watchLifetime, with jitter, is how long one watch request lasts.
	watchLifetime = 5 * time.Minute
	// shortWatch is the least time that a watch without events must last to
	// count as working. client-go reports a dropped connection as an empty watch.
	shortWatch = time.Second
)

var errWatchClosed = errors.New("the watch closed as soon as it opened")

// stream keeps the entries of one scope current.
type stream[K comparable] struct {
	*source
	watches *Watches[K]
	ctx     context.Context
	stop    context.CancelFunc
	// started is closed once changes are sure to be noticed, by watch or poll.
	started chan struct{}
	// retry cuts short the wait before the next attempt to watch.
	retry chan struct{}

	// Watches.mu guards these.
	entries map[string][]*entry[K]
	poller  poller

	// Only the goroutine of run uses these.
	markStarted   func()
	delay         time.Duration
	fallback      fallback
	stopAwaitsCRD context.CancelFunc
}

func startStream[K comparable](w *Watches[K], key scope) *stream[K] {
	s := &stream[K]{
		source:  newSource(key, w.opts.Dynamic, w.opts.Metadata),
		watches: w,
		started: make(chan struct{}),
		retry:   make(chan struct{}, 1),
		entries: map[string][]*entry[K]{},
	}
	s.markStarted = sync.OnceFunc(func() { close(s.started) })
	s.ctx, s.stop = context.WithCancel(w.ctx)
	go s.run()
	return s
}

func (s *stream[K]) run() {
	defer s.markStarted()
	defer s.setFallback(noFallback)
	for resumed := false; ; resumed = true {
		err := s.follow(resumed)
		if s.ctx.Err() != nil {
			return
		}
		s.fallBack(err)
		s.markStarted()

		s.delay = min(max(2*s.delay, firstRetry), s.watches.opts.PollInterval)
		select {
		case <-time.After(wait.Jitter(s.delay, 0.1)):
		case <-s.retry:
			s.delay = 0
		case <-s.ctx.Done():
			return
		}
	}
}

// follow watches from now on, until that fails. After a failure it does not
// resume from the old version, which a restored cluster may never reach again.
func (s *stream[K]) follow(resumed bool) error {
	version, err := s.currentVersion(s.ctx)
	if err != nil {
		return err
	}
	s.markStarted()
	opened := sync.OnceFunc(func() {
		if s.fallback.lasting() {
			slog.Info("Watching again", s.logAttrs()...)
		}
		s.setFallback(noFallback)
		if resumed {
			s.pollAll(0)
		}
	})
	for err == nil {
		version, err = s.watchOnce(version, opened)
	}
	return err
}

// watchOnce runs one watch request, and returns the version that it reached.
func (s *stream[K]) watchOnce(version string, opened func()) (string, error) {
	lifetime := wait.Jitter(watchLifetime, 1)
	ctx, cancel := context.WithTimeout(s.ctx, lifetime+requestTimeout)
	defer cancel()
	watcher, err := s.watch(ctx, version, lifetime)
	if err != nil {
		return "", err
	}
	defer watcher.Stop()
	opened()

	began, from := time.Now(), version
	for event := range watcher.ResultChan() {
		object, ok := event.Object.(metav1.Object)
		if !ok || event.Type == watch.Error {
			err = apierrors.FromObject(event.Object)
			break
		}
		version = object.GetResourceVersion()
		if event.Type != watch.Bookmark {
			s.deliver(object, event.Type == watch.Deleted)
		}
	}
	if version != from || time.Since(began) >= shortWatch {
		s.delay = 0
	} else if err == nil {
		err = errWatchClosed
	}
	return version, err
}

func (s *stream[K]) deliver(object metav1.Object, deleted bool) {
	if object.GetNamespace() != s.namespace {
		return
	}
	var changes []change[K]
	s.watches.mu.Lock()
	for _, e := range s.entries[object.GetName()] {
		next := stateOf(object, e.fields)
		if deleted {
			next = State{ResourceVersion: object.GetResourceVersion(), final: next.kept}
		}
		if e.applyEvent(next) {
			changes = append(changes, change[K]{e, e.state()})
		}
	}
	s.watches.mu.Unlock()
	s.watches.notify(changes)
}

func (s *stream[K]) retryNow() {
	select {
	case s.retry <- struct{}{}:
	default:
	}
}

func (s *stream[K]) logAttrs() []any {
	return []any{"resource", s.resource.GroupResource().String(), "version", s.resource.Version, "namespace", s.namespace}
}
