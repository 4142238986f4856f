package readiness

import (
	"cmp"
	"encoding/json"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// noticeTime is how long a controller that names no generation gets to react to an edit.
const noticeTime = 5 * time.Second

// condition is an entry of status.conditions, of any kind.
type condition struct {
	Type, Reason, Message string
	Status                metav1.ConditionStatus
	ObservedGeneration    int64
	LastUpdateTime        string
}

// conditions keeps what is well formed of each entry. A custom resource may hold anything there.
func (j *judgment) conditions() []condition {
	value, _, _ := unstructured.NestedFieldNoCopy(j.Object, "status", "conditions")
	var list []condition
	if encoded, err := json.Marshal(value); err == nil {
		_ = json.Unmarshal(encoded, &list) // A field of another type is skipped, and the rest is filled in.
	}
	return list
}

func (j *judgment) condition(kind string) condition {
	for _, c := range j.conditions() {
		if c.Type == kind {
			return c
		}
	}
	return condition{}
}

func (c condition) String() string {
	if detail := cmp.Or(c.Message, c.Reason); detail != "" {
		return c.Type + " is " + string(c.Status) + ": " + detail
	}
	return c.Type + " is " + string(c.Status)
}

// computed returns what kstatus makes of the object. It is given only the parts
// that it can parse, so that one odd field does not hide what the others say.
func (j *judgment) computed() *kstatus.Result {
	var list []any
	for _, c := range j.conditions() {
		list = append(list, map[string]any{"type": c.Type, "status": string(c.Status), "reason": c.Reason, "message": c.Message})
	}
	status := map[string]any{"conditions": list}
	if observed := j.number(-1, "status", "observedGeneration"); observed >= 0 {
		status["observedGeneration"] = min(observed, j.generation)
	}
	object := &unstructured.Unstructured{Object: maps.Clone(j.Object)}
	object.Object["metadata"], object.Object["status"] = map[string]any{"generation": j.generation}, status
	object.SetGroupVersionKind(j.Kind.WithVersion("v1"))
	result, err := kstatus.Compute(object)
	if err != nil {
		return &kstatus.Result{Status: kstatus.InProgressStatus, Message: err.Error()}
	}
	return result
}

// byConditions judges what follows the conventions of kstatus, or has the
// conditions Available and Degraded.
func (j *judgment) byConditions() Report {
	result, degraded := j.computed(), j.condition("Degraded")
	ready := cmp.Or(j.condition("Ready"), j.condition("Available"))
	unready := because(ReasonNotReady, "%s", ready)
	behind := j.number(j.generation, "status", "observedGeneration") < j.generation ||
		ready.ObservedGeneration != 0 && ready.ObservedGeneration < j.generation

	health, cause := Serving, Cause{}
	switch {
	case ready.Status == metav1.ConditionFalse:
		health, cause = Unavailable, unready
	case ready.Status == "Degraded":
		health, cause = Degraded, unready
	case ready.Type != "" && ready.Status != metav1.ConditionTrue:
		health, cause = Unknown, unready
	case degraded.Status == metav1.ConditionTrue:
		health, cause = Degraded, because(ReasonNotReady, "%s", degraded)
	case ready.Type == "" && j.Kind == apiService:
		health, cause = Unknown, noStatus
	}
	// Some controllers say Unknown whenever they are at work on an object. That is no outage.
	atWork := !j.hadArrived() || j.condition("Reconciling").Status == metav1.ConditionTrue
	if health == Unknown && atWork && j.Previous.Health == Serving && j.Previous.Generation != 0 {
		health = Serving
	}

	switch {
	case behind:
		return j.notReady(health, cmp.Or(cause, noStatus))
	case result.Status == kstatus.FailedStatus:
		stalled := because(ReasonStalled, "%s", cmp.Or(result.Message, "it is stalled"))
		if ready.Status != metav1.ConditionTrue {
			health, cause = Unavailable, stalled
		}
		return j.pending(health, cause, Failed, stalled)
	case result.Status == kstatus.InProgressStatus && j.Kind == definition:
		return j.notReady(Serving, because(ReasonRollingOut, "it is not established yet"))
	case result.Status == kstatus.InProgressStatus, health != Serving:
		return j.notReady(health, cmp.Or(cause, because(ReasonRollingOut, "its controller is still at work")))
	case ready.Type == "" && degraded.Type == "":
		return Ready
	case j.mayBeStale(ready):
		return j.notReady(Serving, noStatus)
	}
	return j.arrived(Serving, Cause{})
}

// mayBeStale reports whether a custom resource was edited a moment ago, and does not say which
// generation it is ready at.
func (j *judgment) mayBeStale(ready condition) bool {
	unstamped := ready.ObservedGeneration == 0 && j.number(0, "status", "observedGeneration") == 0
	edited := j.generation > 1 && (j.Previous.Generation != 0 || j.Edited) && !j.hadArrived()
	return Custom(j.Kind) && unstamped && edited && !j.past(j.since(false).Add(noticeTime))
}

// DuringRollout returns the report on an object of an add-on that is still rolling out. An
// APIService that went down with its pods is back a moment after them, and the rollout lasts until then.
func (r Report) DuringRollout(kind schema.GroupKind) Report {
	if kind == apiService && r.Progress == Arrived && r.Health != Serving {
		r.Progress, r.ProgressCause = UnderWay, r.HealthCause
	}
	return r
}

var noStatus = because(ReasonNoStatus, "its controller has not reported on this version")

// OfRelease passes on the report that chart-release wrote on a ChartRelease.
// current is true if that is about the release's latest generation.
func OfRelease(list []metav1.Condition, current bool) Report {
	report := Read(list, OnObject)
	untaken := because(ReasonNoStatus, "chart-release has not taken up this version: see that it is installed and runs on the cluster")
	if report == (Report{}) {
		return Report{Health: Unknown, HealthCause: untaken, Progress: UnderWay, ProgressCause: untaken}
	}
	if !current {
		report.Progress, report.ProgressCause = UnderWay, untaken
	}
	return report
}

func (j *judgment) release() Report {
	var list []metav1.Condition
	for _, c := range j.conditions() {
		list = append(list, metav1.Condition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message})
	}
	current := j.number(0, "status", "observedGeneration") >= j.generation
	report := OfRelease(list, current)
	report.Generation, report.Since = j.generation, j.since(report.Progress == Arrived)
	if !current && j.past(report.Since.Add(DefaultDeadline)) {
		report.Progress, report.ProgressCause = Failed, overdue(report.ProgressCause)
	}
	return report
}

