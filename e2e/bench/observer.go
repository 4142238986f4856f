package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/libs/informer"
)

// observer notes when a watch first shows each object in each state. Its times
// are those of the events, however late they are asked for.
type observer struct {
	mu    sync.Mutex
	first map[string]map[cache.ObjectName]time.Time
}

// observe watches until ctx ends. stateOf sums up what matters of an object.
func observe[T informer.Object, L runtime.Object](ctx context.Context, client informer.Client[L], stateOf func(T) string) (*observer, error) {
	o := &observer{first: map[string]map[cache.ObjectName]time.Time{}}
	objects := informer.New(client, informer.Options[T]{})
	objects.OnChange(func(change informer.Change[T]) {
		now := time.Now()
		name, state := cache.MetaObjectToName(change.Object()), stateOf(change.Object())
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.first[state] == nil {
			o.first[state] = map[cache.ObjectName]time.Time{}
		}
		if _, seen := o.first[state][name]; !seen {
			o.first[state][name] = now
		}
	})
	go objects.Run(ctx)
	return o, devfleet.Until(ctx, func(context.Context) error { return objects.Err() })
}

// await waits until n objects have been in a state, and returns when each got there.
func (o *observer) await(ctx context.Context, state string, n int) (arrivals map[cache.ObjectName]time.Time, _ error) {
	err := devfleet.Until(ctx, func(context.Context) error {
		o.mu.Lock()
		defer o.mu.Unlock()
		if got := len(o.first[state]); got < n {
			return fmt.Errorf("%d of %d objects have reached %q", got, n, state)
		}
		arrivals = maps.Clone(o.first[state])
		return nil
	})
	return arrivals, err
}

// last returns when the last of n objects reached a state.
func (o *observer) last(ctx context.Context, state string, n int) (time.Time, error) {
	arrivals, err := o.await(ctx, state, n)
	if err != nil {
		return time.Time{}, err
	}
	return slices.MaxFunc(slices.Collect(maps.Values(arrivals)), time.Time.Compare), nil
}

// delays returns how long after its own start each object reached a state.
func (o *observer) delays(ctx context.Context, state string, starts map[cache.ObjectName]time.Time) ([]time.Duration, error) {
	arrivals, err := o.await(ctx, state, len(starts))
	if err != nil {
		return nil, err
	}
	var delays []time.Duration
	for name, start := range starts {
		if arrivals[name].Before(start) {
			return nil, fmt.Errorf("%s did not reach %q after its cause", name, state)
		}
		delays = append(delays, arrivals[name].Sub(start))
	}
	return delays, nil
}

// spread calls change for each object at an even pace, without waiting for
// effects, and returns when each call began.
func spread(ctx context.Context, names []cache.ObjectName, over time.Duration, change func(name string) error) (map[cache.ObjectName]time.Time, error) {
	begin, starts := time.Now(), map[cache.ObjectName]time.Time{}
	for i, name := range names {
		if err := sleepUntil(ctx, begin.Add(over*time.Duration(i)/time.Duration(len(names)))); err != nil {
			return nil, err
		}
		starts[name] = time.Now()
		if err := change(name.Name); err != nil {
			return nil, err
		}
	}
	return starts, nil
}
