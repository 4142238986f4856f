package controller

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/services/addon-deploy/internal/hooks"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// hookSides returns the sides whose pre-delete hooks the add-on is waiting for.
// A cluster that is gone can run none.
func (p *pass) hookSides() []works.Side {
	if p.AddOn.DeletionTimestamp == nil || p.AddOn.Annotations[api.SkipPreDeleteAnnotation] == "true" {
		return nil
	}
	var sides []works.Side
	if p.holds(hookFinalizers[works.Managed]) && p.Cluster != nil {
		sides = append(sides, works.Managed)
	}
	if p.holds(hookFinalizers[works.Hosting]) && p.CanHost() {
		sides = append(sides, works.Hosting)
	}
	return sides
}

func (p *pass) hookSlot(side works.Side) works.Slot {
	if side == works.Hosting {
		return works.Slot{Cluster: p.HostingName(), Side: side, Hook: true}
	}
	return works.Slot{Cluster: p.AddOn.Namespace, Side: side, Hook: true}
}

func (p *pass) hookWork(side works.Side) *works.Work {
	for _, work := range p.existing.all {
		if work.Slot == p.hookSlot(side) {
			return work
		}
	}
	return nil
}

// runHooks moves the pre-delete hooks on, and says how they stand.
func (p *pass) runHooks(ctx context.Context) error {
	for _, work := range p.existing.all {
		if work.Hook && !work.Steps && p.predatesDeletion(work) {
			if err := p.patchWork.Delete(ctx, p.existing.cached[work]); err != nil {
				return err
			}
		}
	}
	for _, side := range p.hookSides() {
		condition, err := p.runHookWork(ctx, side)
		if err != nil {
			return err
		}
		if condition != nil && (!p.hooksPending || condition.Reason == api.ReasonHookFailed) {
			p.hooks, p.hooksPending = condition, condition.Status != metav1.ConditionTrue
		}
	}
	return nil
}

// predatesDeletion tells a hook work that an earlier add-on of this name left.
func (p *pass) predatesDeletion(work *works.Work) bool {
	return p.AddOn.DeletionTimestamp == nil || work.CreationTimestamp.Before(p.AddOn.DeletionTimestamp)
}

// runHookWork returns nil if the side turns out to have no hooks any more.
func (p *pass) runHookWork(ctx context.Context, side works.Side) (*metav1.Condition, error) {
	work, name := p.hookWork(side), p.hookSlot(side).WorkName(keyOf(p.AddOn))
	if p.Rendered != nil && !p.Rendered.Bundle.HasHooks(side) {
		return nil, nil
	}
	if work == nil {
		return p.startHooks(ctx, side, name)
	}
	if work.DeletionTimestamp != nil || p.predatesDeletion(work) {
		return p.running(side, name, ""), nil
	}

	state := hooks.Judge(work, p.AddOn.DeletionTimestamp.Time)
	if state.Complete {
		return new(hooks.Completed(name)), nil
	}
	condition, again := p.running(side, name, work.Problem()), false
	if state.Failure != "" {
		condition, again = new(hooks.Failed(name, state.Failure)), !time.Now().Before(state.RetryAt)
		if !again {
			p.recheckAt(state.RetryAt)
		}
	}
	switch {
	case p.Rendered == nil && state.Failure != "":
		return new(hooks.Running(name, state.Failure+", and "+p.Halt.Message)), nil
	case p.Rendered != nil && (again || !p.Rendered.Bundle.SameConfigs(work)):
		// A Job can be neither changed nor run twice: it goes with its work, and both come back.
		return condition, p.patchWork.Delete(ctx, p.existing.cached[work])
	}
	return condition, nil
}

func (p *pass) startHooks(ctx context.Context, side works.Side, name string) (*metav1.Condition, error) {
	if p.Rendered == nil {
		return new(hooks.Running(name, p.Halt.Message)), nil
	}
	work := p.Rendered.Bundle.HookWork(side)
	if p.foreground() {
		work.OwnerReferences = nil // The garbage collector would delete it before it has run.
	}
	err := p.create(ctx, work)
	if err != nil && refusedByHub(err) {
		p.setbacks = append(p.setbacks, err)
		return new(hooks.Running(name, err.Error())), nil
	}
	return p.running(side, name, ""), err
}

// running goes on showing a failure while the hooks run again.
func (p *pass) running(side works.Side, name, obstacle string) *metav1.Condition {
	cluster := p.Cluster
	if side == works.Hosting {
		cluster = p.Hosting
	}
	if heartbeat.Lost(cluster) {
		obstacle = fmt.Sprintf("cluster %s has stopped reporting to the hub", cluster.Name)
	}
	if previous := conditions.Get(p.AddOn.Status.Conditions, hooks.Condition); obstacle == "" && previous.Reason == api.ReasonHookFailed {
		previous.Status = metav1.ConditionFalse // The cluster can write this condition too.
		return &previous
	}
	return new(hooks.Running(name, obstacle))
}
