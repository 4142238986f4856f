package app

import (
	"context"
	"slices"
	"time"
)

// reachPatience is how long work waits for a server that it can do without, and that hangs.
const reachPatience = 5 * time.Second

// Cache is an informer.Cache of any type.
type Cache interface {
	Run(context.Context)
	Synced() <-chan struct{}
	Err() error
}

// Relister is a [Cache] that can prove itself current, as an informer.Cache can.
type Relister interface {
	Cache
	Relist()
	Attempted() <-chan struct{}
}

// Watch registers caches. They sync before any work starts, and the service is
// ready only while they are current.
func (s *Service) Watch(caches ...Cache) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.caches = append(s.caches, caches...)
}

// WatchIfReachable is Watch for a server that the service must outlast. Work also starts
// if the cache cannot list, and so has to ask its Err before it trusts an absence.
func (s *Service) WatchIfReachable(cache Relister) {
	s.Watch(cache)
	s.dispensable = append(s.dispensable, cache)
}

// awaitCaches waits until each cache is done, or for a dispensable one, until that is not to be had.
func (s *Service) awaitCaches(ctx context.Context, done func(Cache) <-chan struct{}) {
	patience, cancel := context.WithTimeout(ctx, reachPatience)
	defer cancel()
	for _, cache := range s.caches {
		finished, givenUp := done(cache), ctx.Done()
		if slices.Contains(s.dispensable, cache) {
			finished, givenUp = attempted(cache), patience.Done()
		}
		select {
		case <-finished:
		case <-givenUp:
		}
	}
}

// catchUp lists every cache again. Once its channel is closed, each has seen all that
// happened before the call, or says in its Err that it has not.
func (s *Service) catchUp(ctx context.Context) <-chan struct{} {
	for _, cache := range s.caches {
		if relister, ok := cache.(Relister); ok {
			relister.Relist()
		}
	}
	caughtUp := make(chan struct{})
	go func() {
		defer close(caughtUp)
		s.awaitCaches(ctx, attempted)
	}()
	return caughtUp
}

func attempted(cache Cache) <-chan struct{} {
	if relister, ok := cache.(Relister); ok {
		return relister.Attempted()
	}
	return cache.Synced()
}
