package readiness

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// DefaultDeadline is how long a rollout may go without progress, as for a Deployment.
	DefaultDeadline = 10 * time.Minute
	// patience is how long something that is starting may stand still before that is news.
	patience = 20 * time.Second
)

// Input is what a judgment rests on.
type Input struct {
	Kind schema.GroupKind
	// Name is the object's own, without a namespace.
	Name string
	// Object holds at least the [Fields] of its kind, or is nil if it does not exist.
	Object map[string]any

	// Previous is the last report on the object, or the zero Report.
	Previous Report
	// Edited is true if the object's owner has delivered a new version since. Any
	// other change of its generation, such as an autoscaler's, is no rollout.
	Edited bool

	// Rule is what a user's rule says. It overrides all else.
	Rule *Rule
	// Evidence is what [Wants] asked for, as far as it could be had.
	Evidence Evidence
	Now      time.Time
}

// Rule is the result of a user's own definition of ready.
type Rule struct {
	Holds bool
	// Unread is true if what it asks for could not be read, so that it says nothing.
	Unread  bool
	Message string
}

// Evidence is what other objects can tell of one that is not well.
type Evidence struct {
	// Pods match the object's selector, and Events are the warnings in its namespace.
	Pods   []*corev1.Pod
	Events []*corev1.Event
	// PodsUnreadable is true if the pods were wanted, and could not be listed.
	PodsUnreadable bool
	Class          Class
}

// Class is what is known of a claim's StorageClass.
type Class int

// The classes. With ClassUnread, a claim is given the benefit of the doubt.
const (
	ClassUnread Class = iota
	ClassMissing
	ClassBindsAtOnce
	ClassAwaitsConsumer
)

// Judge reports on one object. recheckAt is when time alone changes the report, or zero.
func Judge(in Input) (report Report, recheckAt time.Time) {
	if in.Object == nil {
		missing := because(ReasonMissing, "it does not exist")
		return Report{Health: Unavailable, HealthCause: missing, Progress: UnderWay, ProgressCause: missing}, time.Time{}
	}
	j := newJudgment(in)
	report = j.byKind()
	if j.object.GetDeletionTimestamp() != nil && !j.ignored() && !j.cleanedUp(report) {
		report.Progress, report.ProgressCause = UnderWay, j.terminating(report)
		if report.Health == Serving {
			report.Health, report.HealthCause = Degraded, report.ProgressCause
		}
	}
	report.HealthCause, report.ProgressCause = report.HealthCause.keeping(in.Previous.HealthCause), report.ProgressCause.keeping(in.Previous.ProgressCause)
	report.Warning = cmp.Or(report.Warning, j.misuse())
	return report, j.recheckAt
}

func (j *judgment) terminating(report Report) Cause {
	switch finalizers := j.object.GetFinalizers(); {
	case j.Kind == ChartRelease && report.ProgressCause.Message != "":
		return because(ReasonTerminating, "it is being deleted: %s", report.ProgressCause.Message)
	case len(finalizers) > 0:
		return because(ReasonTerminating, "it is being deleted, and is held by %s", strings.Join(finalizers, ", "))
	}
	return because(ReasonTerminating, "it is being deleted")
}

// keeping holds on to the detail of a failed pull, which a pod shows only between its back-offs.
func (c Cause) keeping(previous Cause) Cause {
	if c.Reason == ReasonImagePull && previous.Reason == c.Reason && strings.HasPrefix(previous.Message, c.Message) {
		return previous
	}
	return c
}

// judgment is one run of [Judge].
type judgment struct {
	Input
	object     *unstructured.Unstructured
	generation int64
	recheckAt  time.Time
}

func newJudgment(in Input) *judgment {
	object := &unstructured.Unstructured{Object: in.Object}
	return &judgment{Input: in, object: object, generation: max(object.GetGeneration(), 1)}
}

func (j *judgment) byKind() Report {
	switch {
	case j.ignored():
		return Ready
	case j.Rule != nil && j.Rule.Holds:
		return j.arrived(Serving, Cause{})
	case j.Rule != nil && j.Rule.Unread:
		return j.notReady(Unknown, because(ReasonNoStatus, "what its rule asks for cannot be read"))
	case j.Rule != nil:
		return j.notReady(Unavailable, because(ReasonRuleNotMet, "%s", j.Rule.Message))
	case slices.Contains(workloads, j.Kind):
		return j.workload()
	case j.Kind == job:
		return j.job()
	case j.Kind == pod:
		return j.pod()
	case j.Kind == claim:
		return j.volumeClaim()
	case j.Kind == ChartRelease:
		return j.release()
	case j.Kind == definition, j.Kind == apiService, Custom(j.Kind):
		return j.byConditions()
	}
	return Ready
}

