// Package report decides what a work's status should say about its objects. It
// makes no request: a work, what was observed and a time go in, and a status
// comes out. It edits only the fields that work-status owns, and keeps the
// order and times of all else, so that it agrees with other writers to the byte.
package report

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/rules"
	"pennant.dev/pennant/services/work-status/internal/feedback"
)

// Reporter decides statuses.
type Reporter struct {
	Feedback feedback.Reader
	Rules    *rules.Evaluator

	// LatchComplete keeps Complete True for as long as its rule exists.
	LatchComplete bool
	// AwaitApplied evaluates no rule on an object whose manifest failed to apply:
	// the result would be of an older generation than the one it carries.
	AwaitApplied bool
	// HonorExecutor reveals nothing from an object that the work's executor has
	// not been able to apply.
	HonorExecutor bool
	// DeferOnErrors leaves it to another agent to word errors, and to report on
	// objects that either cannot read: such messages name the caller.
	DeferOnErrors bool
	// JudgeAddOns reports the readiness of the objects in add-ons' works.
	JudgeAddOns bool
}

// Observation is what reading one object gave.
type Observation struct {
	Err    error
	Exists bool
	// Content holds at least the Fields of the object's Target.
	Content map[string]any
	// Final is the last Content of an object that was seen to go, or is empty.
	Final map[string]any
}

// Due reports whether the applier has taken the work on, so that it has a status to keep.
func Due(work *workv1.ManifestWork) bool {
	return slices.Contains(work.Finalizers, workv1.ManifestWorkFinalizer) &&
		conditions.Get(work.Status.Conditions, workv1.WorkApplied).Status != ""
}

// AwaitsApply reports whether the objects may predate the work's spec. That is
// no reason to wait if the applier is never going to catch up.
func AwaitsApply(work *workv1.ManifestWork) bool {
	return !skipped(work) && conditions.Get(work.Status.Conditions, workv1.WorkApplied).ObservedGeneration != work.Generation
}

func skipped(work *workv1.ManifestWork) bool {
	return work.DeletionTimestamp != nil || len(work.Spec.Workload.Manifests) == 0 ||
		conditions.IsTrue(work.Status.Conditions, workv1.WorkComplete)
}

// Unapplied reports whether the applier has failed to bring an entry's object to
// the work's generation.
func Unapplied(work *workv1.ManifestWork, entry workv1.ManifestCondition) bool {
	applied := conditions.Get(entry.Conditions, workv1.ManifestApplied)
	return !skipped(work) && !conditions.IsTrue(work.Status.Conditions, workv1.WorkApplied) &&
		(applied.Status != metav1.ConditionTrue || applied.ObservedGeneration != work.Generation)
}

// Status returns the work's new status. targets come from Targets, and observed
// holds an observation for each of them. Rules that outlast ctx fail with its cause.
func (r Reporter) Status(
	ctx context.Context, work *workv1.ManifestWork, targets []Target, observed []Observation, now time.Time,
) workv1.ManifestWorkStatus {
	status := work.Status.DeepCopy()
	p := pass{Reporter: r, generation: work.Generation, now: metav1.NewTime(now).Rfc3339Copy(), room: maxFeedbackBytes}
	if r.Judges(work) {
		p.judgedReason = judgedReason(work, targets, observed)
	}
	whole := true
	for i := range status.ResourceStatus.Manifests {
		entry := &status.ResourceStatus.Manifests[i]
		fetchFailed := observed[i].Err != nil || conditions.Get(entry.Conditions, workv1.ManifestAvailable).Reason == api.ReasonFetchFailed
		if r.DeferOnErrors && fetchFailed {
			whole = false
			continue
		}
		p.updateEntry(ctx, entry, targets[i], observed[i])
	}
	if whole {
		p.aggregate(status)
	}
	return *status
}

// pass is one run over one work.
type pass struct {
	Reporter
	generation int64
	now        metav1.Time
	// judgedReason is "" for a work whose readiness is not judged.
	judgedReason string
	// room is how many more bytes of values and long messages the work can take.
	room int
}

func (p *pass) set(list *[]metav1.Condition, c metav1.Condition) {
	if len(c.Message) > shortMessage {
		cut := conditions.Shorten
		if strings.HasPrefix(c.Reason, ruleReasonPrefix) {
			cut = conditions.Truncate // A rule's own text, and an error of CEL's, begin with what matters.
		}
		c.Message = cut(c.Message, min(max(p.room, shortMessage), conditions.MaxMessage))
		p.room = max(p.room-len(c.Message), 0)
	}
	c.LastTransitionTime = p.now
	conditions.Set(list, c)
}

// keepWording gives an error the message that the list already has for it.
func (p *pass) keepWording(list []metav1.Condition, c metav1.Condition) metav1.Condition {
	old := conditions.Get(list, c.Type)
	if p.DeferOnErrors && old.Status == c.Status && old.Reason == c.Reason && old.ObservedGeneration == c.ObservedGeneration {
		c.Message = old.Message
	}
	return c
}
