package decide

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/services/addon-deploy/internal/hooks"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// preDeleting is where the pre-delete hooks that OCM's annotation marks stand.
type preDeleting struct {
	changes Changes
	// condition is nil if there are none.
	condition *metav1.Condition
	// pending is true while the add-on must wait for them.
	pending bool
}

// hookSides returns the sides whose pre-delete hooks the add-on is waiting for.
// A cluster that is gone can run none, and none starts while other add-ons need this one.
func (s Seen) hookSides() []works.Side {
	if !s.deleting() || s.needed() || s.AddOn.Annotations[api.SkipPreDeleteAnnotation] == "true" {
		return nil
	}
	var sides []works.Side
	if hookFinalizers[works.Managed].on(s.AddOn) && s.Cluster != nil {
		sides = append(sides, works.Managed)
	}
	if hookFinalizers[works.Hosting].on(s.AddOn) && s.canHost() {
		sides = append(sides, works.Hosting)
	}
	return sides
}

func (s Seen) preDelete(halt *status.Halt, rendered *status.Rendered, now time.Time) preDeleting {
	var all preDeleting
	for _, work := range s.Works {
		if work.Hook && !work.Steps && work.DeletionTimestamp == nil && s.predatesDeletion(work) {
			all.changes.Clears = append(all.changes.Clears, work)
		}
	}
	for _, side := range s.hookSides() {
		if rendered != nil && !rendered.Bundle.HasHooks(side) {
			continue
		}
		condition, changes := s.preDeleteOn(side, halt, rendered, now)
		all.changes.add(changes)
		if !all.pending || condition.Reason == api.ReasonHookFailed {
			all.condition, all.pending = &condition, condition.Status != metav1.ConditionTrue
		}
	}
	return all
}

// predatesDeletion tells a hook work that an earlier add-on of this name left.
func (s Seen) predatesDeletion(work *works.Work) bool {
	return !s.deleting() || work.CreationTimestamp.Before(s.AddOn.DeletionTimestamp)
}

func (s Seen) preDeleteOn(side works.Side, halt *status.Halt, rendered *status.Rendered, now time.Time) (metav1.Condition, Changes) {
	slot := works.Slot{Cluster: s.AddOn.Namespace, Side: side, Hook: true}
	if side == works.Hosting {
		slot.Cluster = s.hostingName()
	}
	work, name := s.work(slot), slot.WorkName(s.key())
	switch {
	case work == nil && rendered == nil:
		return hooks.Running(name, halt.Message), Changes{}
	case work == nil:
		write := works.Write{Slot: slot, Work: rendered.Bundle.HookWork(side)}
		if s.foreground() {
			write.Work.OwnerReferences = nil // The garbage collector would delete it before it has run.
		}
		return s.running(side, name, ""), Changes{Writes: []Write{{Write: write}}}
	case work.DeletionTimestamp != nil || s.predatesDeletion(work):
		return s.running(side, name, ""), Changes{}
	}

	// A Job can be neither changed nor run twice: it goes with its work, and both come back.
	again := Changes{Clears: []*works.Work{work}}
	outdated := rendered != nil && !rendered.Bundle.SameConfigs(work)
	switch state := hooks.Judge(work, s.AddOn.DeletionTimestamp.Time); {
	case state.Complete:
		return hooks.Completed(name), Changes{}
	case state.Failure == "" && outdated:
		return s.running(side, name, work.Problem()), again
	case state.Failure == "":
		return s.running(side, name, work.Problem()), Changes{}
	case rendered == nil:
		return hooks.Running(name, state.Failure+", and "+halt.Message), Changes{}
	case outdated || !now.Before(state.RetryAt):
		return hooks.Failed(name, state.Failure), again
	default:
		return hooks.Failed(name, state.Failure), Changes{RecheckAt: state.RetryAt}
	}
}

// running goes on showing a failure while the hooks run again.
func (s Seen) running(side works.Side, name, obstacle string) metav1.Condition {
	cluster := s.Cluster
	if side == works.Hosting {
		cluster = s.Hosting
	}
	if heartbeat.Lost(cluster) {
		obstacle = fmt.Sprintf("cluster %s has stopped reporting to the hub", cluster.Name)
	}
	if previous := conditions.Get(s.AddOn.Status.Conditions, hooks.Condition); obstacle == "" && previous.Reason == api.ReasonHookFailed {
		previous.Status = metav1.ConditionFalse // The cluster can write this condition too.
		return previous
	}
	return hooks.Running(name, obstacle)
}
