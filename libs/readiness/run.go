package readiness

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// job judges what runs to an end. It serves nobody, so it is never unavailable,
// but one that failed leaves the add-on without what it was to do.
func (j *judgment) job() Report {
	switch {
	case j.computed().Status == kstatus.FailedStatus:
		failed := j.condition("Failed")
		return j.runFailed(because(ReasonRunFailed, "it has failed (%s)", cmp.Or(failed.Reason, "no reason given")), j.survey(false).fault)
	case j.condition("Complete").Status == metav1.ConditionTrue:
		return j.arrived(Serving, Cause{})
	case j.flag("spec", "suspend"):
		return Report{Health: Serving, Progress: Arrived, ProgressCause: Cause{Message: "it is suspended"}}
	}
	return j.running(j.survey(j.number(0, "status", "active") == 0).fault)
}

func (j *judgment) runFailed(failure, fault Cause) Report {
	failure = failure.ExplainedBy(fault)
	// The pods that told why may be cleaned up by now.
	if fault.Reason == "" && j.Previous.Progress == Failed && j.sameVersion() && j.Previous.Health == Degraded && j.Previous.ProgressCause.Message != "" {
		failure = j.Previous.ProgressCause
	}
	return j.pending(Degraded, failure, Failed, failure)
}

// running gives a run all the time that it needs, unless it cannot get going or sets a deadline.
func (j *judgment) running(fault Cause) Report {
	cause, deadline := because(ReasonRunning, "it has not finished").ExplainedBy(fault), j.ownDeadline()
	if deadline == 0 && fault.Reason.KeepsPodsFromStarting() {
		deadline = DefaultDeadline
	}
	if deadline > 0 && j.past(j.since(false).Add(deadline)) {
		return j.pending(Serving, Cause{}, Failed, overdue(cause))
	}
	return j.pending(Serving, Cause{}, UnderWay, cause)
}

func (j *judgment) pod() Report {
	p := &corev1.Pod{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(j.Object, p); err != nil {
		return j.notReady(Unknown, because(ReasonNoStatus, "its status cannot be read"))
	}
	var pods survey
	j.add(&pods, p)
	runsOnce := p.Spec.RestartPolicy == corev1.RestartPolicyNever || p.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	switch {
	case p.Status.Phase == corev1.PodSucceeded, !runsOnce && isReady(p) && pods.shaky == 0:
		return j.arrived(Serving, Cause{})
	case runsOnce && p.Status.Phase == corev1.PodFailed:
		return j.runFailed(because(ReasonRunFailed, "it has failed"), pods.fault)
	case runsOnce:
		return j.running(pods.fault)
	case p.Status.Phase == corev1.PodFailed:
		failure := because(ReasonRunFailed, "it has failed").ExplainedBy(pods.fault)
		return j.pending(Unavailable, failure, Failed, failure)
	}
	return j.notReady(Unavailable, because(ReasonPodsNotReady, "it is not ready").ExplainedBy(cmp.Or(pods.fault, pods.symptom)))
}

// FailedRun is the report on a Job of which nothing is known but that it failed.
var FailedRun = Report{
	Health: Degraded, HealthCause: because(ReasonRunFailed, "it has failed"),
	Progress: Failed, ProgressCause: because(ReasonRunFailed, "it has failed"),
}

// Finished returns the report on a Job that is gone, and whether it is known to
// have run to its end. in.Object is its last state, or nil if nobody saw it go.
func Finished(in Input) (Report, bool) {
	if in.Kind != job {
		return Report{}, false
	}
	if in.Object != nil {
		j := newJudgment(in)
		if j.condition("Complete").Status == metav1.ConditionTrue || j.condition("Failed").Status == metav1.ConditionTrue {
			return j.byKind(), true
		}
	}
	// A failed Job that is still Serving has only passed its deadline.
	return in.Previous, in.Previous.Generation != 0 && (in.Previous.Progress == Arrived || in.Previous.Health == Degraded && in.Previous.Progress == Failed)
}
