package hooks

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Action is what to do next about a sequence of steps.
type Action int

const (
	// Finish does nothing: every step is done, and their work is gone.
	Finish Action = iota
	// Wait does nothing until the cluster has answered.
	Wait
	// Record writes on the add-on that [Move.Step] is the next to run.
	Record
	// Run makes the work hold [Move.Step].
	Run
	// Clear deletes the work. A Job cannot run twice, and the next phase or
	// revision may have one of the same name.
	Clear
)

// Move is the decision of [Next].
type Move struct {
	Action Action
	Step   int
	// Blocks is true while the deploy works must stay as they are.
	Blocks bool
	// Doing says what the sequence waits for.
	Doing string
	// Obstacle is set if that is a hook of an earlier revision, which still runs.
	Obstacle string
	// Failure says why the step has failed, or is "".
	Failure string
}

// Next decides on a sequence from the position recorded on the add-on and from
// the work that runs steps, which may be nil. A step's end is recorded before its
// work changes, so that a restart in between does not run it again. delivered
// says whether the cluster has applied the objects of this revision.
func Next(sequence works.Sequence, recorded string, work *works.Work, delivered func() bool) Move {
	phases := sequence.Phases
	step, begun := sequence.Find(recorded)
	step, begun = max(step, sequence.Start), begun && step >= sequence.Start
	move := Move{Step: step, Blocks: blocks(sequence, step), Doing: "starting the next hook"}
	var inWork int
	var ours bool
	if work != nil {
		inWork, ours = sequence.Find(work.Annotations[api.HookStepAnnotation])
	}
	switch {
	case !begun && (len(phases) > 0 || recorded != ""):
		move.Action = Record
	case work != nil && work.DeletionTimestamp != nil:
		move.Action, move.Doing = Wait, "removing the objects of earlier hooks"
	case work != nil && !ours && running(work) != "" && !work.Held():
		// Deleting its work would kill it, and it may be a migration.
		move.Obstacle = fmt.Sprintf("%s of an earlier revision still runs. To end it, delete the work %s", running(work), work.Name)
		move.Action, move.Doing = Wait, move.Obstacle
	case work != nil && (!ours || inWork > step || step == len(phases) || phases[inWork] != phases[step]):
		move.Action, move.Doing = Clear, "removing the objects of earlier hooks"
	case step == len(phases):
		move.Action = Finish
	case work == nil && phases[step] == source.After && !delivered():
		move.Action, move.Doing = Wait, "waiting for the add-on's objects to be applied"
	case work == nil || inWork < step:
		move.Action = Run
	default:
		move.judge(work)
	}
	return move
}

// running names a Job or Pod of a work that may have started and has not ended,
// or returns "".
func running(work *works.Work) string {
	for _, object := range work.Objects {
		succeeded, failed := outcome(object)
		neverStarted := object.Problem != "" || object.Readiness.ProgressCause.Reason.KeepsPodsFromStarting()
		if works.Runs(object.ID) && !succeeded && !failed && !neverStarted {
			return object.String()
		}
	}
	return ""
}

func blocks(sequence works.Sequence, step int) bool {
	return step < len(sequence.Phases) && sequence.Phases[step] != source.After
}

func (m *Move) judge(work *works.Work) {
	m.Action = Run
	if work.Held() {
		m.Doing = "the cluster holds them back"
		return
	}
	if work.Current(work.Applied) && work.Applied.Status == metav1.ConditionFalse {
		m.Failure = "a hook cannot be applied: " + work.Problem()
		return
	}
	done := len(work.Objects) > 0
	for _, object := range work.Objects {
		succeeded, failed := outcome(object)
		if failed {
			m.Failure = object.String() + " failed"
		}
		if !object.Applied || works.Runs(object.ID) && !succeeded {
			done, m.Doing = false, "waiting for "+object.String()
		}
	}
	if done {
		m.Action, m.Step = Record, m.Step+1
	}
}

// Condition reports on the steps around a delivery, which the given work runs.
func (m Move) Condition(revision, work string) metav1.Condition {
	condition := metav1.Condition{Type: api.HooksCondition, Status: metav1.ConditionFalse}
	switch {
	case m.Action == Finish:
		condition.Status, condition.Reason = metav1.ConditionTrue, api.ReasonHooksSucceeded
		condition.Message = fmt.Sprintf("the hooks of revision %s have succeeded", revision)
	case m.Failure != "":
		condition.Reason = api.ReasonHookFailed
		condition.Message = fmt.Sprintf("%s. The hooks of revision %s stop here: correct the chart or its values, "+
			"or delete the work %s to run the hook again.", conditions.Shorten(m.Failure, 1024), revision, work)
	default:
		condition.Reason = api.ReasonHooksRunning
		condition.Message = fmt.Sprintf("the hooks of revision %s run: %.1024s", revision, m.Doing)
	}
	return condition
}
