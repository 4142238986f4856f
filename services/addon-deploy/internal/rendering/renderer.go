// Package rendering renders add-ons in a queue of its own, so that a slow source
// delays nothing but the add-on that needs it. The controller says what it
// [Renderer.Want]s, is called back, and then can [Renderer.Take] the result.
package rendering

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/internal/decide"
)

const (
	// minWorkers leaves workers to other add-ons while three are slow.
	minWorkers = 16
	// timeout allows for a source that makes renderings wait for each other.
	timeout = 5 * time.Minute
	// handOver is how long a worker holds manifests that nobody takes.
	handOver = time.Minute
)

// Renderer remembers the last rendering of each add-on, without its manifests.
// Losing that costs time, and nothing else.
type Renderer struct {
	// Hooks keeps the pre-delete hooks of what was rendered.
	Hooks *HookStore

	queue    *queue.Queue[types.NamespacedName]
	done     func(types.NamespacedName, telemetry.Cause)
	stopping chan struct{}

	mu      sync.Mutex
	wanted  map[types.NamespacedName]Job
	outline map[types.NamespacedName]*decide.Rendering
	fresh   map[types.NamespacedName]*fresh
	// begun has the add-ons whose latest run began after they were last forgotten.
	begun map[types.NamespacedName]bool
}

// fresh is a rendering that its worker holds until it is taken. That bounds the
// manifests in memory, however far rendering could run ahead of writing.
type fresh struct {
	rendering *decide.Rendering
	taken     chan struct{}
}

// New registers the queue with svc. done is called for an add-on that has a new
// rendering, or needs one.
func New(svc *app.Service, done func(types.NamespacedName, telemetry.Cause)) *Renderer {
	r := &Renderer{
		done:     done,
		stopping: make(chan struct{}),
		wanted:   map[types.NamespacedName]Job{},
		outline:  map[types.NamespacedName]*decide.Rendering{},
		fresh:    map[types.NamespacedName]*fresh{},
		begun:    map[types.NamespacedName]bool{},
	}
	r.Hooks = watchHooks(svc, done, func(key types.NamespacedName, cause telemetry.Cause) {
		r.Forget(key)
		done(key, cause)
	})
	svc.Go(func(ctx context.Context) { context.AfterFunc(ctx, func() { close(r.stopping) }) })
	r.queue = app.Queue(svc, queue.Controller[types.NamespacedName]{
		Name:       "render",
		Reconcile:  r.reconcile,
		Keys:       r.keys,
		ShardKey:   func(key types.NamespacedName) string { return key.Namespace },
		Lane:       func(key types.NamespacedName) string { return key.Name },
		MinWorkers: minWorkers,
		Timeout:    timeout,
	})
	return r
}

// Take returns the rendering of an input, or nil. Only the first call gets it whole.
func (r *Renderer) Take(key types.NamespacedName, fingerprint string) *decide.Rendering {
	r.mu.Lock()
	defer r.mu.Unlock()
	rendering := r.outline[key]
	if f := r.fresh[key]; f != nil {
		rendering = f.rendering
		r.dropFresh(key)
	}
	if rendering == nil || rendering.Fingerprint != fingerprint {
		return nil
	}
	return rendering
}

// Want asks for a rendering, in the place of any that the add-on waits for.
func (r *Renderer) Want(key types.NamespacedName, job Job, cause telemetry.Cause) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := r.fresh[key]; f != nil && f.rendering.Fingerprint == job.Fingerprint {
		return // It has just arrived.
	}
	if last := r.outline[key]; last != nil && last.Fingerprint != job.Fingerprint {
		// A source may record what it renders, so that the earlier result no longer holds.
		delete(r.outline, key)
	}
	before, waiting := r.wanted[key]
	if r.wanted[key] = job; !waiting || before.Fingerprint != job.Fingerprint {
		r.queue.Add(key, cause)
	}
}

// Withdraw takes back what an add-on wanted.
func (r *Renderer) Withdraw(key types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.wanted, key)
}

// Forget drops all that is held for an add-on.
func (r *Renderer) Forget(key types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.wanted, key)
	delete(r.outline, key)
	delete(r.begun, key)
	r.dropFresh(key)
}

func (r *Renderer) dropFresh(key types.NamespacedName) {
	if f := r.fresh[key]; f != nil {
		close(f.taken)
		delete(r.fresh, key)
	}
}

func (r *Renderer) keys() []types.NamespacedName {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.wanted))
}

func (r *Renderer) reconcile(ctx context.Context, key types.NamespacedName) (queue.Result, error) {
	r.mu.Lock()
	job, wanted := r.wanted[key]
	if wanted {
		r.begun[key] = true
	}
	r.mu.Unlock()
	if !wanted {
		return queue.Done, nil
	}
	rendering, err := job.run(ctx, r.Hooks)
	if errors.Is(err, shard.ErrNotOwner) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return queue.Done, err // That says nothing about the add-on.
	}
	taken := r.publish(key, rendering)
	if taken == nil {
		return queue.Done, nil
	}
	r.done(key, telemetry.OnwardAs(ctx, "render"))
	select {
	case <-taken:
	case <-time.After(handOver):
	case <-r.stopping:
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropFresh(key)
	return queue.Done, err
}

// publish returns nil for a rendering that is no longer wanted.
func (r *Renderer) publish(key types.NamespacedName, rendering *decide.Rendering) (taken <-chan struct{}) {
	outline := *rendering
	if outline.Whole = false; rendering.Rendered != nil {
		outline.Rendered = new(*rendering.Rendered)
		outline.Rendered.Bundle = rendering.Rendered.Bundle.Outline()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.begun[key] || r.wanted[key].Fingerprint != rendering.Fingerprint {
		return nil
	}
	if !rendering.Retried {
		delete(r.wanted, key)
	}
	r.outline[key], r.fresh[key] = &outline, &fresh{rendering, make(chan struct{})}
	return r.fresh[key].taken
}
