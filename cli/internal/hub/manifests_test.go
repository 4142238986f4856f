package hub

import (
	"testing"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/fixtures"
)

func TestReleaseInPassesOverAWorkThatOnlyBearsTheLabel(t *testing.T) {
	work := func(name, namespace string) *Work {
		release := fixtures.MakeObject("pennant.dev/v1alpha1", "ChartRelease", "", "web").Merge("spec: {namespace: %s}", namespace)
		return fixtures.MakeWork("cluster1", name, release).Label(addonv1alpha1.AddonLabelKey, "web").Obj()
	}
	got := ReleaseIn([]*Work{work("a-stranger", "theirs"), work("addon-web-deploy-0", "ours")})
	if got == nil || got.Spec.Namespace != "ours" {
		t.Errorf("got %+v, want the release in namespace ours", got)
	}
}
