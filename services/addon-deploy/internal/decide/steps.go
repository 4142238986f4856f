package decide

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/internal/hooks"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// stepping is where the hooks that a source runs in order stand. With the zero
// value, there is nothing to run.
type stepping struct {
	hooks.Move
	changes  Changes
	sequence works.Sequence
	// removal is true of the steps before a deletion.
	removal bool
}

// begins reports whether the move starts the sequence from its first step.
func (s stepping) begins() bool { return s.Action == hooks.Record && s.Step == s.sequence.Start }

// pending reports whether a deletion must wait for the steps.
func (s stepping) pending() bool { return s.removal && s.Action != hooks.Finish }

// nextStep moves the steps on by one write, whose event brings us back.
func (s Seen) nextStep(halt *status.Halt, rendered *status.Rendered, now time.Time) stepping {
	switch {
	case rendered == nil, !s.deleting() && halt != nil:
		return stepping{}
	case !s.deleting():
		return s.advance(rendered.Bundle, false, now)
	case len(rendered.Bundle.Sequence(true).Phases) == 0 || !slices.Contains(s.hookSides(), works.Managed):
		// No delivery goes ahead without its hooks.
		return stepping{Move: hooks.Move{Blocks: len(rendered.Bundle.Sequence(false).Phases) > 0}}
	}
	switch prelude := s.removal(rendered.Bundle, halt).Prelude(); prelude {
	case hooks.Begin:
		return s.advance(rendered.Bundle, true, now)
	case hooks.Skip:
		return stepping{Move: hooks.Move{Blocks: true}}
	default:
		return stepping{Move: hooks.Move{Action: hooks.Wait, Blocks: prelude != hooks.Restore}, removal: true}
	}
}

func (s Seen) advance(bundle *works.Bundle, removal bool, now time.Time) stepping {
	slot := works.StepSlot(s.AddOn.Namespace)
	work, next := s.work(slot), stepping{sequence: bundle.Sequence(removal), removal: removal}
	next.Move = hooks.Next(next.sequence, s.AddOn.Annotations[api.HookStepAnnotation], work, func() bool { return s.delivered(bundle) })
	next.Blocks = next.Blocks || removal

	if removal && next.Failure != "" {
		// Nobody waits to mend a pre-delete step, so it runs again by itself.
		if retry := hooks.Judge(work, s.AddOn.DeletionTimestamp.Time).RetryAt; now.Before(retry) {
			next.changes.RecheckAt = retry
		} else if !retry.IsZero() {
			next.Action = hooks.Clear
		}
	}
	if removal && next.Action == hooks.Run && work == nil {
		// None starts while the cluster would put back what it removes.
		next.changes.StopRepairs = slices.DeleteFunc(slices.Clone(s.Works), func(w *works.Work) bool {
			return w.Side != works.Managed || !w.NeedsRepairsStopped()
		})
		if len(next.changes.StopRepairs) > 0 {
			next.Action = hooks.Wait
		}
	}

	// After a hand-over our cache may lack the last position, and a step would run
	// twice. So the hub confirms it before the work changes.
	step := next.Step
	switch {
	case next.Action == hooks.Clear:
		next.changes.Clears, next.changes.ConfirmStep = []*works.Work{work}, true
		return next
	case next.Action == hooks.Record && !next.begins():
		// The report that ends a step may also correct its rules. They must reach the
		// cluster first, or it would delete an object that is to be kept.
		step--
	case next.Action != hooks.Run:
		return next
	}
	// In the foreground, the garbage collector would delete an owned work before it has run.
	if built, matches := bundle.StepWork(next.sequence, step, work, !s.foreground()); !matches {
		write := Write{Write: works.Write{Slot: slot, Work: built, Existing: work}}
		if work != nil {
			write.Intent = next.sequence.Position(step)
		}
		next.Action, next.Step = hooks.Run, step
		next.changes.Writes, next.changes.ConfirmStep = []Write{write}, true
	}
	return next
}

func (s Seen) removal(bundle *works.Bundle, halt *status.Halt) hooks.Removal {
	plan := bundle.Plan(s.Works, s.canHost())
	return hooks.Removal{
		Delivery:   bundle.Sequence(false),
		Recorded:   s.AddOn.Annotations[api.HookStepAnnotation],
		Works:      s.Works,
		Missing:    plan.Lacks(works.Managed),
		Foreground: s.foreground(),
		Halted:     halt != nil,
	}
}

// delivered reports whether the cluster has applied every object of a bundle.
func (s Seen) delivered(bundle *works.Bundle) bool {
	return bundle.Plan(s.Works, s.canHost()).Empty() && !slices.ContainsFunc(s.Works, func(w *works.Work) bool {
		return !w.Hook && w.DeletionTimestamp == nil && (!w.Current(w.Applied) || w.Applied.Status != metav1.ConditionTrue)
	})
}
