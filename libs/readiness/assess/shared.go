package assess

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/readiness"
)

// firstList bounds how long a judgment waits for a new watch.
const firstList = 5 * time.Second

// scope is what one watch covers.
type scope struct{ namespace, selector string }

// shared keeps a cache for each scope that some owner wants, and ends it with its last owner.
type shared[K comparable, T informer.Object] struct {
	ctx      context.Context
	open     func(scope) *informer.Cache[T]
	matters  func(T) bool
	onChange func(owner K)

	mu      sync.Mutex
	watches map[scope]*watch[K, T]
}

type watch[K comparable, T informer.Object] struct {
	cache  *informer.Cache[T]
	stop   context.CancelFunc
	owners map[K]bool
	// answered is done once the first list has come or failed, or is overdue.
	answered context.Context
}

func watchPods[K comparable](ctx context.Context, opts Options[K]) *shared[K, *corev1.Pod] {
	return &shared[K, *corev1.Pod]{
		ctx: ctx, onChange: opts.OnChange, watches: map[scope]*watch[K, *corev1.Pod]{},
		matters: func(*corev1.Pod) bool { return true },
		open: func(s scope) *informer.Cache[*corev1.Pod] {
			return informer.New(opts.Cluster.Kube.CoreV1().Pods(s.namespace), informer.Options[*corev1.Pod]{LabelSelector: s.selector, Trim: readiness.TrimPod})
		},
	}
}

func watchEvents[K comparable](ctx context.Context, opts Options[K]) *shared[K, *corev1.Event] {
	trim := func(e *corev1.Event) {
		kept := corev1.Event{ObjectMeta: metav1.ObjectMeta{
			Namespace: e.Namespace, Name: e.Name, UID: e.UID, ResourceVersion: e.ResourceVersion, CreationTimestamp: e.CreationTimestamp,
		}}
		if readiness.Explains(e) {
			kept.InvolvedObject.UID, kept.Reason, kept.Message, kept.LastTimestamp = e.InvolvedObject.UID, e.Reason, e.Message, e.LastTimestamp
		}
		*e = kept
	}
	return &shared[K, *corev1.Event]{
		ctx: ctx, onChange: opts.OnChange, watches: map[scope]*watch[K, *corev1.Event]{},
		matters: readiness.Explains,
		open: func(s scope) *informer.Cache[*corev1.Event] {
			return informer.New(opts.Cluster.Kube.CoreV1().Events(s.namespace), informer.Options[*corev1.Event]{FieldSelector: "type=Warning", Trim: trim})
		},
	}
}

// track replaces the scopes that an owner wants.
func (s *shared[K, T]) track(owner K, scopes map[scope]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range scopes {
		if s.watches[key] == nil {
			s.watches[key] = s.start(key)
		}
		s.watches[key].owners[owner] = true
	}
	for key, w := range s.watches {
		if !scopes[key] {
			delete(w.owners, owner)
		}
		if len(w.owners) == 0 {
			w.stop()
			delete(s.watches, key)
		}
	}
}

func (s *shared[K, T]) start(key scope) *watch[K, T] {
	ctx, stop := context.WithCancel(s.ctx)
	answered, answer := context.WithTimeout(ctx, firstList)
	w := &watch[K, T]{cache: s.open(key), stop: stop, owners: map[K]bool{}, answered: answered}
	w.cache.OnChange(func(change informer.Change[T]) {
		if s.matters(change.Object()) {
			s.notify(w)
		}
	})
	w.cache.OnHealth(func(err error) {
		// Asking every few seconds would not grant a right that was never there. The next fault asks again.
		if apierrors.IsForbidden(err) && !w.listed() {
			stop()
		}
		answer()
		s.notify(w)
	})
	go w.cache.Run(ctx)
	return w
}

func (s *shared[K, T]) notify(w *watch[K, T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for owner := range w.owners {
		s.onChange(owner)
	}
}

// list returns what was last seen in a tracked scope, and false if nothing ever was.
func (s *shared[K, T]) list(ctx context.Context, key scope) ([]T, bool) {
	s.mu.Lock()
	w := s.watches[key]
	s.mu.Unlock()
	if w == nil {
		return nil, false
	}
	select {
	case <-w.answered.Done():
	case <-ctx.Done():
	}
	return w.cache.List(), w.listed()
}

func (w *watch[K, T]) listed() bool {
	select {
	case <-w.cache.Synced():
		return true
	default:
		return w.cache.Err() == nil
	}
}
