package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/internal/hooks"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// stepping is where a source's hooks stand.
type stepping struct {
	hooks.Move
	sequence works.Sequence
	// work runs the steps, and may be nil.
	work *works.Work
	// write is what has to replace it, or nil.
	write *workv1.ManifestWork
}

// nextStep returns false if no step may run now.
func (p *pass) nextStep(bundle *works.Bundle) (s stepping, ok bool) {
	deleting := p.AddOn.DeletionTimestamp != nil
	s.sequence = bundle.Sequence(deleting)
	if deleting && (len(s.sequence.Phases) == 0 || !slices.Contains(p.hookSides(), works.Managed)) || !deleting && p.Halt != nil {
		s.Hold = len(bundle.Sequence(false).Phases) > 0
		return s, false
	}
	if deleting {
		if prelude := p.removal(bundle).Prelude(); prelude != hooks.Begin {
			s.Action, s.Hold = hooks.Wait, prelude != hooks.Restore
			return s, prelude != hooks.Skip
		}
	}
	if i := slices.IndexFunc(p.existing.all, func(w *works.Work) bool { return w.Steps }); i >= 0 {
		s.work = p.existing.all[i]
	}
	s.Move = hooks.Next(s.sequence, p.AddOn.Annotations[api.HookStepAnnotation], s.work, func() bool { return p.delivered(bundle) })
	s.Hold = s.Hold || deleting
	step := s.Step
	if s.Action == hooks.Record && !s.begins() {
		// The report that ends a step may also correct its rules. They must reach the
		// cluster first, or it would delete an object that is to be kept.
		step--
	} else if s.Action != hooks.Run {
		return s, true
	}
	// In the foreground, the garbage collector would delete an owned work before it has run.
	if work, matches := bundle.StepWork(s.sequence, step, s.work, !p.foreground()); !matches {
		s.Action, s.Step, s.write = hooks.Run, step, work
	}
	return s, true
}

// begins reports whether the move starts the sequence from its first step.
func (s stepping) begins() bool { return s.Action == hooks.Record && s.Step == 0 }

func (p *pass) removal(bundle *works.Bundle) hooks.Removal {
	plan := bundle.Plan(p.existing.all, p.CanHost())
	return hooks.Removal{
		Delivery: bundle.Sequence(false),
		Recorded: p.AddOn.Annotations[api.HookStepAnnotation],
		Works:    p.existing.all,
		Missing: slices.ContainsFunc(plan.Writes, func(w works.Write) bool { return w.Side == works.Managed && w.Existing == nil }) ||
			slices.ContainsFunc(plan.Waiting, func(w *works.Work) bool { return w.Side == works.Managed && w.DeletionTimestamp != nil }),
		Foreground: p.foreground(),
		Halted:     p.Halt != nil,
	}
}

func (p *pass) delivered(bundle *works.Bundle) bool {
	plan := bundle.Plan(p.existing.all, p.CanHost())
	return len(plan.Writes)+len(plan.Waiting)+len(plan.Deletes) == 0 && !slices.ContainsFunc(p.existing.all, func(w *works.Work) bool {
		return !w.Hook && w.DeletionTimestamp == nil && (!w.Current(w.Applied) || w.Applied.Status != metav1.ConditionTrue)
	})
}

// runSteps moves a source's hooks on by one write, whose event brings us back.
func (p *pass) runSteps(ctx context.Context) error {
	if p.Rendered == nil {
		return nil
	}
	s, ok := p.nextStep(p.Rendered.Bundle)
	deleting := p.AddOn.DeletionTimestamp != nil
	if s.Hold && p.Halt == nil {
		p.Halt = &status.Halt{Reason: status.AwaitingHooks}
	}
	if !ok {
		return nil
	}
	if deleting {
		if err := p.prepareForDeletion(ctx, &s); err != nil {
			return err
		}
	}
	if err := p.move(ctx, s); err != nil && refusedByHub(err) {
		p.setbacks, s.Failure = append(p.setbacks, err), err.Error()
	} else if err != nil {
		return err
	}

	name := works.StepSlot(p.AddOn.Namespace).WorkName(keyOf(p.AddOn))
	switch {
	case !deleting && len(s.sequence.Phases) > 0:
		p.Steps = new(s.Condition(s.sequence.ID, name))
	case !deleting, p.hooksPending:
	case s.Action == hooks.Finish:
		p.hooks = new(hooks.Completed(name))
	case s.Failure != "":
		p.hooks, p.hooksPending = new(hooks.Failed(name, s.Failure)), true
	default:
		p.hooks, p.hooksPending = p.running(works.Managed, name, ""), true
	}
	return nil
}

// prepareForDeletion lets no pre-delete step start while the cluster would put
// back what it removes, and runs a failed one again when its time has come.
func (p *pass) prepareForDeletion(ctx context.Context, s *stepping) error {
	if s.Failure != "" {
		if retry := hooks.Judge(s.work, p.AddOn.DeletionTimestamp.Time).RetryAt; time.Now().Before(retry) {
			p.recheckAt(retry)
		} else if !retry.IsZero() {
			s.Action = hooks.Clear
		}
	}
	if s.Action != hooks.Run || s.work != nil {
		return nil
	}
	for _, work := range p.existing.all {
		if work.Side != works.Managed || !work.NeedsRepairsStopped() {
			continue
		}
		s.Action = hooks.Wait
		live, err := p.hub.Work.WorkV1().ManifestWorks(work.Namespace).Get(ctx, work.Name, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("reading work %s/%s: %w", work.Namespace, work.Name, err)
		}
		if _, err := p.patchWork.Patch(ctx, live, func(live *workv1.ManifestWork) { works.StopRepairs(live, work) }); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) move(ctx context.Context, s stepping) (err error) {
	if s.Action != hooks.Record && s.Action != hooks.Clear && (s.Action != hooks.Run || s.write == nil) {
		return nil
	}
	if err := p.inputsErr(); err != nil {
		p.setbacks = append(p.setbacks, err)
		return nil
	}
	if s.Action == hooks.Record {
		p.AddOn, err = p.patchAddOn.Patch(ctx, p.AddOn, func(addon *addOn) {
			metav1.SetMetaDataAnnotation(&addon.ObjectMeta, api.HookStepAnnotation, s.sequence.Position(s.Step))
			// A revision without steps is recorded too: it tells a restored add-on from a new one.
			if s.sequence.ID == "" && len(s.sequence.Phases) == 0 {
				delete(addon.Annotations, api.HookStepAnnotation)
			}
		})
		return err
	}
	// After a hand-over our cache may lack the last position, and a step would run twice.
	live, err := p.hub.Addon.AddonV1alpha1().ManagedClusterAddOns(p.AddOn.Namespace).Get(ctx, p.AddOn.Name, metav1.GetOptions{})
	switch {
	case err != nil:
		return fmt.Errorf("reading add-on %s: %w", keyOf(p.AddOn), err)
	case live.Annotations[api.HookStepAnnotation] != p.AddOn.Annotations[api.HookStepAnnotation]:
		return behind("add-on " + keyOf(p.AddOn).String())
	case s.Action == hooks.Clear:
		return p.patchWork.Delete(ctx, p.existing.cached[s.work])
	case s.work == nil:
		return p.create(ctx, s.write)
	}
	_, err = p.write(ctx, works.Write{Work: s.write, Existing: s.work}, s.sequence.Position(s.Step))
	return err
}
