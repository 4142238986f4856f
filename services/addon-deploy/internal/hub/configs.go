package hub

import (
	"context"
	"errors"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// Configs holds the configs of every kind that a source reads. They stay
// unstructured, as their hash requires.
type Configs struct {
	caches   map[schema.GroupResource]*informer.Cache[*unstructured.Unstructured]
	clients  map[schema.GroupResource]dynamic.NamespaceableResourceInterface
	handlers []func(config.Ref, telemetry.Cause)

	mu sync.RWMutex
	// hashed spares a large template from being hashed for every event in the fleet.
	hashed map[string]config.Config
	// touched says, by key, when a source last reported a change behind a config.
	touched map[string]uint64
	clock   uint64
}

func watchConfigs(ctx context.Context, svc *app.Service, sources []source.Source) (*Configs, error) {
	s := &Configs{
		caches:  map[schema.GroupResource]*informer.Cache[*unstructured.Unstructured]{},
		clients: map[schema.GroupResource]dynamic.NamespaceableResourceInterface{},
		hashed:  map[string]config.Config{}, touched: map[string]uint64{},
	}
	for _, src := range sources {
		for _, kind := range src.Describe().Configs {
			if s.Watches(kind.GroupResource()) {
				continue
			}
			if err := svc.Require(ctx, svc.Hub, kind); err != nil {
				return nil, err
			}
			cache := informer.New(svc.Hub.Dynamic.Resource(kind), informer.Options[*unstructured.Unstructured]{
				Name: kind.Resource,
				Trim: func(object *unstructured.Unstructured) { delete(object.Object, "status") },
			})
			cache.OnChange(func(change informer.Change[*unstructured.Unstructured]) { s.changed(kind, change) })
			svc.Watch(cache)
			s.caches[kind.GroupResource()], s.clients[kind.GroupResource()] = cache, svc.Hub.Dynamic.Resource(kind)
		}
	}
	return s, nil
}

func (s *Configs) changed(kind schema.GroupVersionResource, change informer.Change[*unstructured.Unstructured]) {
	ref := config.Ref{Group: kind.Group, Resource: kind.Resource, Namespace: change.Object().GetNamespace(), Name: change.Object().GetName()}
	s.mu.Lock()
	delete(s.hashed, ref.Key())
	if change.Deleted() {
		delete(s.touched, ref.Key())
	}
	s.mu.Unlock()
	for _, handle := range s.handlers {
		handle(ref, change.Edited())
	}
}

// OnChange calls handle for each config that changes. It is for use during setup.
func (s *Configs) OnChange(handle func(config.Ref, telemetry.Cause)) {
	s.handlers = append(s.handlers, handle)
}

// OnCurrent calls handle each time that an error of [Configs.Err] ends. It is for use during setup.
func (s *Configs) OnCurrent(handle func(telemetry.Cause)) {
	for _, cache := range s.caches {
		cache.OnHealth(func(err error) {
			if err == nil {
				handle(telemetry.Because("a watch of configs was restored"))
			}
		})
	}
}

// Watches reports whether some source reads configs of a kind.
func (s *Configs) Watches(kind schema.GroupResource) bool { return s.caches[kind] != nil }

// Get returns a config, if it exists and its kind is watched.
func (s *Configs) Get(ref config.Ref) (config.Config, bool) {
	if !s.Watches(ref.Kind()) {
		return config.Config{}, false
	}
	object, ok := s.caches[ref.Kind()].Get(ref.Namespace, ref.Name)
	if !ok {
		return config.Config{}, false
	}
	s.mu.RLock()
	c := s.hashed[ref.Key()]
	s.mu.RUnlock()
	if c.Object != object {
		c, _ = config.New(ref, object) // What was decoded from JSON can be encoded again.
		s.mu.Lock()
		s.hashed[ref.Key()] = c
		s.mu.Unlock()
	}
	c.Ref = ref
	return c, true
}

// Read asks the hub for a config of a kind that is watched.
func (s *Configs) Read(ctx context.Context, ref config.Ref) (config.Config, error) {
	object, err := s.clients[ref.Kind()].Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return config.Config{}, fmt.Errorf("reading %s: %w", ref, err)
	}
	return config.New(ref, object)
}

// Err is nil while the caches that hold some configs are current.
func (s *Configs) Err(configs config.Set) error {
	var errs []error
	for _, c := range configs {
		errs = append(errs, s.caches[c.Kind()].Err())
	}
	return errors.Join(errs...)
}

// Touch notes that something has changed behind a config: see deployer.Watcher.
func (s *Configs) Touch(ref config.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clock++
	s.touched[ref.Key()] = s.clock
}

// Touched returns a number that changes with each [Configs.Touch] that bears on
// an add-on with these configs on a cluster.
func (s *Configs) Touched(cluster string, refs []config.Ref) uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	last := max(s.touched[config.Ref{}.Key()], s.touched[config.Ref{Namespace: cluster}.Key()])
	for _, ref := range refs {
		last = max(last, s.touched[ref.Key()])
	}
	return last
}