const selectedNodeAnnotation = "volume.kubernetes.io/selected-node"

func (j *judgment) volumeClaim() Report {
	class := j.text("spec", "storageClassName")
	awaitsConsumer := class != "" && j.text("spec", "volumeName") == "" && j.annotation(selectedNodeAnnotation) == "" &&
		(j.Evidence.Class == ClassAwaitsConsumer || j.Evidence.Class == ClassUnread)
	switch phase := j.text("status", "phase"); {
	case phase == "Lost":
		return j.arrived(Unavailable, because(ReasonNotBound, "it has lost its volume"))
	case phase == "Bound", awaitsConsumer:
		return Ready
	}
	cause := because(ReasonNotBound, "it is not bound to a volume")
	switch {
	case j.Evidence.Class == ClassMissing:
		cause = because(ReasonNotBound, "it is not bound, and the StorageClass %s does not exist", class)
	case j.latestEvent(j.object.GetUID(), "ProvisioningFailed") != nil:
		cause = because(ReasonNotBound, "it is not bound, as the StorageClass %s failed to provision a volume", class)
	case !j.past(j.since(false).Add(patience)):
		return j.notReady(Serving, cause) // Provisioning takes a moment, and nothing is lost meanwhile.
	}
	return j.notReady(Unavailable, cause)
}
