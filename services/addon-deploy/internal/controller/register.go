package controller

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/services/addon-deploy/internal/registration"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// register gives the agent its rights on the hub, and answers its requests for
// certificates. While the works are halted, so are the rights. Requests are
// answered even then, or a long pause would let the agent's certificate expire.
func (p *pass) register(ctx context.Context) error {
	p.Registers = p.registrar != nil
	if !p.Registers || p.Cluster == nil {
		return nil
	}
	asked := p.registration(ctx)
	if asked == nil {
		return nil
	}
	if plan, err := registration.NewPlan(keyOf(p.AddOn), asked.Credentials); err != nil {
		p.Registered = &status.Registered{BindError: err} // Only a new template cures it.
	} else {
		p.carryOut(ctx, plan)
	}
	return nil
}

func (p *pass) carryOut(ctx context.Context, plan registration.Plan) {
	outcome := &status.Registered{}
	p.Registered = outcome
	if p.Halt == nil {
		outcome.Plan, outcome.BindError = &plan, p.registrar.Bind(ctx, p.AddOn, plan)
	}
	outcome.RequestError = p.registrar.Answer(ctx, plan)
	for _, err := range []error{outcome.BindError, outcome.RequestError} {
		if apierrors.IsConflict(err) {
			p.Registered = nil // A cache is behind, which is nothing to report.
		}
		if err != nil {
			p.setbacks = append(p.setbacks, fmt.Errorf("registering %s: %w", keyOf(p.AddOn), err))
		}
	}
}

// registration returns what the add-on's source asks for, or nil if that is not
// known or not needed now.
func (p *pass) registration(ctx context.Context) *source.Registration {
	if p.Rendered != nil {
		if p.Rendered.Registration == nil {
			return &source.Registration{}
		}
		return p.Rendered.Registration
	}
	frozen := p.Halt.Reason == status.Paused || p.Halt.Reason == status.AwaitingRollout
	if !frozen || p.Source.NoRegistration || !p.registrar.Awaited(keyOf(p.AddOn)) {
		return nil
	}
	out, err := p.source.Render(ctx, p.input())
	if err != nil {
		if !source.IsPermanent(err) {
			p.setbacks = append(p.setbacks, fmt.Errorf("rendering %s for a certificate request: %w", keyOf(p.AddOn), err))
		}
		return nil
	}
	return out.Registration
}

// unregister deletes the bindings of an add-on that is gone. No garbage collector
// does that in another namespace than the add-on's.
func (c *Controller) unregister(ctx context.Context, key types.NamespacedName) error {
	if c.registrar == nil || !c.registrar.IsBound(key) {
		return nil
	}
	_, err := c.hub.Addon.AddonV1alpha1().ManagedClusterAddOns(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err := confirmAbsent("add-on "+key.String(), err); err != nil {
		return err
	}
	return c.registrar.Unbind(ctx, key)
}
