package informer

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/url"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

const (
	// pageSize bounds what is held before it is trimmed, where a server cannot
	// stream lists. The default, 500, is hundreds of megabytes of large works.
	pageSize = 50
	// listTimeout ends a list that a server accepted and never answered.
	listTimeout = 2 * time.Minute
	// watchOverrun is how long past its own timeout a watch may stay open before
	// it counts as stalled.
	watchOverrun = 30 * time.Second
)

var (
	errWatchBroken = errors.New("the watch broke")
	errRelisting   = errors.New("listing again")
)

// Run keeps the cache current until ctx ends, retrying every failure.
func (c *Cache[T]) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	c.mu.Lock()
	c.start = func(part *Part[T]) {
		ctx, stop := context.WithCancel(ctx)
		part.stop = stop
		running.Go(func() { part.run(ctx) })
	}
	for _, part := range *c.parts.Load() {
		c.start(part)
	}
	c.mu.Unlock()

	<-ctx.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.start = nil
}

func (p *Part[T]) run(ctx context.Context) {
	fresh := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: math.MaxInt, Cap: 4 * time.Second}
	backoff := fresh
	for {
		start := time.Now()
		roundCtx, r := p.beginRound(ctx)
		err := r.listAndWatch(roundCtx)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(context.Cause(roundCtx), errRelisting) {
			p.fail(errRelisting) // The round may have reported itself current as it ended.
			continue
		}
		// The reflector returns no error for a watch that expired or ended on one.
		p.fail(cmp.Or(err, errWatchBroken))
		r.attempted()
		if time.Since(start) > fresh.Cap {
			backoff = fresh
		}
		select {
		case <-roundCtx.Done():
		case <-time.After(backoff.Step()):
		}
	}
}

// beginRound ends the round before, and returns the next with its context.
func (p *Part[T]) beginRound(ctx context.Context) (context.Context, *round[T]) {
	p.cache.mu.Lock()
	defer p.cache.mu.Unlock()
	if p.endRound != nil {
		p.endRound(nil)
	}
	ctx, p.endRound = context.WithCancelCause(ctx)
	return ctx, &round[T]{cache: p.cache, part: p, attempt: p.cache.attempt}
}

// listAndWatch runs a new reflector until its first failure. One that resumed
// would wait for ever on a server whose resourceVersions went back.
func (r *round[T]) listAndWatch(ctx context.Context) error {
	// Failures are reported once, by setHealth, and not on every attempt.
	ctx, cancel := context.WithCancel(klog.NewContext(ctx, klog.Background().V(4)))
	defer cancel()
	source := &cache.ListWatch{ListWithContextFunc: r.list, WatchFuncWithContext: r.watch}
	reflector := cache.NewReflectorWithOptions(source, nil, r, cache.ReflectorOptions{Name: r.cache.options.Name})
	reflector.WatchListPageSize = pageSize
	err := reflector.ListAndWatchWithContext(ctx)
	if err != nil && r.cause != nil {
		return r.cause
	}
	return err
}

// round is both the source and the store of one reflector.
type round[T Object] struct {
	cache            *Cache[T]
	part             *Part[T]
	listed, watching bool
	cause            error // Of the last request, without the reflector's wrapping.
	attempt          chan struct{}
}

func (r *round[T]) attempted() {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	r.part.attempted = r.attempt
	r.cache.noteAttempts()
}

// narrow adds the part's selectors to a request, and returns a channel that is closed
// when they are no longer the part's.
func (r *round[T]) narrow(options *metav1.ListOptions) (outdated <-chan struct{}) {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	options.LabelSelector, options.FieldSelector = r.part.selection.Labels, r.part.selection.Fields
	return r.part.outdated
}

func (r *round[T]) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	options.ResourceVersion = "" // "0" could answer from before what we have seen, and is not paged.
	r.narrow(&options)
	page, err := r.cache.source.ListWithContext(ctx, options)
	if ctx.Err() == nil {
		r.cause = err
	}
	if err != nil {
		return nil, err
	}
	return page, meta.EachListItem(page, func(obj runtime.Object) error {
		r.cache.trim(obj.(T))
		return nil
	})
}

func (r *round[T]) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(*options.TimeoutSeconds)*time.Second+watchOverrun)
	outdated := r.narrow(&options)
	w, err := r.cache.source.WatchWithContext(ctx, options)
	if err == nil && reflect.TypeOf(w) == reflect.TypeOf(watch.NewEmptyWatch()) {
		err = errors.New("the connection was lost") // client-go hides EOFs and timeouts this way.
	}
	r.cause, r.watching = err, err == nil
	if err != nil {
		if _, unanswered := errors.AsType[*url.Error](err); unanswered && ctx.Err() == nil && r.part.Err() == nil {
			r.part.fail(err) // The reflector may try a list first, which takes long to fail.
		}
		cancel()
		return nil, errWatchBroken // The reflector would retry some errors itself.
	}
	r.reportCurrent()
	return relay(w, cancel, outdated), nil
}

func (r *round[T]) reportCurrent() {
	if r.listed && r.watching {
		r.part.setHealth(nil)
	}
}

// Replace takes objects that list or Transformer has trimmed already.
func (r *round[T]) Replace(objects []any, version string) error {
	r.part.replace(typed[T](objects), version)
	r.listed = true
	r.reportCurrent()
	closeOnce(r.cache.synced)
	r.attempted()
	return nil
}

func (r *round[T]) Transformer() cache.TransformFunc {
	return func(obj any) (any, error) { return r.cache.trim(obj.(T)), nil }
}

func (r *round[T]) Add(obj any) error { return r.Update(obj) }

func (r *round[T]) Update(obj any) error {
	r.part.observe(r.cache.trim(obj.(T)), false)
	return nil
}

func (r *round[T]) Delete(obj any) error {
	r.part.observe(obj.(T), true)
	return nil
}

func (r *round[T]) Bookmark(version string) error {
	r.part.advance(version)
	return nil
}

func (r *round[T]) Resync() error { return nil }

// relay passes a watch on, and ends it as a server would once it is outdated. The
// reflector then watches again from where it was, without a list.
func relay(w watch.Interface, cancel context.CancelFunc, outdated <-chan struct{}) watch.Interface {
	events := make(chan watch.Event)
	relayed := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer cancel()
		defer w.Stop()
		for {
			select {
			case event, open := <-w.ResultChan():
				if !open {
					return
				}
				select {
				case events <- event:
				case <-relayed.StopChan():
					return
				}
			case <-outdated:
				return
			case <-relayed.StopChan():
				return
			}
		}
	}()
	return relayed
}
