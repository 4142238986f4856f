package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// notReady is stock's word for all that is under way on the cluster.
const notReady = "work is not ready"

var sides = []works.Side{works.Managed, works.Hosting}

func (f *Facts) allDeployed() []*works.Work {
	return slices.Concat(f.deployed(works.Managed), f.deployed(works.Hosting))
}

func (f *Facts) setArrived(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	if f.AddOn.DeletionTimestamp != nil {
		return
	}
	arrived := f.arrival()
	// The condition's time is when the cluster was asked, and then when it answered.
	if (f.lastArrival().Reason == api.ReasonAwaitingCluster) != (arrived.Reason == api.ReasonAwaitingCluster) {
		conditions.Remove(&status.Conditions, arrived.Type)
	}
	arrived.LastTransitionTime = metav1.NewTime(f.Now).Rfc3339Copy()
	setWhile(status, len(f.allDeployed()) > 0, arrived)
	setWhile(status, slices.ContainsFunc(f.allDeployed(), func(w *works.Work) bool { return w.KnownByFeedback }),
		conditions.True(api.FeedbackCondition, "ReadinessNotJudged", strings.Join(f.editions(), ", ")))
}

func (f *Facts) editions() (editions []string) {
	for _, work := range f.allDeployed() {
		editions = append(editions, fmt.Sprintf("%s at generation %d", work.Name, work.Generation))
	}
	slices.Sort(editions)
	return editions
}

// lastArrival is the memory that feedback lacks. Any change of a work clears it, even if the
// status that was to say so was never written.
func (f *Facts) lastArrival() metav1.Condition {
	if about := conditions.Get(f.AddOn.Status.Conditions, api.FeedbackCondition); about.Type != "" {
		known := strings.Split(about.Message, ", ")
		if slices.ContainsFunc(f.editions(), func(edition string) bool { return !slices.Contains(known, edition) }) {
			return conditions.Unknown(api.ArrivedCondition, api.ReasonAwaitingCluster, notReady)
		}
	}
	return conditions.Get(f.AddOn.Status.Conditions, api.ArrivedCondition)
}

// arrival believes a failure only once every work has been answered, since the
// cure for one work's failure may be on its way in another.
func (f *Facts) arrival() metav1.Condition {
	const kind = api.ArrivedCondition
	deployed := f.allDeployed()
	if i := slices.IndexFunc(deployed, (*works.Work).Held); i >= 0 {
		return conditions.Unknown(kind, deployed[i].Applied.Reason, "the cluster holds it back")
	}
	for _, work := range slices.DeleteFunc(slices.Clone(deployed), f.Remaining.Outdates) {
		if applied := work.Applied; work.Current(applied) && applied.Status == metav1.ConditionFalse && applied.Reason != api.ReasonAwaitingJob {
			return conditions.False(kind, api.ReasonNotApplied, conditions.Shorten(cmp.Or(work.Problem(), applied.Message), maxDetail))
		}
	}
	if slices.ContainsFunc(deployed, func(w *works.Work) bool { return !w.Answered() }) {
		return conditions.Unknown(kind, api.ReasonAwaitingCluster, notReady)
	}
	if !f.settled(works.Managed) || !f.settled(works.Hosting) {
		return conditions.Unknown(kind, string(readiness.ReasonRollingOut), "mca and work configs mismatch")
	}
	for _, work := range deployed {
		if work.Applied.Status != metav1.ConditionTrue {
			return conditions.Unknown(kind, api.ReasonAwaitingJob, withDetail(notReady, work.Problem()))
		}
	}
	sum := f.sum()
	switch cause := sum.ProgressCause; {
	case sum.Progress != readiness.UnderWay && !f.FeedbackDue().IsZero():
		return conditions.Unknown(kind, string(readiness.ReasonRollingOut), notReady)
	case sum.Progress == readiness.Failed:
		return conditions.False(kind, string(cmp.Or(cause.Reason, readiness.ReasonNotReady)), cause.Message)
	case sum.Progress == readiness.UnderWay:
		return conditions.Unknown(kind, string(cmp.Or(cause.Reason, readiness.ReasonRollingOut)), withDetail(notReady, cause.Message))
	case slices.ContainsFunc(deployed, func(w *works.Work) bool { return w.Available.Status == metav1.ConditionUnknown }):
		return conditions.Unknown(kind, string(readiness.ReasonNoStatus), withDetail(notReady, "some of its objects cannot be read"))
	}
	return conditions.True(kind, api.ReasonArrived, sum.ProgressCause.Message)
}

// FeedbackDue returns when the feedback on an upgrade can be believed, or zero if it can be now.
// Until then, success and failure alike may be the old version's. The wait starts when the hub
// sees the upgrade applied, since the cluster's clock may be wrong.
func (f *Facts) FeedbackDue() (due time.Time) {
	deployed := f.allDeployed()
	upgraded := slices.ContainsFunc(deployed, func(w *works.Work) bool { return w.KnownByFeedback && w.Generation > 1 })
	if !upgraded || slices.ContainsFunc(deployed, func(w *works.Work) bool { return !w.Answered() || w.Applied.Status != metav1.ConditionTrue }) {
		return time.Time{}
	}
	switch last := f.lastArrival(); {
	case last.Reason == api.ReasonAwaitingCluster, last.Reason == api.ReasonNotApplied:
		due = f.Now.Add(f.FeedbackLag)
	case last.Status == metav1.ConditionUnknown:
		due = last.LastTransitionTime.Add(f.FeedbackLag)
	}
	if f.FeedbackLag == 0 || !due.After(f.Now) {
		return time.Time{}
	}
	return due
}

// sum covers every object of the add-on, whatever its prober.
func (f *Facts) sum() readiness.Report {
	var reports []readiness.Named
	last := f.lastArrival()
	rolling := last.Status == metav1.ConditionUnknown && last.Reason != api.ReasonAwaitingCluster
	for _, work := range f.allDeployed() {
		for _, object := range work.Objects {
			report := object.Report(last.Status == metav1.ConditionTrue)
			if rolling {
				report = report.DuringRollout(object.GroupKind)
			}
			reports = append(reports, readiness.Named{Name: object.String(), Report: report})
		}
	}
	return readiness.Sum(reports)
}

func (f *Facts) setWarning(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	warning := f.sum().Warning
	for _, work := range f.allDeployed() {
		if truce := work.Truce; warning.Reason == "" && truce != nil && truce.Status == metav1.ConditionTrue {
			warning = readiness.Cause{Reason: api.ReasonFieldsYielded, Message: conditions.Shorten(truce.Message, maxDetail)}
		}
	}
	setWhile(status, warning.Reason != "", conditions.True(api.WarningCondition, string(warning.Reason), warning.Message))
}
