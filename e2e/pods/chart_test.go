package pods

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// TestCharts runs a chart with hooks in both ways of rendering, and takes a release over from Helm.
func TestCharts(t *testing.T) {
	s := newScenario(t)
	s.installEach(t)
	t.Run("hooks from the hub", func(t *testing.T) { s.runHooks(t, "hooked", "Hub") })
	t.Run("hooks on the cluster", func(t *testing.T) { s.runHooks(t, "released", "Cluster") })
	t.Run("take-over", s.takeOver)
}

// runHooks installs, upgrades and deletes a chart whose hooks need their ServiceAccount and role.
func (s *scenario) runHooks(t *testing.T, namespace, renderOn string) {
	addon := s.addChart(t, namespace, "hooked", renderOn)
	s.WaitCondition(t, addon, "Progressing", "False", "Completed")
	s.WaitCondition(t, addon, "Available", "True", "")
	s.Patch(t, ref.To("pennant.dev/v1alpha1", "AddOnChart", "", namespace), `spec: {values: {edition: two}}`)
	s.WaitExists(t, ref.ConfigMap(namespace, "ran-post-upgrade-2"))
	s.WaitCondition(t, addon, "Progressing", "False", "Completed")
	s.Delete(t, addon)
	s.WaitGone(t, addon)
	s.WaitGone(t, ref.Work(s.cluster, "addon-"+namespace+"-deploy-0"))
	s.WaitGone(t, ref.To("v1", "ServiceAccount", namespace, "hook"))
	s.awaitNoPods(t, namespace, "")

	proofs, err := s.Kube.CoreV1().ConfigMaps(namespace).List(t.Context(), metav1.ListOptions{})
	harness.Check(t, err)
	slices.SortFunc(proofs.Items, func(a, b corev1.ConfigMap) int {
		return cmp.Or(cmp.Compare(len(a.ResourceVersion), len(b.ResourceVersion)), cmp.Compare(a.ResourceVersion, b.ResourceVersion))
	})
	var ran []string
	for _, proof := range proofs.Items {
		if hook, ok := strings.CutPrefix(proof.Name, "ran-"); ok {
			ran = append(ran, hook)
		}
	}
	if diff := gocmp.Diff([]string{"pre-install-1", "post-install-1", "pre-upgrade-2", "post-upgrade-2", "pre-delete-2"}, ran); diff != "" {
		t.Errorf("hooks that ran, in order (-want +got):\n%s", diff)
	}
}

// takeOver gives a release that Helm installed to an add-on, which must not disturb it.
func (s *scenario) takeOver(t *testing.T) {
	const name = "login"
	helm := s.helm
	helm.Namespace = name
	helm.Run(t, "install", name, "testdata/login", "--create-namespace", "--wait", "--timeout", harness.Timeout.String())
	running := func() (state []string) {
		pods, err := s.podsOf(t.Context(), name, name)
		harness.Check(t, err)
		for _, pod := range pods {
			state = append(state, pod.Status.ContainerStatuses[0].ContainerID)
		}
		return append(state, string(harness.Get[corev1.Secret](t, s.Server, ref.To("v1", "Secret", name, name)).Data["word"]))
	}
	before := running()

	addon := s.addChart(t, name, name, "Cluster")
	s.WaitCondition(t, addon, "Progressing", "False", "Failed")
	s.Patch(t, ref.To(addon.APIVersion, "ClusterManagementAddOn", "", name), `metadata: {annotations: {pennant.dev/take-over: "true"}}`)
	s.WaitCondition(t, addon, "Progressing", "False", "Completed")
	s.WaitCondition(t, addon, "Available", "True", "")
	if history := helm.Run(t, "history", name); !strings.Contains(history, "Upgrade complete") {
		t.Errorf("Helm does not know of the upgrade:\n%s", history)
	}
	if diff := gocmp.Diff(before, running()); diff != "" {
		t.Errorf("the take-over changed the container or the password (-before +after):\n%s", diff)
	}
	s.Delete(t, addon)
	s.awaitNoPods(t, name, "")
}

// addChart installs a chart of testdata as an add-on, in a namespace of the add-on's name.
func (s *scenario) addChart(t *testing.T, name, chart, renderOn string) ref.Object {
	t.Helper()
	s.Put(t,
		fixtures.ReadFiles(os.DirFS(filepath.Join("testdata", chart))).ConfigMap(s.namespace, name),
		fixtures.MakeChart(name).ReleaseNamespace(name).Merge("spec: {renderOn: "+renderOn+"}"),
		fixtures.MakeDefinition(name).Chart(name),
		fixtures.MakeAddOn(s.cluster, name))
	return ref.Addon(s.cluster, name)
}
