package verdict

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

func current(addon *addonv1alpha1.ManagedClusterAddOn) *metav1.Condition {
	return meta.FindStatusCondition(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionAvailable)
}

// MarkedByHub reports whether the add-on is Unknown for a reason that no Lease
// gives, as it is after the hub lost its cluster.
func MarkedByHub(addon *addonv1alpha1.ManagedClusterAddOn) bool {
	c := current(addon)
	return c != nil && c.Status == metav1.ConditionUnknown &&
		c.Reason != addonv1alpha1.AddonAvailableReasonLeaseLeaseNotFound && c.Reason != ReasonUnreadable
}

// The first three messages are stock's, byte for byte: two writers that differ
// in a message would overwrite each other for ever.

func updated(addon *addonv1alpha1.ManagedClusterAddOn) *metav1.Condition {
	return available(metav1.ConditionTrue, addonv1alpha1.AddonAvailableReasonLeaseLeaseUpdated,
		addon.Name+" add-on is available.")
}

func stopped(addon *addonv1alpha1.ManagedClusterAddOn) *metav1.Condition {
	return available(metav1.ConditionFalse, addonv1alpha1.AddonAvailableReasonLeaseUpdateStopped,
		addon.Name+" add-on is not available.")
}

func notFound(addon *addonv1alpha1.ManagedClusterAddOn) *metav1.Condition {
	message := fmt.Sprintf("The status of %s add-on is unknown.", addon.Name)
	if host := hostingCluster(addon); host != "" {
		message += fmt.Sprintf(" No lease found on hosting cluster %.253q; verify it matches the cluster where this managed cluster's klusterlet actually runs.", host)
	}
	return available(metav1.ConditionUnknown, addonv1alpha1.AddonAvailableReasonLeaseLeaseNotFound, message)
}

func unreadable(addon *addonv1alpha1.ManagedClusterAddOn, err error) *metav1.Condition {
	return available(metav1.ConditionUnknown, ReasonUnreadable,
		fmt.Sprintf("The status of %s add-on is unknown. Its Lease cannot be read: %v", addon.Name, err))
}

func available(status metav1.ConditionStatus, reason, message string) *metav1.Condition {
	return &metav1.Condition{
		Type:    addonv1alpha1.ManagedClusterAddOnConditionAvailable,
		Status:  status,
		Reason:  reason,
		Message: message,
	}
}
