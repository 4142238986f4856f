package status

import (
	"slices"
	"strings"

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
	switch held := conditions.Get(status.Conditions, api.HeldCondition); {
	case f.Halt.is(Paused, ConfigUnsupported):
		return conditions.False(progressing, string(f.Halt.Reason), f.Halt.Message)
	case held.Type != "" && f.Halt.fault() == "":
		return conditions.True(progressing, held.Reason, held.Message)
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
		case slices.Contains(api.HoldReasons, applied.Reason):
			return underWay(applied.Message)
		case applied.Status == metav1.ConditionFalse:
			return failed(applied.Message)
		case applied.Type == "" && f.deploys(works.Side(side)):
			return conditions.False(progressing, "WaitingFor"+kind, "Waiting for ManagedClusterAddOn "+kind+" condition")
		}
	}
	arrived := conditions.Get(status.Conditions, api.ArrivedCondition)
	switch {
	case f.awaitsWorks():
		return underWay("no addon works")
	case arrived.Status == metav1.ConditionFalse:
		return failed(arrived.Message)
	case arrived.Status == metav1.ConditionUnknown && uncredentialed(status) != "":
		return failed(uncredentialed(status))
	case arrived.Status == metav1.ConditionUnknown:
		return underWay(arrived.Message)
	case f.Steps != nil && f.Steps.Status != metav1.ConditionTrue:
		return underWay(f.Steps.Message)
	}
	return conditions.False(progressing, addonv1alpha1.ProgressingReasonCompleted, strings.TrimSpace("completed with no errors. "+arrived.Message))
}

func underWay(message string) metav1.Condition {
	return conditions.True(progressing, addonv1alpha1.ProgressingReasonProgressing, "progressing... "+message)
}

func (f *Facts) awaitsWorks() bool {
	return slices.ContainsFunc(sides, func(side works.Side) bool { return f.deploys(side) && len(f.deployed(side)) == 0 })
}