func (j *judgment) annotation(key string) string { return j.text("metadata", "annotations", key) }

func (j *judgment) ignored() bool { return j.annotation(IgnoreAnnotation) == "ignore" }

// cleanedUp is true of a run that is deleted because it is over.
func (j *judgment) cleanedUp(report Report) bool { return j.Kind == job && report.Progress != UnderWay }

// misuse tells of an annotation whose value means nothing.
func (j *judgment) misuse() Cause {
	if value := j.annotation(IgnoreAnnotation); value != "" && !j.ignored() {
		return because(ReasonSettingIgnored, `the annotation %s is ignored: its only value is "ignore", not %.40q`, IgnoreAnnotation, value)
	}
	if value := j.annotation(DeadlineAnnotation); value != "" && j.ownDeadline() == 0 {
		return because(ReasonSettingIgnored, "the annotation %s is ignored: %.40q is not a duration of at least 1s, such as 30m", DeadlineAnnotation, value)
	}
	return Cause{}
}

// ownDeadline is 0 unless the object sets one.
func (j *judgment) ownDeadline() time.Duration {
	deadline, err := time.ParseDuration(j.annotation(DeadlineAnnotation))
	if err != nil || deadline < time.Second {
		return 0
	}
	return deadline
}

// past reports whether a time has come. If not, the judgment is repeated then.
func (j *judgment) past(t time.Time) bool {
	if !j.Now.Before(t) {
		return true
	}
	if j.recheckAt.IsZero() || t.Before(j.recheckAt) {
		j.recheckAt = t
	}
	return false
}

// sameVersion reports whether the previous report was on the version that is judged now.
func (j *judgment) sameVersion() bool {
	// An object that is created again counts its generations from the start, and a Service counts none.
	if j.Edited && (j.object.GetCreationTimestamp().After(j.Previous.Since) || j.Rule != nil && j.object.GetGeneration() == 0) {
		return false
	}
	// A DaemonSet cannot be scaled, so each of its generations may be a rollout.
	return j.Previous.Generation == j.generation || j.Previous.Generation != 0 && !j.Edited && j.Kind != daemonSet
}

// hadArrived is what tells a fault of a version that once worked from a rollout that never did.
func (j *judgment) hadArrived() bool { return j.Previous.Progress == Arrived && j.sameVersion() }

// since returns when this version came to have arrived, or not to have.
func (j *judgment) since(arrived bool) time.Time {
	if j.sameVersion() && (j.Previous.Progress == Arrived) == arrived {
		return j.Previous.Since
	}
	return j.Now.Truncate(time.Second)
}

func (j *judgment) arrived(health Health, cause Cause) Report {
	return Report{Health: health, HealthCause: cause, Progress: Arrived, Generation: j.generation, Since: j.since(true)}
}

func (j *judgment) pending(health Health, healthCause Cause, progress Progress, progressCause Cause) Report {
	return Report{Health: health, HealthCause: healthCause, Progress: progress, ProgressCause: progressCause, Generation: j.generation, Since: j.since(false)}
}

// notReady is the report on an object that has no say in its own deadline.
func (j *judgment) notReady(health Health, cause Cause) Report {
	healthCause := cause
	if health == Serving {
		healthCause = Cause{}
	}
	switch {
	case j.hadArrived():
		return j.arrived(health, healthCause)
	case j.past(j.since(false).Add(cmp.Or(j.ownDeadline(), DefaultDeadline))):
		return j.pending(health, healthCause, Failed, overdue(cause))
	}
	return j.pending(health, healthCause, UnderWay, cause)
}

// overdue keeps the reason of a cause that names a fault.
func overdue(cause Cause) Cause {
	failure := because(ReasonDeadlineExceeded, "the rollout passed its deadline").ExplainedBy(cause)
	if failure.Reason.Waits() {
		failure.Reason = ReasonDeadlineExceeded
	}
	return failure
}

func (j *judgment) text(path ...string) string {
	value, _, _ := unstructured.NestedString(j.Object, path...)
	return value
}

func (j *judgment) flag(path ...string) bool {
	value, _, _ := unstructured.NestedBool(j.Object, path...)
	return value
}

func (j *judgment) number(fallback int64, path ...string) int64 {
	if value, found, _ := unstructured.NestedInt64(j.Object, path...); found {
		return value
	}
	return fallback
}
