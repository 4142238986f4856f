package informer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"reflect"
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

var errWatchBroken = errors.New("the watch broke")

// Run keeps the cache current until ctx ends, retrying every failure.
func (c *Cache[T]) Run(ctx context.Context) {
	fresh := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: math.MaxInt, Cap: 4 * time.Second}
	backoff := fresh
	for {
		start := time.Now()
		err := c.listAndWatch(ctx)
		if ctx.Err() != nil {
			return
		}
		// The reflector returns no error for a watch that expired or ended on one.
		c.fail(cmp.Or(err, errWatchBroken))
		if time.Since(start) > fresh.Cap {
			backoff = fresh
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff.Step()):
		}
	}
}

// listAndWatch runs a new reflector until its first failure. One that resumed
// would wait for ever on a server whose resourceVersions went back.
func (c *Cache[T]) listAndWatch(ctx context.Context) error {
	// Failures are reported once, by setHealth, and not on every attempt.
	ctx, cancel := context.WithCancel(klog.NewContext(ctx, klog.Background().V(4)))
	defer cancel()
	r := &round[T]{cache: c}
	source := &cache.ListWatch{ListWithContextFunc: r.list, WatchFuncWithContext: r.watch}
	reflector := cache.NewReflectorWithOptions(source, nil, r, cache.ReflectorOptions{Name: c.options.Name})
	reflector.WatchListPageSize = pageSize
	err := reflector.ListAndWatchWithContext(ctx)
	if err != nil && r.cause != nil {
		return r.cause
	}
	return err
}

func (c *Cache[T]) fail(err error) {
	c.setHealth(fmt.Errorf("watching %s: %w", c.options.Name, err))
}

func (c *Cache[T]) setHealth(err error) {
	c.mu.Lock()
	old, handlers := c.err, c.onHealth
	c.err = err
	c.mu.Unlock()
	if old == nil && err == nil || old != nil && err != nil && old.Error() == err.Error() {
		return
	}
	if err != nil {
		slog.Warn("watch failed, retrying", "error", err)
	}
	for _, handle := range handlers {
		handle(err)
	}
}

// round is both the source and the store of one reflector.
type round[T Object] struct {
	cache            *Cache[T]
	listed, watching bool
	cause            error // Of the last request, without the reflector's wrapping.
}

func (r *round[T]) narrow(options metav1.ListOptions) metav1.ListOptions {
	options.LabelSelector, options.FieldSelector = r.cache.options.LabelSelector, r.cache.options.FieldSelector
	return options
}

func (r *round[T]) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	options.ResourceVersion = "" // "0" could answer from before what we have seen, and is not paged.
	page, err := r.cache.source.ListWithContext(ctx, r.narrow(options))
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
	w, err := r.cache.source.WatchWithContext(ctx, r.narrow(options))
	if err == nil && reflect.TypeOf(w) == reflect.TypeOf(watch.NewEmptyWatch()) {
		err = errors.New("the connection was lost") // client-go hides EOFs and timeouts this way.
	}
	r.cause, r.watching = err, err == nil
	if err != nil {
		if _, unanswered := errors.AsType[*url.Error](err); unanswered && ctx.Err() == nil && r.cache.Err() == nil {
			r.cache.fail(err) // The reflector may try a list first, which takes long to fail.
		}
		cancel()
		return nil, errWatchBroken // The reflector would retry some errors itself.
	}
	r.reportCurrent()
	return boundedWatch{w, cancel}, nil
}

func (r *round[T]) reportCurrent() {
	if r.listed && r.watching {
		r.cache.setHealth(nil)
	}
}

// Replace takes objects that list or Transformer has trimmed already.
func (r *round[T]) Replace(objects []any, version string) error {
	r.cache.replace(typed[T](objects), version)
	r.listed = true
	r.reportCurrent()
	select {
	case <-r.cache.synced:
	default:
		close(r.cache.synced)
	}
	return nil
}

func (r *round[T]) Transformer() cache.TransformFunc {
	return func(obj any) (any, error) { return r.cache.trim(obj.(T)), nil }
}

func (r *round[T]) Add(obj any) error { return r.Update(obj) }

func (r *round[T]) Update(obj any) error {
	r.cache.observe(r.cache.trim(obj.(T)), false)
	return nil
}

func (r *round[T]) Delete(obj any) error {
	r.cache.observe(obj.(T), true)
	return nil
}

func (r *round[T]) Bookmark(version string) error {
	r.cache.advance(version)
	return nil
}

func (r *round[T]) Resync() error { return nil }

type boundedWatch struct {
	watch.Interface
	cancel context.CancelFunc
}

func (w boundedWatch) Stop() {
	w.Interface.Stop()
	w.cancel()
}
