package controller

import (
	"context"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// configStore holds the configs of every kind that a source reads. They stay
// unstructured, as their hash requires.
type configStore struct {
	caches map[schema.GroupResource]*informer.Cache[*unstructured.Unstructured]
	// hashed spares a large template from being hashed for every event in the fleet.
	hashed table[string, config.Config]
	// touched says, by key, when a source last reported a change behind a config.
	touched table[string, uint64]
	clock   atomic.Uint64
}

func watchConfigs(ctx context.Context, svc *app.Service, sources []source.Source, changed func(config.Ref, telemetry.Cause)) (*configStore, error) {
	s := &configStore{caches: map[schema.GroupResource]*informer.Cache[*unstructured.Unstructured]{}}
	for _, src := range sources {
		for _, kind := range src.Describe().Configs {
			if s.watches(kind.GroupResource()) {
				continue
			}
			if err := svc.Require(ctx, svc.Hub, kind); err != nil {
				return nil, err
			}
			cache := informer.New(svc.Hub.Dynamic.Resource(kind), informer.Options[*unstructured.Unstructured]{
				Name: kind.Resource,
				Trim: func(object *unstructured.Unstructured) { delete(object.Object, "status") },
			})
			cache.OnChange(func(change informer.Change[*unstructured.Unstructured]) {
				ref := config.Ref{Group: kind.Group, Resource: kind.Resource, Namespace: change.Object().GetNamespace(), Name: change.Object().GetName()}
				s.hashed.delete(ref.Key())
				if change.Deleted() {
					s.touched.delete(ref.Key())
				}
				changed(ref, change.Observed())
			})
			svc.Watch(cache)
			s.caches[kind.GroupResource()] = cache
		}
	}
	return s, nil
}

func (s *configStore) watches(kind schema.GroupResource) bool { return s.caches[kind] != nil }

// get returns a config of a kind that is watched.
func (s *configStore) get(ref config.Ref) (config.Config, error) {
	object, ok := s.caches[ref.Kind()].Get(ref.Namespace, ref.Name)
	if !ok {
		return config.Config{}, fmt.Errorf("%s is not found", ref)
	}
	c := s.hashed.get(ref.Key())
	if c.Object != object {
		var err error
		if c, err = config.New(ref, object); err != nil {
			return config.Config{}, err
		}
		s.hashed.set(ref.Key(), c)
	}
	c.Ref = ref
	return c, nil
}

func (s *configStore) touch(ref config.Ref) { s.touched.set(ref.Key(), s.clock.Add(1)) }
