// Package addon is the controller of each add-on on each cluster, sharded by
// cluster. It observes the caches, leaves the decision to package decide, and
// carries that out.
package addon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/contest"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-deploy/internal/decide"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/internal/mode"
	"pennant.dev/pennant/services/addon-deploy/internal/registrar"
	"pennant.dev/pennant/services/addon-deploy/internal/rendering"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Options are the service's flags and mode, resolved.
type Options struct {
	Sources []source.Source
	Mode    mode.Mode
	// Works lacks what depends on the add-on.
	Works works.Options
	// Registration makes us issue hub credentials to the agents that ask for them.
	Registration bool
	// Program differs between any two programs that may render differently.
	Program string
}

// Controller deploys add-ons.
type Controller struct {
	options  Options
	hub      *hub.Hub
	renderer *rendering.Renderer
	// registrar is nil without Options.Registration.
	registrar *registrar.Registrar
	queue     *queue.Queue[types.NamespacedName]
	rewrites  *contest.Tracker[types.NamespacedName]
}

// Setup registers the controller with svc.
func Setup(svc *app.Service, h *hub.Hub, options Options) *Controller {
	c := &Controller{options: options, hub: h, rewrites: contest.New[types.NamespacedName]("addon")}
	c.queue = app.Queue(svc, queue.Controller[types.NamespacedName]{
		Name:      "addon",
		Reconcile: c.reconcile,
		Keys:      c.keys,
		ShardKey:  func(key types.NamespacedName) string { return key.Namespace },
		Forget: func(key types.NamespacedName) {
			// A short outage of the hub must not end in rendering the whole fleet.
			if _, exists := h.AddOns.Get(key.Namespace, key.Name); !exists || !svc.Shard.View().Assigned(key.Namespace) {
				c.renderer.Forget(key)
			}
		},
	})
	c.renderer = rendering.New(svc, c.queue.Add)
	if options.Registration {
		c.registrar = registrar.New(svc, h.Events, c.queue.Add)
	}
	c.follow()
	return c
}

func (c *Controller) reconcile(ctx context.Context, key types.NamespacedName) (queue.Result, error) {
	if c.hub.Blind() {
		return queue.Done, nil
	}
	cma, _ := c.hub.Definitions.Get("", key.Name)
	addon, exists := c.hub.AddOns.Get(key.Namespace, key.Name)
	if !exists {
		c.renderer.Forget(key)
		return queue.Done, c.removeLeftovers(ctx, key, cma)
	}
	origin, ours := c.originOf(addon)
	if !ours {
		c.renderer.Forget(key)
		return queue.Done, c.decline(ctx, addon, cma)
	}

	if move := c.hub.Rollouts.Move(addon); move.Valid() {
		telemetry.Continue(ctx, move)
	} else {
		telemetry.Resume(ctx, addon)
	}
	seen := c.observe(addon, origin)
	seen.Dependencies, seen.Rendering = c.observeDependencies(origin.Definition, key.Namespace), c.renderer.Take(key, seen.job.Fingerprint)
	plan := decide.AddOn(seen.Seen, time.Now())
	if plan.Render {
		c.renderer.Want(key, seen.job, telemetry.Onward(ctx))
	} else {
		c.renderer.Withdraw(key)
	}
	recheck, err := c.carryOut(ctx, plan, seen)
	switch {
	case plan.Postponed && seen.Doubt != nil:
		return queue.Done, errors.Join(err, fmt.Errorf("not changing %s on what may be old news: %w", key, seen.Doubt))
	case plan.Postponed:
		return queue.Done.Unfinished(), err
	}
	if err == nil {
		err = c.label(ctx, key)
	}
	return queue.At(recheck), err
}

// decline says why we refuse an add-on, or takes that back.
func (c *Controller) decline(ctx context.Context, addon *hub.AddOn, cma *hub.Definition) error {
	_, err := c.hub.PatchAddOn.Status(ctx, addon, func(addon *hub.AddOn) {
		if _, refusal := c.options.Mode.HandedOver(cma); refusal != nil {
			conditions.Set(&addon.Status.Conditions, conditions.False(api.ManagedCondition, api.ReasonClaimedByStock, refusal.Error()))
		} else {
			conditions.Remove(&addon.Status.Conditions, api.ManagedCondition)
		}
	})
	return err
}

// removeLeftovers deletes what an add-on that is gone has left. The garbage
// collector would delete some of its works too, but later, and nothing that is in
// another namespace.
func (c *Controller) removeLeftovers(ctx context.Context, key types.NamespacedName, cma *hub.Definition) error {
	var existing hub.WorkSet
	if handed, refusal := c.options.Mode.HandedOver(cma); handed && refusal == nil {
		existing = c.hub.WorksOf(key)
	}
	leftovers, bound := existing.Leftovers(), c.registrar != nil && c.registrar.IsBound(key)
	if len(leftovers) == 0 && !bound && !c.renderer.Hooks.Has(key) {
		return nil
	}
	_, err := c.readAddOn(ctx, key)
	if err := hub.ConfirmAbsent("add-on "+key.String(), err); err != nil {
		return err
	}
	errs := []error{c.renderer.Hooks.Delete(ctx, key)}
	if bound {
		errs = append(errs, c.registrar.Unbind(ctx, key))
	}
	for _, work := range leftovers {
		errs = append(errs, c.hub.PatchWork.Delete(ctx, existing.Cached[work]))
	}
	return errors.Join(errs...)
}
