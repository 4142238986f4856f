package readiness

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
)

// Place says in which list of conditions a report is kept. It is the prefix of their types.
type Place string

// The places.
const (
	// OnObject is the status of one of Pennant's own resources.
	OnObject Place = ""
	// OnManifest is an entry in a work's status, where the plain types are OCM's.
	OnManifest Place = api.Group + "/"
)

// The types of a report's conditions, after their [Place].
const (
	typeAvailable   = "Available"
	typeDegraded    = "Degraded"
	typeProgressing = "Progressing"
	typeWarning     = "Warning"

	reasonCompleted = "Completed"
)

const (
	// JudgedCondition is on a work whose entries carry reports, as of its observed
	// generation. In such a work, an object that exists and has no report is [Ready].
	JudgedCondition = api.Group + "/ReadinessJudged"
	// JudgedReason begins as the reasons of condition rules do. An agent that
	// cannot judge removes such a condition, so no report is believed past its time.
	JudgedReason = "ConditionRulesBuiltIn"
	// JudgedInPartReason takes its place until every object has been seen at that generation.
	JudgedInPartReason = JudgedReason + "InPart"
)

// Types lists the conditions that a report can have in this place.
func (p Place) Types() []string {
	return []string{string(p) + typeAvailable, string(p) + typeDegraded, string(p) + typeProgressing, string(p) + typeWarning}
}

// Write puts a report in a list of conditions, and the zero Report takes it out.
// Available is True if it serves at all, and Degraded is present while it serves
// only partly. Progressing is True under way, False with the reason Completed on
// arrival, and False with any other reason on failure; its time is the report's Since.
func (r Report) Write(list *[]metav1.Condition, place Place, now time.Time) {
	set := func(kind string, present bool, status metav1.ConditionStatus, reason string, message string) {
		if !present {
			conditions.Remove(list, string(place)+kind)
			return
		}
		conditions.Set(list, metav1.Condition{
			Type: string(place) + kind, Status: status, Reason: reason, Message: message,
			ObservedGeneration: r.Generation, LastTransitionTime: metav1.NewTime(now).Rfc3339Copy(),
		})
	}
	health, progress := cmp.Or(string(r.HealthCause.Reason), string(r.Health)), cmp.Or(string(r.ProgressCause.Reason), string(r.Progress))
	switch r.Health {
	case Unavailable:
		set(typeAvailable, true, metav1.ConditionFalse, health, r.HealthCause.Message)
	case Unknown:
		set(typeAvailable, true, metav1.ConditionUnknown, health, r.HealthCause.Message)
	case Degraded:
		set(typeAvailable, true, metav1.ConditionTrue, string(Degraded), "")
	default:
		set(typeAvailable, r.Health == Serving, metav1.ConditionTrue, health, r.HealthCause.Message)
	}
	set(typeDegraded, r.Health == Degraded, metav1.ConditionTrue, health, r.HealthCause.Message)
	switch r.Progress {
	case UnderWay:
		set(typeProgressing, true, metav1.ConditionTrue, progress, r.ProgressCause.Message)
	case Failed:
		set(typeProgressing, true, metav1.ConditionFalse, progress, r.ProgressCause.Message)
	default:
		set(typeProgressing, r.Progress == Arrived, metav1.ConditionFalse, reasonCompleted, r.ProgressCause.Message)
	}
	set(typeWarning, r.Warning.Reason != "", metav1.ConditionTrue, string(r.Warning.Reason), r.Warning.Message)

	if c := meta.FindStatusCondition(*list, string(place)+typeProgressing); c != nil && !r.Since.IsZero() {
		c.LastTransitionTime = metav1.NewTime(r.Since).Rfc3339Copy()
	}
}

// Read returns the report in a list of conditions, or the zero Report. Whatever
// the list holds, the report's reasons are valid and its messages bounded.
func Read(list []metav1.Condition, place Place) Report {
	get := func(kind string) metav1.Condition { return conditions.Get(list, string(place)+kind) }
	available, degraded, progressing, warning := get(typeAvailable), get(typeDegraded), get(typeProgressing), get(typeWarning)
	if available.Type == "" && progressing.Type == "" {
		return Report{}
	}
	r := Report{
		Health: Unknown, HealthCause: causeIn(available), Progress: UnderWay, ProgressCause: causeIn(progressing),
		Generation: progressing.ObservedGeneration, Since: progressing.LastTransitionTime.Time,
	}
	switch {
	case available.Status == metav1.ConditionFalse:
		r.Health = Unavailable
	case available.Status != metav1.ConditionTrue:
	case degraded.Status == metav1.ConditionTrue:
		r.Health, r.HealthCause = Degraded, causeIn(degraded)
	case available.Reason == string(ReasonScaling):
		r.Health = Serving
	default:
		r.Health, r.HealthCause = Serving, Cause{}
	}
	switch {
	case progressing.Status != metav1.ConditionFalse:
	case progressing.Reason == reasonCompleted:
		r.Progress, r.ProgressCause.Reason = Arrived, ""
	default:
		r.Progress = Failed
	}
	if warning.Status == metav1.ConditionTrue {
		r.Warning = causeIn(warning)
	}
	return r
}

func causeIn(c metav1.Condition) Cause {
	if !conditions.ValidReason(c.Reason) {
		c.Reason = string(ReasonNotReady)
	}
	return because(Reason(c.Reason), "%s", c.Message)
}
