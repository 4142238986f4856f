package feature

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

const labelPrefix = "feature.open-cluster-management.io/addon-"

// mirror returns a cluster's labels with one feature label for each add-on and no other.
func mirror(current map[string]string, addons []*addonv1alpha1.ManagedClusterAddOn) map[string]string {
	labels := make(map[string]string, len(current)+len(addons))
	maps.Copy(labels, current)
	maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, labelPrefix) })
	for _, addon := range addons {
		if value := labelValue(addon); value != "" && fitsLabel(addon.Name) {
			labels[labelPrefix+addon.Name] = value
		}
	}
	return labels
}

// fitsLabel is false for a name that would make the hub refuse all the labels.
func fitsLabel(addon string) bool { return len(validation.IsQualifiedName(labelPrefix+addon)) == 0 }

// labelValue is empty for an add-on that is gone or going.
func labelValue(addon *addonv1alpha1.ManagedClusterAddOn) string {
	if addon == nil || addon.DeletionTimestamp != nil {
		return ""
	}
	available := meta.FindStatusCondition(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionAvailable)
	switch {
	case available != nil && available.Status == metav1.ConditionTrue:
		return "available"
	case available != nil && available.Status == metav1.ConditionFalse:
		return "unhealthy"
	default:
		return "unreachable"
	}
}
