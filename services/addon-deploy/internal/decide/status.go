package decide

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/internal/hooks"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Outcome is what came of carrying out a plan.
type Outcome struct {
	// AddOn and Works are as the plan has left them.
	AddOn *addOn
	Works []*works.Work
	// Refused are the changes that the hub refused, in order.
	Refused []Refusal
	// Registered is nil if the plan had no registration, or nothing is known of it.
	Registered *status.Registered
}

// Refusal is the hub's answer to a change of the work in a slot.
type Refusal struct {
	works.Slot
	Err error
}

// Status returns the add-on's status after the plan was carried out.
func (p Plan) Status(outcome Outcome) *addonv1alpha1.ManagedClusterAddOnStatus {
	// What is left to do is what a second decision would plan.
	left := p
	if !p.Idle() {
		left.seen.AddOn, left.seen.Works = outcome.AddOn, outcome.Works
		if p.halt == nil {
			left = left.seen.follow(nil, p.rendered, p.now)
		}
	}
	facts := left.seen.facts()
	facts.Now, facts.Halt, facts.Rendered, facts.Remaining = p.now, p.halt, p.rendered, left.delivery
	if p.halt != nil {
		facts.Remaining = works.Unwritten(left.seen.Works)
	}

	updated := outcome.AddOn.Status.DeepCopy()
	if p.Postponed {
		facts.UpdateHealth(updated)
		return updated
	}
	steps, preDelete := p.steps, p.preDelete
	for _, refusal := range outcome.Refused {
		switch {
		case refusal.Steps:
			steps.Failure = refusal.Err.Error()
		case refusal.Hook && preDelete.pending:
			preDelete.condition = new(hooks.Running(refusal.WorkName(p.seen.key()), refusal.Err.Error()))
		case !refusal.Hook && facts.WriteErrors[refusal.Side] == nil:
			facts.WriteErrors[refusal.Side] = refusal.Err
		}
	}
	var removal *metav1.Condition
	facts.Steps, removal = p.seen.hookConditions(steps, preDelete)
	facts.Registered = outcome.Registered

	p.seen.Mode.Report(*facts, updated)
	if removal != nil {
		conditions.Set(&updated.Conditions, *removal)
	}
	if unmet := p.seen.dependenciesCondition(p.halt); unmet != nil {
		conditions.Set(&updated.Conditions, *unmet)
	} else {
		conditions.Remove(&updated.Conditions, api.DependenciesCondition)
	}
	p.seen.reportRevision(p.halt, outcome, &updated.Conditions)
	switch {
	case p.halt != nil && (p.halt.Reason == status.SourcePending || p.halt.Reason == status.AwaitingWave):
		conditions.Set(&updated.Conditions, conditions.False(api.RenderedCondition, string(p.halt.Reason), p.halt.Message))
	case left.settled():
		conditions.Set(&updated.Conditions, left.seen.seal(updated))
	default:
		conditions.Remove(&updated.Conditions, api.RenderedCondition)
	}
	return updated
}

// hookConditions reports on the hooks around a delivery, and on those before a
// deletion. Each is nil if there are none.
func (s Seen) hookConditions(steps stepping, preDelete preDeleting) (delivery, removal *metav1.Condition) {
	name := works.StepSlot(s.AddOn.Namespace).WorkName(s.key())
	switch {
	case !steps.removal && len(steps.sequence.Phases) > 0:
		return new(steps.Condition(steps.sequence.ID, name)), nil
	case !steps.removal, preDelete.pending:
		return nil, preDelete.condition
	case steps.Action == hooks.Finish:
		return nil, new(hooks.Completed(name))
	case steps.Failure != "":
		return nil, new(hooks.Failed(name, steps.Failure))
	}
	return nil, new(s.running(works.Managed, name, steps.Obstacle))
}
