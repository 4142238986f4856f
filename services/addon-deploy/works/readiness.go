package works

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
)

// Report says how an object stands. That is what work-status says, if it judges
// the work. Otherwise it is what the object's feedback shows, which knows no pod
// and no clock. arrivedBefore is true if this version is known to have run.
func (o Object) Report(arrivedBefore bool) readiness.Report {
	switch {
	case o.Missing, o.AppliedReason == api.ReasonOwnershipConflict:
		return unwell(readiness.Unavailable, readiness.UnderWay, readiness.ReasonMissing, o.Problem)
	case o.Readiness != readiness.Report{}:
		return o.Readiness
	case o.AppliedReason == api.ReasonJobFailed:
		return readiness.FailedRun
	case o.ruledOut:
		return unwell(readiness.Unavailable, readiness.UnderWay, readiness.ReasonRuleNotMet, o.Problem)
	case o.ignored:
		return readiness.Ready
	case RollsOut(o.GroupKind):
		return o.workloadReport(arrivedBefore)
	case Runs(o.ID):
		return o.runReport()
	case o.GroupKind == readiness.ChartRelease:
		release := v1alpha1.ReleaseFromFeedback(o.Feedback)
		return readiness.OfRelease(release.Status.Conditions, release.Status.ObservedGeneration >= max(release.Generation, 1))
	}
	if status, _ := o.Feedback.Text(feedbackReady); status == string(metav1.ConditionFalse) {
		message, _ := o.Feedback.Text(feedbackReadyMessage)
		return unwell(readiness.Unavailable, progressOf(arrivedBefore), readiness.ReasonNotReady, "Ready is False: "+message)
	}
	return readiness.Ready
}

func unwell(health readiness.Health, progress readiness.Progress, reason readiness.Reason, message string) readiness.Report {
	cause := readiness.Cause{Reason: reason, Message: conditions.Shorten(message, readiness.MaxMessage)}
	report := readiness.Report{Health: health, Progress: progress}
	if health != readiness.Serving {
		report.HealthCause = cause
	}
	if progress != readiness.Arrived {
		report.ProgressCause = cause
	}
	return report
}

func progressOf(arrived bool) readiness.Progress {
	if arrived {
		return readiness.Arrived
	}
	return readiness.UnderWay
}

// Pods returns how many pods of a workload are ready and wanted, if its feedback tells.
// Kubernetes leaves a count of zero out of a status.
func (o Object) Pods() (ready, desired int64, known bool) {
	ready, _ = o.count("ReadyReplicas", "NumberReady", FeedbackReady)
	desired, known = o.count(FeedbackDesired, "Replicas", "DesiredNumberScheduled")
	_, asked := o.count(FeedbackGeneration)
	_, observed := o.count(FeedbackObservedGeneration)
	// A workload that its controller has yet to see says 0 of something.
	return ready, desired, RollsOut(o.GroupKind) && known && (observed || !asked || ready > 0)
}

func (o Object) count(names ...string) (int64, bool) {
	for _, name := range names {
		if value, ok := o.Feedback.Integer(name); ok {
			return value, true
		}
	}
	return 0, false
}

func (o Object) workloadReport(arrivedBefore bool) readiness.Report {
	const rolling = "not every pod is ready and up to date"
	ready, desired, known := o.Pods()
	if o.Idle {
		ready, desired, known = 0, 0, true
	}
	if !known {
		return unwell(readiness.Unknown, progressOf(arrivedBefore), readiness.ReasonNoStatus, rolling)
	}
	value := func(name string) int64 {
		number, _ := o.count(name)
		return number
	}
	strategy, _ := o.Feedback.Text(feedbackStrategy)
	outdated := value(FeedbackCurrent) - value(FeedbackUpdated)
	oldPods := outdated > value(feedbackPartition) && strategy != "OnDelete"
	observed := value(FeedbackGeneration) > 0 && value(FeedbackObservedGeneration) >= value(FeedbackGeneration)
	_, overdue := o.Feedback.Text(feedbackOverdue)

	report := readiness.Ready
	switch {
	case !oldPods && (arrivedBefore || observed && ready >= desired):
		if outdated > 0 && strategy == "OnDelete" {
			report.ProgressCause.Message = readiness.AwaitsDeletion
		}
	case overdue && observed:
		report = unwell(readiness.Serving, readiness.Failed, readiness.ReasonDeadlineExceeded, "the rollout passed its deadline")
	default:
		report = unwell(readiness.Serving, readiness.UnderWay, readiness.ReasonRollingOut, rolling)
	}
	// Without a clock, pods that a rollout has taken down cannot be told from pods that it has lost.
	if ready >= desired || ready > 0 && report.Progress == readiness.UnderWay && (oldPods || desired-ready <= (desired+3)/4) {
		return report
	}
	report.Health, report.HealthCause = readiness.Degraded, readiness.Cause{Reason: readiness.ReasonPodsNotReady, Message: fmt.Sprintf("it has %d of %d pods ready", ready, desired)}
	if ready == 0 {
		report.Health = readiness.Unavailable
	}
	if refusal, refused := o.Feedback.Text(feedbackRefusal); refused {
		report.HealthCause = report.HealthCause.ExplainedBy(readiness.Refusal(refusal))
	}
	return report
}

// runReport believes a Job only if it was asked, which its generation shows.
func (o Object) runReport() readiness.Report {
	says := func(name, value string) bool {
		text, _ := o.Feedback.Text(name)
		return text == value
	}
	_, asked := o.count(FeedbackGeneration)
	suspended, _ := o.Feedback.Boolean(feedbackSuspended)
	switch {
	case says(feedbackFailed, "True"), says(feedbackPhase, "Failed"):
		return readiness.FailedRun
	case says(feedbackPhase, "Succeeded"), says(feedbackComplete, "True"), suspended:
	case o.GroupKind == Job && asked, says(feedbackRestart, "Never"), says(feedbackRestart, "OnFailure"):
		return unwell(readiness.Serving, readiness.UnderWay, readiness.ReasonRunning, "it has not finished")
	case says(feedbackRestart, "Always") && !says(feedbackReady, "True"):
		return unwell(readiness.Unavailable, readiness.UnderWay, readiness.ReasonPodsNotReady, "it is not ready")
	}
	return readiness.Ready
}

// Blocker says what keeps a work that is being deleted from going, or returns "" if
// nothing is known. The applier and work-status may each know, and the longer account wins.
func (w *Work) Blocker() string {
	holder := cmp.Or(w.Deleting, &metav1.Condition{}).Message
	for _, object := range w.Objects {
		cause := object.Report(false).ProgressCause
		if object.GroupKind == readiness.ChartRelease && !object.Missing && cause.Message != "" {
			return object.String() + ": " + cause.Message // The applier sees only its finalizer.
		}
		if account := object.String() + ": " + cause.Message; cause.Reason == readiness.ReasonTerminating && len(account) > len(holder) {
			holder = account
		}
	}
	return holder
}
