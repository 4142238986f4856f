package readiness

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// briefRollout is how long a rollout goes unexamined. Many are over by then, and cost no watch.
const briefRollout = 3 * time.Second

// Wanted is the [Evidence] that would explain an object. For one that is well, it is zero.
type Wanted struct {
	// Pods is a label selector, or "".
	Pods   string
	Events bool
	// Class names a StorageClass, or is "".
	Class string
	// Later is when to ask again, if the evidence is not worth its cost yet.
	Later time.Time
}

// Wants says what to gather before an object is judged. in.Evidence is not read.
func Wants(in Input) Wanted {
	if in.Object == nil || in.Rule != nil {
		return Wanted{}
	}
	in.Evidence = Evidence{}
	j := newJudgment(in)
	if j.Kind == claim && !j.ignored() && j.text("status", "phase") != "Bound" {
		in.Evidence.Class = ClassBindsAtOnce
		report, _ := Judge(in)
		// While it waits for a consumer, which may be for ever, Events have nothing to add.
		return Wanted{Class: j.text("spec", "storageClassName"), Events: !report.Well() && in.Previous.Generation != 0}
	}
	if !slices.Contains(workloads, j.Kind) && j.Kind != job && j.Kind != pod {
		return Wanted{}
	}
	report, _ := Judge(in)
	switch later := report.Since.Add(briefRollout); {
	case j.ignored():
		return Wanted{}
	case in.Previous.crashing():
	case report.Well() && report.HealthCause.Reason != ReasonScaling:
		return Wanted{}
	case report.Progress == UnderWay && in.Now.Before(later):
		return Wanted{Later: later}
	}
	if j.Kind == job && report.Progress != UnderWay && in.Previous.Progress == report.Progress && j.sameVersion() && in.Previous.ProgressCause.Message != "" {
		return Wanted{} // It is over, and its pods have had their say.
	}
	return Wanted{Pods: j.selector(), Events: true}
}

// selector is "" for a Pod, and where it would select all.
func (j *judgment) selector() string {
	fields, _, _ := unstructured.NestedMap(j.Object, "spec", "selector")
	if j.Kind == replicationController {
		fields = map[string]any{"matchLabels": fields}
	}
	var selector metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector) != nil {
		return ""
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return ""
	}
	return parsed.String()
}
