// Package decide says what to do about one add-on on one cluster. [AddOn] is a
// pure function from what was [Seen] to a [Plan]; this file holds the whole of
// that decision, and the others hold its details.
package decide

import (
	"cmp"
	"fmt"
	"time"

	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/services/addon-deploy/internal/hooks"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// AddOn decides an add-on's next step. It never waits for a rendering: without
// one, it asks for it, and reports on the health of what is deployed meanwhile.
func AddOn(seen Seen, now time.Time) Plan {
	halt, rendering := seen.halt(), seen.Rendering
	switch {
	case halt != nil && (len(seen.hookSides()) == 0 || seen.cutOff()):
		// The works stay as they are, and no hook has to run.
		return seen.follow(halt, nil, now)
	case rendering == nil && seen.sealed():
		// An earlier process has brought the works up to date with this very input.
		return seen.follow(nil, nil, now)
	case rendering == nil:
		return seen.follow(&status.Halt{Reason: status.AwaitingRender}, nil, now).postponed()
	}

	plan := seen.follow(cmp.Or(rendering.Halt, halt), rendering.Rendered, now)
	if plan.needsManifests() && !rendering.Whole || seen.Doubt != nil && !plan.Idle() {
		return plan.postponed()
	}
	plan.Render = rendering.Retried && seen.Doubt == nil
	return plan
}

// halt returns the reason, if there is one, to leave the deploy works as they are.
func (s Seen) halt() *status.Halt {
	unusable := s.Unusable()
	switch {
	case s.deleting() && len(s.hookSides()) == 0:
		return &status.Halt{Reason: status.Deleting}
	case !s.deleting() && s.Definition == nil:
		return &status.Halt{Reason: status.DefinitionNotFound, Message: fmt.Sprintf("ClusterManagementAddOn %s is not found", s.AddOn.Name)}
	case unusable != nil:
		return unusable
	case s.Cluster == nil:
		return &status.Halt{Reason: status.ClusterNotFound, Message: fmt.Sprintf("%s is not a managed cluster of the hub", s.AddOn.Namespace)}
	case s.pause() != "":
		return &status.Halt{Reason: status.Paused, Message: s.pause()}
	case s.Cluster.DeletionTimestamp != nil && !hookFinalizers[works.Managed].on(s.AddOn):
		// Hooks that have yet to run may need what the deploy works hold.
		return &status.Halt{Reason: status.Deleting, Message: fmt.Sprintf("cluster %s is being deleted", s.Cluster.Name)}
	case !s.Pace.Paced && !s.Mode.RolledOut(s.facts()):
		return &status.Halt{Reason: status.AwaitingRollout}
	case s.deleting() && s.collecting():
		return &status.Halt{Reason: status.Deleting}
	}
	return nil
}

// follow plans the way toward a rendering. That is nil if there is none to follow;
// hooks run despite a halt, so both may be set.
func (s Seen) follow(halt *status.Halt, rendered *status.Rendered, now time.Time) Plan {
	plan := Plan{seen: s, now: now, AbsentClusters: s.absentClusters()}

	// A new version waits for its wave, and for the add-ons that this one depends on.
	if halt == nil {
		halt = cmp.Or(s.awaitWave(rendered), s.admission(rendered))
	}

	// Hooks that run in order around a delivery, or before a deletion, move on by
	// one step. Some of them hold the delivery back.
	steps := s.nextStep(halt, rendered, now)
	plan.add(steps.changes)

	// Finalizers come before the works that they guard.
	plan.Metadata = s.metadata(halt, rendered, steps)

	// The agent gets its rights on the hub, and its certificates.
	plan.Registration, plan.Render = s.registration(halt, rendered)

	// The pre-delete hooks that OCM's annotation marks run side by side.
	preDelete := s.preDelete(halt, rendered, now)
	plan.add(preDelete.changes)

	// The deploy works take one step toward the rendering.
	if halt == nil && steps.Blocks {
		halt = &status.Halt{Reason: status.AwaitingHooks}
	}
	if halt == nil && rendered != nil {
		plan.delivery = rendered.Bundle.Plan(s.Works, s.canHost())
		if plan.delivery.Empty() && s.mayTidy(steps) {
			plan.delivery = rendered.Bundle.Tidy(s.Works, s.canHost())
		}
		plan.add(s.deliver(plan.delivery))
	}

	// An add-on that is being deleted may go once no other needs it, and its hooks
	// have succeeded.
	if s.deleting() && !s.needed() && !preDelete.pending && !steps.pending() {
		plan.Departure = s.departure()
	}

	plan.add(s.uncollected(now))

	facts := s.facts()
	facts.Now = now
	plan.add(Changes{RecheckAt: facts.FeedbackDue()})

	plan.halt, plan.rendered, plan.steps, plan.preDelete = halt, rendered, steps, preDelete
	return plan
}

// mayTidy reports whether objects may begin to move between works. Nothing else must be going
// on, and no wave may be able to halt them on their way.
func (s Seen) mayTidy(steps stepping) bool {
	return !s.deleting() && steps.Action == hooks.Finish && (!s.Pace.Paced || s.Pace.Granted)
}

// deliver turns the difference between works and rendering into changes.
func (s Seen) deliver(difference works.Plan) Changes {
	changes := Changes{Prunes: difference.Deletes}
	for _, write := range difference.Writes {
		// On the way to one rendering, a work may gain and lose objects and annotations.
		intent := fmt.Sprint(s.Rendering.Fingerprint, len(write.Work.Spec.Workload.Manifests), len(write.Work.Annotations), lineage.PartsOn(write.Work))
		changes.Writes = append(changes.Writes, Write{Write: write, Intent: intent})
		// With "--cascade=orphan", the work's event can overtake that of the add-on's deletion.
		changes.ConfirmAddOn = changes.ConfirmAddOn || write.Existing != nil && write.Existing.Orphaned()
	}
	return changes
}

// postponed returns a plan that asks for a rendering, changes nothing until that
// has come, and reports health alone. On stale input, it does not even render:
// a source may record what it renders, as the chart source does.
func (p Plan) postponed() Plan {
	return Plan{
		Render: p.seen.Doubt == nil, Postponed: true,
		seen: p.seen, now: p.now, halt: p.halt, rendered: p.rendered, delivery: p.delivery,
	}
}
