package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// deploy takes the deploy works one step toward what was rendered.
func (p *pass) deploy(ctx context.Context) error {
	if p.Halt != nil {
		return nil
	}
	p.Remaining = p.Rendered.Bundle.Plan(p.existing.all, p.CanHost())
	if len(p.Remaining.Writes)+len(p.Remaining.Deletes) == 0 {
		return nil
	}
	if err := p.inputsErr(); err != nil {
		p.setbacks = append(p.setbacks, err)
		return nil
	}
	written := true
	for _, write := range p.Remaining.Writes {
		done, err := p.write(ctx, write, p.rendering.input)
		if err := p.note(write.Side, err); err != nil {
			return err
		}
		written = written && done
	}
	for _, work := range p.Remaining.Deletes {
		// What goes may be what the add-on runs on, until its successor is there.
		if written {
			if err := p.note(work.Side, p.patchWork.Delete(ctx, p.existing.cached[work])); err != nil {
				return err
			}
		}
	}
	p.existing = p.worksOf(keyOf(p.AddOn))
	p.Remaining = p.Rendered.Bundle.Plan(p.existing.all, p.CanHost())
	return nil
}

// inputsErr is nil while the caches of the add-on's configs are current. Otherwise
// another replica may have acted on newer input than ours, which we must not undo.
func (p *pass) inputsErr() error {
	var errs []error
	for _, c := range p.Configs {
		errs = append(errs, p.configs.caches[c.Kind()].Err())
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("not changing %s on what may be old news: %w", keyOf(p.AddOn), err)
	}
	return nil
}

// note keeps a refusal by the hub for the status. It returns any other error,
// which says nothing about the add-on, to end the pass.
func (p *pass) note(side works.Side, err error) error {
	if err == nil || !refusedByHub(err) {
		return err
	}
	p.setbacks = append(p.setbacks, err)
	if p.WriteErrors[side] == nil {
		p.WriteErrors[side] = err
	}
	return nil
}

var errNameTaken = errors.New("a work of that name exists, and is not this add-on's")

// refusedByHub tells the failures that users should hear of from the routine ones.
func refusedByHub(err error) bool {
	var answer apierrors.APIStatus
	switch {
	case errors.Is(err, errNameTaken):
		return true
	case errors.Is(err, shard.ErrNotOwner), !errors.As(err, &answer), apierrors.IsConflict(err), apierrors.IsTooManyRequests(err):
		return false
	case apierrors.IsNotFound(err):
		details := answer.Status().Details
		return details != nil && details.Kind == "namespaces"
	}
	return true
}

// write creates or replaces a work, unless another writer keeps undoing that.
// Writes of one intent should be needed only once.
func (p *pass) write(ctx context.Context, write works.Write, intent string) (done bool, err error) {
	key := types.NamespacedName{Namespace: write.Work.Namespace, Name: write.Work.Name}
	if hold := p.rewrites.Check(key, intent, time.Now()); hold.Active() {
		if hold.First {
			p.events.Warning(p.AddOn, "WorkContested", fmt.Sprintf("something else keeps changing work %s: backing off", key))
		}
		p.recheckAt(hold.Until)
		return false, nil
	}
	if write.Existing == nil {
		err = p.create(ctx, write.Work)
	} else if err = p.confirmOwner(ctx, write.Existing); err == nil {
		err = p.replace(ctx, p.existing.cached[write.Existing], write.Work)
	}
	if err == nil {
		p.rewrites.Wrote(key, intent, time.Now())
	}
	return err == nil, err
}

// confirmOwner reads the add-on before a work gets its owner back. With
// "--cascade=orphan", the work's event can overtake that of the add-on's deletion.
func (p *pass) confirmOwner(ctx context.Context, work *works.Work) error {
	if !work.Orphaned() {
		return nil
	}
	live, err := p.hub.Addon.AddonV1alpha1().ManagedClusterAddOns(p.AddOn.Namespace).Get(ctx, p.AddOn.Name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading add-on %s: %w", keyOf(p.AddOn), err)
	}
	if live.ResourceVersion != p.AddOn.ResourceVersion {
		return behind("add-on " + keyOf(p.AddOn).String())
	}
	return nil
}

func (p *pass) create(ctx context.Context, work *workv1.ManifestWork) error {
	if _, err := p.patchWork.Create(ctx, work); !apierrors.IsAlreadyExists(err) {
		return err
	}
	live, err := p.hub.Work.WorkV1().ManifestWorks(work.Namespace).Get(ctx, work.Name, metav1.GetOptions{})
	switch {
	case err != nil:
		return fmt.Errorf("reading work %s/%s: %w", work.Namespace, work.Name, err)
	case works.AddOnOf(live) == keyOf(p.AddOn):
		return behind("work " + work.Name)
	case metav1.IsControlledBy(live, p.AddOn):
		return p.replace(ctx, live, work) // Ours, but somebody took its label.
	}
	return fmt.Errorf("creating %s/%s: %w", work.Namespace, work.Name, errNameTaken)
}

func (p *pass) replace(ctx context.Context, current, built *workv1.ManifestWork) error {
	_, err := p.patchWork.Patch(ctx, current, func(work *workv1.ManifestWork) {
		work.ObjectMeta, work.Spec = works.MergeMeta(work.ObjectMeta, built.ObjectMeta), built.Spec
	})
	return err
}

// removeLeftovers deletes the works of an add-on that is gone. The garbage
// collector would too, but later, and not those on a hosting cluster.
func (c *Controller) removeLeftovers(ctx context.Context, key types.NamespacedName, cma *definition) error {
	if !c.takes(cma) {
		return nil
	}
	existing := c.worksOf(key)
	leftovers := slices.DeleteFunc(existing.all, func(w *works.Work) bool { return w.DeletionTimestamp != nil || w.Orphaned() })
	if len(leftovers) == 0 {
		return nil
	}
	_, err := c.hub.Addon.AddonV1alpha1().ManagedClusterAddOns(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err := confirmAbsent("add-on "+key.String(), err); err != nil {
		return err
	}
	for _, work := range leftovers {
		if err := c.patchWork.Delete(ctx, existing.cached[work]); err != nil {
			return err
		}
	}
	return nil
}
