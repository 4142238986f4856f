package charts

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/e2e/harness"
)

func TestUmbrellasChooseServicesAndImages(t *testing.T) {
	t.Parallel()
	const registry = "registry.example/pennant/"
	for _, tc := range []struct {
		chart, values string
		want          []string
	}{
		{"pennant-hub", hubValues + ",addon-deploy.image.tag=v2", []string{registry + "addon-deploy:v2", registry + "addon-healthcheck:v1.2.3", registry + "addon-rollout:v1.2.3", registry + "cluster-register:v1.2.3"}},
		{"pennant-hub", hubValues + ",addon-deploy.enabled=false,global.imageRegistry=mirror.example", []string{"mirror.example/addon-healthcheck:v1.2.3", "mirror.example/addon-rollout:v1.2.3", "mirror.example/cluster-register:v1.2.3"}},
		{"pennant-agent", siteValues + ",clusterset-member.enabled=false", []string{registry + "addon-lease:v1.2.3", registry + "chart-release:v1.2.3", registry + "cluster-identity:v1.2.3", registry + "work-apply:v1.2.3", registry + "work-status:v1.2.3"}},
	} {
		var got []string
		rendered := render(t, tc.chart, "--set", tc.values)
		for _, name := range rendered.names("Deployment") {
			got = append(got, rendered.deployment(t, name).Spec.Template.Spec.Containers[0].Image)
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s with %s (-want +got):\n%s", tc.chart, tc.values, diff)
		}
	}
}

func TestBesideStockLeavesOutWhatStockProvides(t *testing.T) {
	t.Parallel()
	rendered := render(t, "pennant-agent", "--set", "global.mode=beside-ocm,global.clusterName=c1")
	services := []string{"addon-lease", "chart-release", "clusterset-member", "work-status"}
	for kind, want := range map[string][]string{
		"Deployment":               services,
		"ServiceAccount":           services,
		"Namespace":                nil,
		"CustomResourceDefinition": {"chartreleases.pennant.dev", "clusterclaims.multicluster.crd.antrea.io", "clustersets.multicluster.crd.antrea.io"},
	} {
		if diff := cmp.Diff(want, rendered.names(kind)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", kind, diff)
		}
	}
}

// The steps are those of docs/guides/upgrade.md.
func TestServiceMovesIntoItsOwnRelease(t *testing.T) {
	t.Parallel()
	server := harness.Managed(t)
	h := online(t, server)
	deploy(t, h, "pennant-hub", "--set", hubValues+",pennant-crds.enabled=false,addon-deploy.podDisruptionBudget.enabled=true")
	objects, err := devfleet.Decode(h.Run(t, "template", chart(t, "addon-deploy"), "--set", standalone+",podDisruptionBudget.enabled=true"))
	harness.Check(t, err)
	// A Deployment's generation also counts changes of its annotations, so compare specs.
	state := func() map[string]string {
		state := map[string]string{}
		for _, object := range objects {
			live := harness.Get[unstructured.Unstructured](t, server, devfleet.RefTo(object))
			state[live.GetKind()] = fmt.Sprint(live.GetUID(), live.Object["spec"])
		}
		return state
	}
	before := state()

	h.Run(t, "upgrade", "pennant-hub", chart(t, "pennant-hub"), "--reuse-values", "--set", "addon-deploy.keep=true")
	h.Run(t, "upgrade", "pennant-hub", chart(t, "pennant-hub"), "--reuse-values", "--set", "addon-deploy.enabled=false")
	h.Run(t, "install", "addon-deploy", chart(t, "addon-deploy"), "--take-ownership", "--set", standalone+",podDisruptionBudget.enabled=true")
	h.Run(t, "uninstall", "pennant-hub")

	if diff := cmp.Diff(before, state()); diff != "" {
		t.Errorf("the move changed the service (-before +after):\n%s", diff)
	}
	h.Run(t, "uninstall", "addon-deploy")
	for _, object := range objects {
		server.WaitGone(t, devfleet.RefTo(object))
	}
}
