// Package informer keeps a typed, trimmed copy of the objects of one resource,
// fed by client-go's reflector. Unlike a stock informer, it shows a process its
// own writes at once, says when its watch is broken, and lists again after every
// break, so that it follows a server that was restored from a backup.
package informer

import (
	"context"
	"fmt"
	"reflect"
	"sync"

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
	objects cache.Indexer
	synced  chan struct{}

	mu       sync.Mutex
	seen     string                 // The resourceVersion that the watch has reached.
	ahead    map[string]ownWrite[T] // By key, where objects is newer than the watch.
	err      error
	onChange []func(Change[T])
	onHealth []func(error)
}

// New returns a cache that stays empty until it is run.
func New[T Object, L runtime.Object](client Client[L], options Options[T]) *Cache[T] {
	if options.Name == "" {
		options.Name = reflect.TypeFor[T]().Elem().Name()
	}
	indexers := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	for name, values := range options.Indexes {
		indexers[name] = func(obj any) ([]string, error) { return values(obj.(T)), nil }
	}
	return &Cache[T]{
		options: options,
		source: cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
				return client.List(ctx, o)
			},
			WatchFuncWithContext: client.Watch,
		},
		objects: cache.NewIndexer(cache.MetaNamespaceKeyFunc, indexers),
		synced:  make(chan struct{}),
		ahead:   map[string]ownWrite[T]{},
		err:     fmt.Errorf("watching %s: not listed yet", options.Name),
	}
}

// Get returns one object. The namespace of a cluster-scoped object is "".
func (c *Cache[T]) Get(namespace, name string) (T, bool) {
	return c.get(cache.NewObjectName(namespace, name).String())
}

// List returns every object, in no order.
func (c *Cache[T]) List() []T { return typed[T](c.objects.List()) }

// InNamespace returns the objects of one namespace, in no order.
func (c *Cache[T]) InNamespace(namespace string) []T {
	return c.ByIndex(cache.NamespaceIndex, namespace)
}

// ByIndex returns the objects that one of Options.Indexes files under value.
func (c *Cache[T]) ByIndex(index, value string) []T {
	found, err := c.objects.ByIndex(index, value)
	if err != nil {
		panic(fmt.Sprintf("the cache of %s has no index %q", c.options.Name, index))
	}
	return typed[T](found)
}

// Keys returns the namespace and name of every object, in no order.
func (c *Cache[T]) Keys() []cache.ObjectName {
	objects := c.objects.List()
	keys := make([]cache.ObjectName, len(objects))
	for i, obj := range objects {
		keys[i] = cache.MetaObjectToName(obj.(T))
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

// Err is nil while the cache follows the server. Otherwise the cache holds what
// it last saw, and an object's absence proves nothing.
func (c *Cache[T]) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

func (c *Cache[T]) get(key string) (T, bool) {
	found, _, _ := c.objects.GetByKey(key) // An indexer's reads cannot fail.
	obj, ok := found.(T)
	return obj, ok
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

func keyOf(obj metav1.Object) string { return cache.MetaObjectToName(obj).String() }
