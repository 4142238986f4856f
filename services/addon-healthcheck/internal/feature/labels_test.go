package feature

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

func addon(name string, status metav1.ConditionStatus) *addonv1alpha1.ManagedClusterAddOn {
	a := &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if status != "" {
		a.Status.Conditions = []metav1.Condition{{Type: "Available", Status: status}}
	}
	return a
}

func TestMirror(t *testing.T) {
	leaving := addon("leaving", "True")
	leaving.DeletionTimestamp = &metav1.Time{}
	longest, tooLong := addon(strings.Repeat("a", 57), "True"), addon(strings.Repeat("a", 58), "True")

	labels := mirror(
		map[string]string{
			"region": "west",
			"feature.open-cluster-management.io/other":         "kept",
			"feature.open-cluster-management.io/addon-gone":    "available",
			"feature.open-cluster-management.io/addon-leaving": "available",
			"feature.open-cluster-management.io/addon-down":    "available",
		},
		[]*addonv1alpha1.ManagedClusterAddOn{
			addon("up", "True"), addon("down", "False"), addon("lost", "Unknown"), addon("new", ""), leaving, longest, tooLong,
		})

	want := map[string]string{
		"region": "west",
		"feature.open-cluster-management.io/other":                 "kept",
		"feature.open-cluster-management.io/addon-up":              "available",
		"feature.open-cluster-management.io/addon-down":            "unhealthy",
		"feature.open-cluster-management.io/addon-lost":            "unreachable",
		"feature.open-cluster-management.io/addon-new":             "unreachable",
		"feature.open-cluster-management.io/addon-" + longest.Name: "available",
	}
	if diff := cmp.Diff(want, labels); diff != "" {
		t.Errorf("labels (-want +got):\n%s", diff)
	}
}
