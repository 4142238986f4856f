package pods

import (
	"cmp"
	"encoding/base64"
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
)

// TestChartWithHooks installs, upgrades and deletes an AddOnChart whose hooks
// need their ServiceAccount and role.
func TestChartWithHooks(t *testing.T) {
	const namespace = "hooked"
	s := newScenario(t)
	s.installEach(t)
	dir := t.TempDir()
	s.helm.Run(t, "package", "testdata/hooked", "--destination", dir)
	archive, err := os.ReadFile(filepath.Join(dir, "hooked-1.0.0.tgz"))
	harness.Check(t, err)
	s.Apply(t, `
apiVersion: v1
kind: ConfigMap
metadata: {namespace: %s, name: hooked}
binaryData: {hooked.tgz: %s}
---
apiVersion: pennant.dev/v1alpha1
kind: AddOnChart
metadata: {name: hooked}
spec: {namespace: %s, source: {configMap: {name: hooked}}}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata: {name: hooked}
spec: {supportedConfigs: [{group: pennant.dev, resource: addoncharts, defaultConfig: {name: hooked}}]}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata: {namespace: %s, name: hooked}
spec: {}`, s.namespace, base64.StdEncoding.EncodeToString(archive), namespace, s.cluster)

	addon := ref.Addon(s.cluster, "hooked")
	s.WaitCondition(t, addon, "Progressing", "False", "Completed")
	s.WaitCondition(t, addon, "Available", "True", "ProbeAvailable")
	s.Patch(t, ref.To("pennant.dev/v1alpha1", "AddOnChart", "", "hooked"), `spec: {values: {edition: two}}`)
	s.WaitExists(t, ref.ConfigMap(namespace, "ran-post-upgrade-2"))
	s.WaitCondition(t, addon, "Progressing", "False", "Completed")
	s.Delete(t, addon)
	s.WaitGone(t, addon)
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
