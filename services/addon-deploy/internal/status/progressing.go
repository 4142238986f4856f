package status

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/works"
)

const progressing = addonv1alpha1.ManagedClusterAddOnConditionProgressing

func (f *Facts) setProgressing(status *addonv1alpha1.ManagedClusterAddOnStatus) {
	progress := f.progress(status)
	conditions.Set(&status.Conditions, progress)
	if progress.Reason == addonv1alpha1.ProgressingReasonCompleted {
		for i := range status.ConfigReferences {
			status.ConfigReferences[i].LastAppliedConfig = status.ConfigReferences[i].DesiredConfig
		}
	}
}

func (f *Facts) progress(status *addonv1alpha1.ManagedClusterAddOnStatus) metav1.Condition {
	failed := func(message string) metav1.Condition {
		return conditions.False(progressing, addonv1alpha1.ProgressingReasonFailed, message)
	}
	switch {
	case f.Halt.is(Paused, ConfigUnsupported):
		return conditions.False(progressing, string(f.Halt.Reason), f.Halt.Message)
	case f.Steps != nil && f.Steps.Reason == api.ReasonHookFailed:
		return failed(f.Steps.Message)
	case f.Halt.is(AwaitingHooks):
		return underWay(f.Steps.Message)
	case f.Halt.is(SourcePending):
		return underWay(f.Halt.Message)
	case f.Halt != nil:
		return failed(f.Halt.Message)
	case f.hosted() && !f.CanHost():
		return failed(conditions.Get(status.Conditions, addonv1alpha1.ManagedClusterAddOnHostingClusterValidity).Message)
	}
	for side, kind := range appliedTypes {
		switch applied := conditions.Get(status.Conditions, kind); {
		case applied.Status == metav1.ConditionFalse:
			return failed(applied.Message)
		case applied.Type == "" && f.Rendered.Bundle.Deploys(works.Side(side)):
			return conditions.False(progressing, "WaitingFor"+kind, "Waiting for ManagedClusterAddOn "+kind+" condition")
		}
	}
	switch wait := f.waitingFor(completedBefore(status)); {
	case wait == "" && f.Steps != nil && f.Steps.Status != metav1.ConditionTrue:
		return underWay(f.Steps.Message)
	case wait == "":
		return conditions.False(progressing, addonv1alpha1.ProgressingReasonCompleted, "completed with no errors.")
	case f.lacksCredentials():
		return failed(noCredentials)
	default:
		return underWay(wait)
	}
}

func underWay(message string) metav1.Condition {
	return conditions.True(progressing, addonv1alpha1.ProgressingReasonProgressing, "progressing... "+message)
}

// waitingFor says what keeps the rendered version from running, or returns "".
func (f *Facts) waitingFor(completed bool) string {
	for _, side := range []works.Side{works.Managed, works.Hosting} {
		deployed := f.deployed(side)
		switch {
		case len(deployed) == 0 && f.Rendered.Bundle.Deploys(side):
			return "no addon works"
		case !f.settled(side):
			return "mca and work configs mismatch"
		}
		for _, work := range deployed {
			for _, condition := range []*metav1.Condition{work.Applied, work.Available} {
				if !work.Current(condition) || condition.Status != metav1.ConditionTrue {
					return "work is not ready"
				}
			}
			for _, object := range work.Objects {
				if !rolledOut(object, completed) {
					return withDetail("work is not ready", "not every pod of "+object.String()+" is ready and up to date")
				}
			}
		}
	}
	return ""
}

func completedBefore(status *addonv1alpha1.ManagedClusterAddOnStatus) bool {
	return conditions.Get(status.Conditions, progressing).Reason == addonv1alpha1.ProgressingReasonCompleted &&
		!slices.ContainsFunc(status.ConfigReferences, func(entry addonv1alpha1.ConfigReference) bool {
			return entry.LastAppliedConfig == nil || *entry.LastAppliedConfig != *entry.DesiredConfig
		})
}
