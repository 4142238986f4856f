package objectwatch

import (
	"context"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

// fallback is why a scope is polled. The values are metric labels.
type fallback string

const (
	noFallback  fallback = ""
	forbidden   fallback = "forbidden"
	unsupported fallback = "unsupported"
	notServed   fallback = "not_served"
	interrupted fallback = "interrupted"
)

var crds = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

func fallbackFor(err error) fallback {
	switch {
	case apierrors.IsForbidden(err):
		return forbidden
	case apierrors.IsMethodNotSupported(err), apierrors.IsNotAcceptable(err):
		return unsupported
	case apierrors.IsNotFound(err):
		return notServed
	default:
		return interrupted
	}
}

// lasting is true of the causes that do not pass by themselves.
func (f fallback) lasting() bool {
	return f != noFallback && f != interrupted
}

// fallBack turns to polling because watching failed with err.
func (s *stream[K]) fallBack(err error) {
	why := fallbackFor(err)
	if why == s.fallback {
		return
	}
	// An interruption shorter than the poll interval does not make every object
	// unreadable. That includes the refusals of an API server that is starting.
	firstPoll := time.Duration(0)
	if why == interrupted || s.fallback == interrupted {
		firstPoll = s.watches.opts.PollInterval
	}
	s.setFallback(why)

	level := slog.LevelDebug
	if why.lasting() {
		level = slog.LevelWarn
	}
	slog.Log(s.ctx, level, "Cannot watch; polling instead", append(s.logAttrs(), "reason", why, "error", err)...)
	s.pollAll(firstPoll)
}

func (s *stream[K]) setFallback(why fallback) {
	countPolled(s.resource, s.fallback, -1)
	countPolled(s.resource, why, +1)
	s.fallback = why

	if s.stopAwaitsCRD != nil {
		s.stopAwaitsCRD()
	}
	if why == notServed {
		var ctx context.Context
		ctx, s.stopAwaitsCRD = context.WithCancel(s.ctx)
		go wait.JitterUntilWithContext(ctx, s.awaitCRD, s.watches.opts.PollInterval, 0.1, false)
	}

	s.watches.mu.Lock()
	defer s.watches.mu.Unlock()
	s.poller.continuous = why != noFallback
}

// awaitCRD retries the watch whenever the resource's definition changes. It
// only saves time, so its failure is of no concern: the retries go on anyway.
func (s *stream[K]) awaitCRD(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*watchLifetime)
	defer cancel()
	watcher, err := s.watches.opts.Metadata.Resource(crds).Watch(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("metadata.name", s.resource.GroupResource().String()).String(),
	})
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Added || event.Type == watch.Modified {
			s.retryNow()
		}
	}
}
