package works

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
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
	// Deleting says what holds a work that is being deleted, or is nil.
	Deleting *metav1.Condition
	// Truce names the fields that are left to another controller, or is nil.
	Truce *metav1.Condition
	// Unknown names the objects that only a lost hub knew of, or is nil.
	Unknown *metav1.Condition
	// KnownByFeedback says that it has workloads, and only their feedback tells how they fare.
	KnownByFeedback bool

	// predates says that it is applied, and that reports from before then are still in its status.
	predates bool
	options  digest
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
	// AppliedReason is the reason of the manifest's Applied condition.
	AppliedReason string
	// Missing is true if the object should be on the cluster, and is not.
	Missing bool
	// Problem says why the object was not applied, is not there, or fails a rule named Available.
	Problem  string
	Feedback source.Feedback
	// Readiness is what work-status says of the object, or zero if it does not judge this work.
	Readiness readiness.Report

	reported, available, refused, ruledOut bool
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
		Deleting:   meta.FindStatusCondition(work.Status.Conditions, workv1.WorkDeleting),
		Truce:      meta.FindStatusCondition(work.Status.Conditions, api.TruceCondition),
		Unknown:    meta.FindStatusCondition(work.Status.Conditions, api.UnknownToHubCondition),
		options:    optionsDigest(work.Spec),
	}
	judgment := conditions.Get(work.Status.Conditions, readiness.JudgedCondition)
	judged := judgment.Status == metav1.ConditionTrue
	w.predates = judgment.Reason == readiness.JudgedInPartReason && conditions.IsTrue(work.Status.Conditions, workv1.WorkApplied)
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
			object.read(report, w.Current(w.Applied), judged)
			w.predates = w.predates && object.Readiness != unread // That one keeps the work under way.
			w.KnownByFeedback = w.KnownByFeedback || !judged && RollsOut(object.GroupKind)
		}
	}
	w.excuseFinishedJobs()
	return w, true
}

// klusterletRefused matches the API server's refusal of stock's work agent, which passes on only the text.
var klusterletRefused = regexp.MustCompile(`forbidden: User "system:serviceaccount:[^"]+-work-sa" cannot `)

func (o *Object) read(report *workv1.ManifestCondition, current, judged bool) {
	applied, available := conditions.Get(report.Conditions, workv1.ManifestApplied), conditions.Get(report.Conditions, workv1.ManifestAvailable)
	o.Applied, o.AppliedReason = current && applied.Status == metav1.ConditionTrue, applied.Reason
	o.available, o.Feedback = available.Status == metav1.ConditionTrue, report.StatusFeedbacks.Values
	if report.ResourceMeta.Resource != "" {
		o.Identifier.Resource, o.Identifier.Namespace, o.reported = report.ResourceMeta.Resource, report.ResourceMeta.Namespace, true
	}
	if available.Status == metav1.ConditionFalse && !o.ran() {
		o.ruledOut = strings.HasPrefix(available.Reason, "ConditionRule")
		o.Missing, o.Problem = !o.ruledOut, available.Message
	}
	if applied.Status == metav1.ConditionFalse {
		o.Problem, o.refused = applied.Message, applied.Reason != api.ReasonAwaitingJob
		switch {
		case o.GroupKind == readiness.ChartRelease && !o.reported:
			o.Problem = "the cluster does not know this kind: install chart-release there, or set renderOn: Hub"
		case klusterletRefused.MatchString(o.Problem):
			o.Problem = "the klusterlet needs a ClusterRole for this kind, with the label open-cluster-management.io/aggregate-to-work=true: " + o.Problem
		}
	}
	switch {
	case !judged:
	case o.available, o.ruledOut:
		o.Readiness = cmp.Or(readiness.Read(report.Conditions, readiness.OnManifest), readiness.Ready)
	case available.Reason == api.ReasonFetchFailed:
		o.Readiness = unread
	}
}

// unread stands in for an object's last report and feedback, which may be of an earlier version.
var unread = unwell(readiness.Unknown, readiness.UnderWay, readiness.ReasonNoStatus, "it cannot be read")

// ran is true of a Job that is gone, as it should be.
func (o *Object) ran() bool {
	return o.AppliedReason == api.ReasonJobRan || o.AppliedReason == api.ReasonJobFailed
}

// excuseFinishedJobs corrects an agent that takes a Job which has been cleaned up for a missing object.
func (w *Work) excuseFinishedJobs() {
	excused := false
	for _, object := range w.Objects {
		if !object.available && !object.ran() {
			return
		}
		excused = excused || !object.available
	}
	if excused && !w.Hook && w.Available != nil {
		w.Available = new(conditions.For(w.Available.ObservedGeneration, conditions.True(workv1.WorkAvailable, api.ReasonJobRan, "")))
	}
}

// Current reports whether one of the work's conditions is about its latest spec.
func (w *Work) Current(condition *metav1.Condition) bool {
	return condition != nil && condition.ObservedGeneration == w.Generation
}

// Answered reports whether the cluster has reported on the work's latest spec.
func (w *Work) Answered() bool { return w.Current(w.Applied) && w.Current(w.Available) && !w.predates }

// Held reports whether the cluster holds the work back, as it may be behind what runs there.
func (w *Work) Held() bool {
	return w.Current(w.Applied) && slices.Contains(api.HoldReasons, w.Applied.Reason)
}

// Echoes reports whether the cluster has yet to report on a work whose objects are all in
// others too, as they are when they begin to move there.
func (w *Work) Echoes(others []*Work) bool {
	return w.Available == nil && !slices.ContainsFunc(w.Objects, func(object Object) bool {
		return !slices.ContainsFunc(others, func(other *Work) bool {
			return other.Available != nil && slices.ContainsFunc(other.Objects, func(o Object) bool { return o.ID == object.ID })
		})
	})
}

// Problem names the first object that was refused, or else the first that has any problem, or returns "".
func (w *Work) Problem() string {
	i := slices.IndexFunc(w.Objects, func(o Object) bool { return o.refused })
	if i < 0 {
		i = slices.IndexFunc(w.Objects, func(o Object) bool { return o.Problem != "" })
	}
	if i < 0 {
		return ""
	}
	return w.Objects[i].String() + ": " + w.Objects[i].Problem
}

func optionsDigest(spec workv1.ManifestWorkSpec) digest {
	spec.Workload = workv1.ManifestsTemplate{}
	return digestOf(spec)
}
