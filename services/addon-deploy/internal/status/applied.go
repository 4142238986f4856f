package status

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/works"
)

var appliedTypes = [2]string{
	works.Managed: addonv1alpha1.ManagedClusterAddOnManifestApplied,
	works.Hosting: addonv1alpha1.ManagedClusterAddOnHostingManifestApplied,
}

func (f *Facts) setApplied(status *addonv1alpha1.ManagedClusterAddOnStatus, side works.Side) {
	kind := appliedTypes[side]
	if side == works.Hosting && len(f.deployed(side)) == 0 && !f.usesHosting(status) {
		conditions.Remove(&status.Conditions, kind)
	} else if applied, known := f.applied(side); known {
		conditions.Set(&status.Conditions, applied)
	} else if !conditions.IsTrue(status.Conditions, kind) {
		// An old True stays until the cluster answers, so that an upgrade does not flap.
		conditions.Remove(&status.Conditions, kind)
	}
}

func (f *Facts) usesHosting(status *addonv1alpha1.ManagedClusterAddOnStatus) bool {
	return f.Halt == nil && conditions.IsTrue(status.Conditions, addonv1alpha1.ManagedClusterAddOnHostingClusterValidity)
}

// applied sums up the Applied conditions of a side's works, at their current generations.
func (f *Facts) applied(side works.Side) (condition metav1.Condition, known bool) {
	kind := appliedTypes[side]
	if fault := f.Halt.fault(); fault != "" {
		return conditions.False(kind, addonv1alpha1.AddonManifestAppliedReasonWorkApplyFailed, fault), true
	}
	if err := f.WriteErrors[side]; err != nil {
		return conditions.False(kind, addonv1alpha1.AddonManifestAppliedReasonWorkApplyFailed, "failed to apply manifestWork: "+err.Error()), true
	}
	if f.Halt == nil && !f.deploys(side) {
		return conditions.True(kind, addonv1alpha1.AddonManifestAppliedReasonManifestsApplied, "no manifest need to apply"), true
	}
	deployed := f.deployed(side)
	known = len(deployed) > 0 && f.settled(side)
	for _, work := range deployed {
		switch {
		case work.Held():
			return conditions.False(kind, work.Applied.Reason, conditions.Shorten(work.Applied.Message, maxDetail)), true
		case f.Remaining.Outdates(work), !work.Current(work.Applied) || work.Applied.Status == metav1.ConditionUnknown || work.Applied.Reason == api.ReasonAwaitingJob:
			known = false
		case work.Applied.Status == metav1.ConditionFalse && work.Applied.Reason == api.ReasonOwnershipConflict:
			return conditions.False(kind, api.ReasonOwnershipConflict, withDetail("failed to apply the manifests of addon", work.Problem())), true
		case work.Applied.Status == metav1.ConditionFalse:
			return conditions.False(kind, addonv1alpha1.AddonManifestAppliedReasonManifestsApplyFailed,
				withDetail("failed to apply the manifests of addon", work.Problem())), true
		}
	}
	return conditions.True(kind, addonv1alpha1.AddonManifestAppliedReasonManifestsApplied, "manifests of addon are applied successfully"), known
}
