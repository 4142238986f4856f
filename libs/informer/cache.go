// Package informer keeps a typed, trimmed copy of the objects of one resource,
// fed by client-go's reflector. Unlike a stock informer, it shows a process its
// own writes at once, says when its watch is broken, and lists again after every
// break, so that it follows a server that was restored from a backup. It can also
// consist of parts that come and go, for a replica that needs only its share.
package informer

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"pennant.dev/pennant/libs/telemetry"
)

// Object is a pointer to a Kubernetes object.
type Object interface {
	comparable
	telemetry.Object
}

// Client lists and watches one resource. Typed, dynamic and metadata clients all do.
type Client[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Options narrow and shape a Cache.
type Options[T Object] struct {
	// Name stands for the cache in logs and /readyz. The default is T's name.
	Name          string
	LabelSelector string
	FieldSelector string
	// Trim drops, in place, what the service never reads. It sees each version
	// of an object once. Managed fields and kubectl's last-applied annotation are
	// dropped after it. It must keep name, namespace, uid and resourceVersion.
	Trim func(T)
	// KeepManagedFields is for a reader that needs to know when a field was written.
	KeepManagedFields bool
	// Indexes map an index's name to the values under which ByIndex finds an object.
	Indexes map[string]func(T) []string
}

// Cache holds objects that are shared between readers: never modify one.
type Cache[T Object] struct {
	options Options[T]
	source  cache.ListWatch
	synced  chan struct{}
	// parts is replaced under mu, and read without it.
	parts atomic.Pointer[[]*Part[T]]

	mu       sync.Mutex // Also guards the parts' fields.
	err      error
	onChange []func(Change[T])
	onHealth []func(error)
	// attempt is closed once each part has listed or failed to, in a round that began
	// after the last call of Relist.
	attempt chan struct{}
	// start runs a part. It is nil unless the cache is being run.
	start func(*Part[T])
}

// New returns a cache that stays empty until it is run.
func New[T Object, L runtime.Object](client Client[L], options Options[T]) *Cache[T] {
	c := newCache(client, options)
	whole := c.Add(Selection[T]{Labels: options.LabelSelector, Fields: options.FieldSelector}, func() {})
	whole.counts, c.err = true, whole.err
	return c
}

// NewEmpty returns a cache that has only the parts that [Cache.Add] gives it. The
// selectors of options are not used.
func NewEmpty[T Object, L runtime.Object](client Client[L], options Options[T]) *Cache[T] {
	c := newCache(client, options)
	close(c.synced)
	close(c.attempt)
	return c
}

func newCache[T Object, L runtime.Object](client Client[L], options Options[T]) *Cache[T] {
	if options.Name == "" {
		options.Name = reflect.TypeFor[T]().Elem().Name()
	}
	c := &Cache[T]{
		options: options,
		source: cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
				return client.List(ctx, o)
			},
			WatchFuncWithContext: client.Watch,
		},
		synced:  make(chan struct{}),
		attempt: make(chan struct{}),
	}
	c.parts.Store(new([]*Part[T]))
	return c
}

// Get returns one object. The namespace of a cluster-scoped object is "".
func (c *Cache[T]) Get(namespace, name string) (obj T, found bool) {
	key := cache.NewObjectName(namespace, name).String()
	for _, part := range *c.parts.Load() {
		if held, ok := part.get(key); ok {
			obj, found = newest(obj, held), true
		}
	}
	return obj, found
}

// List returns every object, in no order.
func (c *Cache[T]) List() []T { return c.gather(cache.Indexer.List) }

// InNamespace returns the objects of one namespace, in no order.
func (c *Cache[T]) InNamespace(namespace string) []T {
	return c.ByIndex(cache.NamespaceIndex, namespace)
}

// ByIndex returns the objects that one of Options.Indexes files under value.
func (c *Cache[T]) ByIndex(index, value string) []T {
	return c.gather(func(objects cache.Indexer) []any {
		found, err := objects.ByIndex(index, value)
		if err != nil {
			panic(fmt.Sprintf("the cache of %s has no index %q", c.options.Name, index))
		}
		return found
	})
}

// gather reads every part. An object that moves from one to another may be in both for a moment.
func (c *Cache[T]) gather(read func(cache.Indexer) []any) []T {
	all, givers := []T{}, 0
	for _, part := range *c.parts.Load() {
		if found := read(part.objects); len(found) > 0 {
			all, givers = append(all, typed[T](found)...), givers+1
		}
	}
	if givers < 2 {
		return all
	}
	byName := make(map[cache.ObjectName]T, len(all))
	for _, obj := range all {
		name := cache.MetaObjectToName(obj)
		byName[name] = newest(byName[name], obj)
	}
	return slices.AppendSeq(all[:0], maps.Values(byName))
}

// Keys returns the namespace and name of every object, in no order.
func (c *Cache[T]) Keys() []cache.ObjectName {
	objects := c.List()
	keys := make([]cache.ObjectName, len(objects))
	for i, obj := range objects {
		keys[i] = cache.MetaObjectToName(obj)
	}
	return keys
}

// Names returns the name of every object, for a cache of one namespace or of
// a cluster-scoped resource.
func (c *Cache[T]) Names() []string {
	keys := c.Keys()
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.Name
	}
	return names
}

// OnChange calls handle for each change that the watch reports from now on, own
// writes included, in order and after the cache shows it. It must not block.
func (c *Cache[T]) OnChange(handle func(Change[T])) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onChange = append(c.onChange, handle)
}

// OnHealth calls handle when Err changes: with the error when the watch breaks,
// and with nil when the cache is current, the first time too. It must not block.
func (c *Cache[T]) OnHealth(handle func(error)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onHealth = append(c.onHealth, handle)
}

// Synced is closed once the first list is in the cache and has been handled.
func (c *Cache[T]) Synced() <-chan struct{} { return c.synced }

// Attempted is closed once the cache has listed, or has failed to and says so in Err.
// After Relist, only a list that began later counts.
func (c *Cache[T]) Attempted() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.attempt
}

// Relist gives up the watch, which may be behind by any amount, and lists again. Until
// then, Err says that the cache is not current.
func (c *Cache[T]) Relist() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.attempt = make(chan struct{})
	for _, part := range *c.parts.Load() {
		part.err = c.failure(errRelisting)
		if part.endRound != nil {
			part.endRound(errRelisting)
		}
	}
	c.err = c.firstErr()
	c.noteAttempts()
}

// Err is nil while the cache follows the server. Otherwise the cache holds what
// it last saw, and an object's absence proves nothing.
func (c *Cache[T]) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

func (c *Cache[T]) trim(obj T) T {
	if c.options.Trim != nil {
		c.options.Trim(obj)
	}
	if !c.options.KeepManagedFields {
		obj.SetManagedFields(nil)
	}
	if annotations := obj.GetAnnotations(); annotations[corev1.LastAppliedConfigAnnotation] != "" {
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		obj.SetAnnotations(annotations)
	}
	return obj
}

func typed[T Object](objects []any) []T {
	result := make([]T, len(objects))
	for i, obj := range objects {
		result[i] = obj.(T)
	}
	return result
}

// newest returns the later of two versions of an object, of which a may be nil.
func newest[T Object](a, b T) T {
	if isNil(a) || newer(b.GetResourceVersion(), a.GetResourceVersion()) {
		return b
	}
	return a
}

func keyOf(obj metav1.Object) string { return cache.MetaObjectToName(obj).String() }
