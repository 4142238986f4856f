package install_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/install"
	"pennant.dev/pennant/services/addon-deploy/source"
)

func annotated(key, value string) *addonv1alpha1.ClusterManagementAddOn {
	return &addonv1alpha1.ClusterManagementAddOn{ObjectMeta: metav1.ObjectMeta{Name: "a", Annotations: map[string]string{key: value}}}
}

func TestSelector(t *testing.T) {
	cma := annotated(api.ClusterSelectorAnnotation, "env!=test")
	selector, err := install.SelectorOf(cma)
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		cluster           metav1.ObjectMeta
		installs, removes bool
	}{
		"matching":  {installs: true},
		"other":     {cluster: metav1.ObjectMeta{Labels: map[string]string{"env": "test"}}, removes: true},
		"deleting":  {cluster: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}},
		"detached":  {cluster: metav1.ObjectMeta{Annotations: map[string]string{api.DetachedAnnotation: "b,a"}}},
		"opted out": {cluster: metav1.ObjectMeta{Annotations: map[string]string{addonv1alpha1.DisableAddonAutomaticInstallationAnnotationKey: "true"}}},
	} {
		cluster := &clusterv1.ManagedCluster{ObjectMeta: test.cluster}
		if installs, removes := selector.Installs(cluster), selector.Removes(install.NewAddOn(cma, "c"), cluster); installs != test.installs || removes != test.removes {
			t.Errorf("%s: installs is %t and removes is %t", name, installs, removes)
		}
	}
}

func TestWhichRemovalsNeedConfirming(t *testing.T) {
	for _, test := range []struct {
		removals  int
		confirmed string
		held      bool
	}{{5, "", false}, {6, "", true}, {6, "6", false}, {7, "6", true}, {6, "true", true}, {6, "99999999999999999999", true}} {
		if got := install.Unconfirmed(annotated(api.ConfirmRemovalAnnotation, test.confirmed), test.removals, 0, 5); (got != "") != test.held {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

// No selector that is accepted depends on an add-on's health.
func FuzzSelector(f *testing.F) {
	const health = source.HealthLabelPrefix + "a"
	for _, seed := range []string{"", "a=b,c in (d)", "a in (", "!" + health, "a," + health + "=available"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		selector, err := install.SelectorOf(annotated(api.ClusterSelectorAnnotation, text))
		if err != nil {
			return
		}
		cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"a": "b"}}}
		without := selector.Installs(cluster)
		if cluster.Labels[health] = "available"; selector.Installs(cluster) != without {
			t.Errorf("%q depends on health", text)
		}
	})
}
