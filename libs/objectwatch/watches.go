// Package objectwatch follows arbitrary objects on a cluster for the owners
// that refer to them.
//
// Objects of one resource and namespace share a watch, which ends with its last
// user. Unlike an informer it never lists their neighbours and keeps nothing of
// them: each object is read once, trimmed to the fields that its owner asked
// for, and then kept current by events. A resource that cannot be watched is
// polled until it can.
package objectwatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"pennant.dev/pennant/libs/telemetry"
)

// DefaultPollInterval is used when Options.PollInterval is zero.
const DefaultPollInterval = 10 * time.Second

// ErrNotTracked is in the State of an object that its owner does not track,
// perhaps because it has just been forgotten.
var ErrNotTracked = errors.New("the object is not tracked")

// Ref names an object. Namespace is empty for a cluster-scoped one.
type Ref struct {
	Resource  schema.GroupVersionResource
	Namespace string
	Name      string
}

// String returns the reference as people write it, for messages.
func (r Ref) String() string {
	if r.Namespace == "" {
		return fmt.Sprintf("%s %s", r.Resource.GroupResource(), r.Name)
	}
	return fmt.Sprintf("%s %s/%s", r.Resource.GroupResource(), r.Namespace, r.Name)
}

// Observed is the cause to enqueue with when the object has changed.
func (r Ref) Observed() telemetry.Cause {
	return telemetry.Observed(&metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{Kind: r.Resource.GroupResource().String()},
		ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name},
	})
}

// Options configures New.
type Options[K comparable] struct {
	Dynamic  dynamic.Interface
	Metadata metadata.Interface

	// OnChange is called when an object appears, goes, is replaced, turns
	// unreadable or readable, or changes in a field that owner keeps. To hear of
	// every write, keep metadata.resourceVersion. It is not called for what the
	// owner's own Get or Read returns. It may be called concurrently, and must
	// not block.
	OnChange func(owner K, ref Ref, state State)

	// PollInterval is the time between reads of what cannot be watched.
	PollInterval time.Duration
}

// Watches follows objects for owners of type K. It is safe for concurrent use.
type Watches[K comparable] struct {
	ctx  context.Context
	opts Options[K]

	mu      sync.Mutex
	streams map[scope]*stream[K]
	owners  map[K]map[Ref]*entry[K]
}

// New returns Watches that follow nothing yet, and that all end with ctx.
func New[K comparable](ctx context.Context, opts Options[K]) *Watches[K] {
	if opts.PollInterval == 0 {
		opts.PollInterval = DefaultPollInterval
	}
	return &Watches[K]{ctx: ctx, opts: opts, streams: map[scope]*stream[K]{}, owners: map[K]map[Ref]*entry[K]{}}
}

// Track replaces the set of objects that owner follows. It makes no request for
// the objects themselves. Once it returns, every later change reaches OnChange,
// so call it before you read or write them. It fails only if ctx ends.
func (w *Watches[K]) Track(ctx context.Context, owner K, objects map[Ref]Fields) error {
	for _, e := range w.replace(owner, objects) {
		select {
		case <-e.stream.started:
		case <-ctx.Done():
			return fmt.Errorf("starting to watch %s: %w", e.ref, context.Cause(ctx))
		}
	}
	return nil
}

// Forget drops all that owner follows.
func (w *Watches[K]) Forget(owner K) {
	w.replace(owner, nil)
}

// Release is the former name of [Watches.Forget].
//
// Deprecated: Use [Watches.Forget].
func (w *Watches[K]) Release(owner K) { w.Forget(owner) }

// Get returns the state of a tracked object. It makes a request only if nothing
// is known of the object yet.
func (w *Watches[K]) Get(ctx context.Context, owner K, ref Ref) State {
	return w.lookup(ctx, owner, ref, false)
}

// Read is like Get, but always asks the API server.
func (w *Watches[K]) Read(ctx context.Context, owner K, ref Ref) State {
	return w.lookup(ctx, owner, ref, true)
}

// Doubt has the next event or poll of an object reach OnChange, even if it is as the one
// before. It is for an owner that has seen the object in another state meanwhile.
func (w *Watches[K]) Doubt(owner K, ref Ref) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if e := w.owners[owner][ref]; e != nil {
		e.known = false
	}
}

func (w *Watches[K]) lookup(ctx context.Context, owner K, ref Ref, live bool) State {
	w.mu.Lock()
	e := w.owners[owner][ref]
	cached := e != nil && e.known && !live
	w.mu.Unlock()

	if e == nil {
		return State{Err: fmt.Errorf("%s: %w", ref, ErrNotTracked)}
	}
	if !cached {
		if err := e.stream.read(ctx, ref.Name, e); err != nil {
			return State{Err: err}
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.owners[owner][ref] != e {
		return State{Err: fmt.Errorf("%s: %w", ref, ErrNotTracked)}
	}
	return e.state()
}

// replace returns the owner's new entries, in a map that never changes.
func (w *Watches[K]) replace(owner K, objects map[Ref]Fields) map[Ref]*entry[K] {
	w.mu.Lock()
	defer w.mu.Unlock()

	old, next := w.owners[owner], make(map[Ref]*entry[K], len(objects))
	for ref, fields := range objects {
		e := old[ref]
		if e == nil || !e.fields.equal(fields) {
			e = &entry[K]{owner: owner, ref: ref, fields: fields}
			w.attach(e)
		}
		next[ref] = e
	}
	// Detaching last keeps a watch open across a change of its only user.
	for ref, e := range old {
		if next[ref] != e {
			w.detach(e)
		}
	}
	if len(next) == 0 {
		delete(w.owners, owner)
	} else {
		w.owners[owner] = next
	}
	return next
}

func (w *Watches[K]) attach(e *entry[K]) {
	key := scope{resource: e.ref.Resource, namespace: e.ref.Namespace, metadataOnly: e.fields.metadataOnly()}
	if w.streams[key] == nil {
		w.streams[key] = startStream(w, key)
	}
	e.stream = w.streams[key]
	e.stream.entries[e.ref.Name] = append(e.stream.entries[e.ref.Name], e)
}

func (w *Watches[K]) detach(e *entry[K]) {
	s := e.stream
	s.entries[e.ref.Name] = slices.DeleteFunc(s.entries[e.ref.Name], func(other *entry[K]) bool { return other == e })
	if len(s.entries[e.ref.Name]) == 0 {
		delete(s.entries, e.ref.Name)
	}
	if len(s.entries) == 0 {
		s.stop()
		delete(w.streams, s.scope)
	}
}

// change is a call of OnChange that waits for the lock to be released.
type change[K comparable] struct {
	entry *entry[K]
	state State
}

func (w *Watches[K]) notify(changes []change[K]) {
	for _, c := range changes {
		w.opts.OnChange(c.entry.owner, c.entry.ref, c.state)
	}
}
