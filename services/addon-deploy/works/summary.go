package works

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/source"
)

// Work is a ManifestWork without its manifests: enough to plan from and to judge
// health by, at a small fixed size for each object.
type Work struct {
	metav1.ObjectMeta
	Slot
	Objects []Object
	// Applied, Available and Complete are the work's conditions, or nil.
	Applied, Available, Complete *metav1.Condition

	options digest
}

// Object is one manifest of a work, and what the cluster reports of it.
type Object struct {
	outline
	// Identifier names the object as rules do. Its resource is a guess until the
	// cluster has reported.
	Identifier workv1.ResourceIdentifier
	// Applied is true if the cluster has applied the work's current generation,
	// and this object with it.
	Applied bool
	// Problem says why the object was not applied, or is not there.
	Problem  string
	Feedback source.Feedback

	reported, available bool
}

// Summarize reduces a ManifestWork. It returns false for one that does not have
// the labels and the name of an add-on's work.
func Summarize(work *workv1.ManifestWork) (*Work, bool) {
	slot, ok := slotOf(work)
	if !ok {
		return nil, false
	}
	w := &Work{
		ObjectMeta: work.ObjectMeta,
		Slot:       slot,
		Objects:    make([]Object, len(work.Spec.Workload.Manifests)),
		Applied:    meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied),
		Available:  meta.FindStatusCondition(work.Status.Conditions, workv1.WorkAvailable),
		Complete:   meta.FindStatusCondition(work.Status.Conditions, workv1.WorkComplete),
		options:    optionsDigest(work.Spec),
	}
	reports := map[ID]*workv1.ManifestCondition{}
	for i := range work.Status.ResourceStatus.Manifests {
		report := &work.Status.ResourceStatus.Manifests[i]
		id := ID{Namespace: report.ResourceMeta.Namespace, Name: report.ResourceMeta.Name}
		id.Group, id.Kind = report.ResourceMeta.Group, report.ResourceMeta.Kind
		reports[id] = report
	}
	for i, manifest := range work.Spec.Workload.Manifests {
		object := &w.Objects[i]
		object.outline = outlineOf(manifest.Raw)
		object.Identifier = guessIdentifier(object.ID)
		report, ok := reports[object.ID]
		if !ok {
			// A cluster-scoped object is reported without the namespace that it may carry.
			report, ok = reports[ID{GroupKind: object.GroupKind, Name: object.Name}]
		}
		if ok {
			object.read(report, w.Current(w.Applied))
		}
	}
	return w, true
}

func (o *Object) read(report *workv1.ManifestCondition, current bool) {
	o.Applied = current && meta.IsStatusConditionTrue(report.Conditions, workv1.ManifestApplied)
	o.available = meta.IsStatusConditionTrue(report.Conditions, workv1.ManifestAvailable)
	o.Feedback = report.StatusFeedbacks.Values
	if report.ResourceMeta.Resource != "" {
		o.Identifier.Resource, o.Identifier.Namespace, o.reported = report.ResourceMeta.Resource, report.ResourceMeta.Namespace, true
	}
	for _, kind := range []string{workv1.ManifestAvailable, workv1.ManifestApplied} {
		if c := meta.FindStatusCondition(report.Conditions, kind); c != nil && c.Status == metav1.ConditionFalse {
			o.Problem = c.Message
		}
	}
}

// Current reports whether one of the work's conditions is about its latest spec.
func (w *Work) Current(condition *metav1.Condition) bool {
	return condition != nil && condition.ObservedGeneration == w.Generation
}

// Problem names the first object that has one, or returns "".
func (w *Work) Problem() string {
	for _, object := range w.Objects {
		if object.Problem != "" {
			return object.String() + ": " + object.Problem
		}
	}
	return ""
}

func optionsDigest(spec workv1.ManifestWorkSpec) digest {
	spec.Workload = workv1.ManifestsTemplate{}
	return digestOf(spec)
}
