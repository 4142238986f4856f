package hub

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const (
	// settle lets a burst of changes be drawn once.
	settle = 100 * time.Millisecond
	// tick redraws what changes with time alone.
	tick = time.Second
)

// Follower keeps lists up to date, and says when any of them has changed.
type Follower struct {
	changed chan struct{}
	lists   []*followed
}

type followed struct {
	synced func() bool
	mu     sync.Mutex
	err    error // Of the last list or watch request.
}

// NewFollower returns a follower of nothing.
func NewFollower() *Follower { return &Follower{changed: make(chan struct{}, 1)} }

func (f *Follower) wake() {
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

// Follow watches objects until ctx ends, and returns a function that lists them in order.
func Follow[T Object, L runtime.Object](ctx context.Context, f *Follower, example T, client Client[L], selection metav1.ListOptions) func() []T {
	list := &followed{}
	selected := func(options metav1.ListOptions) metav1.ListOptions {
		options.LabelSelector, options.FieldSelector = selection.LabelSelector, selection.FieldSelector
		return options
	}
	note := func(err error) error {
		if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) && ctx.Err() == nil {
			list.mu.Lock()
			defer list.mu.Unlock()
			list.err = err
			f.wake()
		}
		return err
	}
	var objects ordered[T]
	changed := func(object any) {
		objects.note(object)
		f.wake()
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: example,
		ListerWatcher: listThenWatch{&cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				page, err := client.List(ctx, selected(options))
				return page, note(err)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				stream, err := client.Watch(ctx, selected(options))
				return stream, note(err)
			},
		}},
		Transform: func(object any) (any, error) {
			// A Lease's managed fields say when the hub took its renewal.
			if _, isLease := object.(*Lease); !isLease {
				object.(T).SetManagedFields(nil)
			}
			return object, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: changed, UpdateFunc: func(_, object any) { changed(object) }, DeleteFunc: changed,
		},
	})
	list.synced = informer.HasSynced
	f.lists = append(f.lists, list)
	go informer.RunWithContext(ctx)

	return func() []T { return objects.list(store) }
}

// listThenWatch opts out of streaming lists. An older hub refuses them, which
// could not be told from a failure worth reporting.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// Run calls look once every list is complete, and again after changes, until
// look is done or ctx ends. A failure before the first call ends it; a later one
// is retried, and passed to look for as long as the lists may be stale.
func (f *Follower) Run(ctx context.Context, look func(stale error) (done bool, err error)) error {
	for looked := false; ; {
		synced, stale := f.state()
		if stale != nil && !looked {
			return stale
		}
		wait := settle
		if synced {
			if done, err := look(stale); done || err != nil {
				return err
			}
			looked, wait = true, tick
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		case <-f.changed:
			time.Sleep(settle)
		}
	}
}

func (f *Follower) state() (synced bool, err error) {
	synced = true
	for _, list := range f.lists {
		synced = synced && list.synced()
		list.mu.Lock()
		if err == nil && !errors.Is(list.err, context.Canceled) {
			err = list.err
		}
		list.mu.Unlock()
	}
	return synced, err
}
