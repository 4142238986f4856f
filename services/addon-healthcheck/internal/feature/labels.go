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

// mirror returns a cluster's labels with one feature label for each add-on and
// no other, and the add-ons whose names do not fit in a label.
func mirror(current map[string]string, addons []*addonv1alpha1.ManagedClusterAddOn) (labels map[string]string, unfit []*addonv1alpha1.ManagedClusterAddOn) {
	labels = make(map[string]string, len(current)+len(addons))
	maps.Copy(labels, current)
	maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, labelPrefix) })
	for _, addon := range addons {
		key, value := labelPrefix+addon.Name, labelValue(addon)
		switch {
		case value == "":
		case len(validation.IsQualifiedName(key)) > 0:
			unfit = append(unfit, addon)
		default:
			labels[key] = value
		}
	}
	return labels, unfit
}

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
