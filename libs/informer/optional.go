package informer

import (
	"context"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// absencePoll is how often a resource that is not served is asked for again.
const absencePoll = 10 * time.Second

// Optional returns a client for a resource whose CRD may be missing, come and go. While
// it is missing, a cache of it is empty and current. served has the last word on that:
// a server that is starting also answers "not found".
func Optional[L runtime.Object](client Client[L], empty L, served func(context.Context) (bool, error)) Client[L] {
	return &optional[L]{client: client, empty: empty, served: served}
}

type optional[L runtime.Object] struct {
	client Client[L]
	empty  L
	served func(context.Context) (bool, error)
	// absent is what the last list found.
	absent atomic.Bool
}

func (o *optional[L]) List(ctx context.Context, options metav1.ListOptions) (L, error) {
	list, err := o.client.List(ctx, options)
	o.absent.Store(false)
	if apierrors.IsNotFound(err) {
		if served, err := o.served(ctx); err == nil && !served {
			o.absent.Store(true)
			return o.empty.DeepCopyObject().(L), nil
		}
	}
	return list, err
}

// Watch, after a list that found no resource, reports nothing until there is one. It
// then expires, so that the cache lists again.
func (o *optional[L]) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if !o.absent.Load() || options.SendInitialEvents != nil {
		return o.client.Watch(ctx, options)
	}
	events := make(chan watch.Event, 1)
	go func() {
		defer close(events)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(absencePoll):
			}
			if served, _ := o.served(ctx); served { // No answer is no news.
				events <- watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired("the resource has appeared").ErrStatus}
				return
			}
		}
	}()
	return watch.NewProxyWatcher(events), nil
}
