// Package controller makes a namespace's ClusterSets so: it starts and stops
// the announces that package membership plans, and writes what package report
// makes of them. A reconcile never waits for a leader.
package controller

import (
	"context"
	"sync"
	"time"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/events"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/clusterset-member/internal/local"
)

// reconcileTimeout keeps one stuck write from holding up a failover for long.
const reconcileTimeout = 10 * time.Second

type controller struct {
	options   Options
	namespace string
	// lifetime ends every session at shutdown.
	lifetime context.Context

	setClient   *local.ClusterSets
	claimClient *local.Claims
	sets        *informer.Cache[*v1alpha2.ClusterSet]
	secrets     *secrets
	writer      *patcher.Patcher[*v1alpha2.ClusterSet]
	events      *events.Recorder
	queue       *queue.Queue[string]

	mu       sync.Mutex
	sessions map[string]*session
}

// Setup registers the controller's caches and queue. Its connections end with ctx.
func Setup(ctx context.Context, svc *app.Service, options Options) (err error) {
	c := &controller{options: options, namespace: svc.Namespace, lifetime: ctx, sessions: map[string]*session{}}
	if c.setClient, err = local.NewClusterSets(ctx, svc); err != nil {
		return err
	}
	if c.claimClient, err = local.NewClaims(svc); err != nil {
		return err
	}
	c.sets = informer.New(c.setClient, informer.Options[*v1alpha2.ClusterSet]{})
	svc.Watch(c.sets)

	c.writer = patcher.NewFixed(c.setClient, c.sets)
	c.events = svc.Events(svc.Local)
	c.queue = app.Queue(svc, queue.Controller[string]{
		Name:       "clusterset",
		Reconcile:  c.reconcile,
		Keys:       c.sets.Names,
		Forget:     c.forget,
		Timeout:    reconcileTimeout,
		MaxBackoff: 5 * time.Second,
	})
	c.sets.OnChange(func(change informer.Change[*v1alpha2.ClusterSet]) {
		if change.Deleted() {
			c.queue.Add(change.Old.Name, change.Observed())
		}
		c.queue.AddAll(change.Observed()) // Which set counts depends on them all.
	})
	c.secrets = watchSecrets(svc, c.options.TokenSecrets, c.queue.AddAll)
	return nil
}

// sessionFor starts afresh if the set has replaced another of the same name.
func (c *controller) sessionFor(set *v1alpha2.ClusterSet) *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := set.Name
	if s, ok := c.sessions[name]; ok {
		if s.uid == set.UID {
			return s
		}
		s.close()
	}
	guard := func() error {
		if !c.queue.Owns(name) {
			return shard.ErrNotOwner
		}
		return nil
	}
	notify := func(cause telemetry.Cause) { c.queue.Add(name, cause) }
	c.sessions[name] = newSession(c.lifetime, set, guard, notify)
	return c.sessions[name]
}

// forget stops a set's connections, and leaves its announces to the next owner.
func (c *controller) forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s, ok := c.sessions[name]; ok {
		s.close()
		delete(c.sessions, name)
	}
}
