package addondeploy_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func kilobytes(n int) string { return strings.Repeat("x", n*1000) }

func TestAHugeObjectGetsAWorkOfItsOwnOrIsNamed(t *testing.T) {
	f := newFixture(t)
	crd := func(size int) string {
		return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: giants.example.com},
  spec: {versions: [{name: v1, schema: {openAPIV3Schema: {description: %s}}}]}}`, kilobytes(size))
	}
	f.deploy(f.configMap("settings", "a"))
	f.waitValue("a")
	f.setTemplate(f.configMap("settings", "a"), crd(450))
	f.waitObjects(f.work(1), "giants.example.com")
	f.waitObjects(f.work(0), "settings")
	f.answer(f.work(1), nil)
	f.wait("Progressing", "False", "WaitingForManifestApplied") // One work does not speak for both.
	f.answer(f.work(0), nil)
	f.wait("Progressing", "False", "Completed")

	f.keepsWorks(func() {
		f.setTemplate(f.configMap("settings", "b"), crd(600))
		f.wait("ManifestApplied", "False", "ManifestWorkApplyFailed",
			"failed to build manifestwork: CustomResourceDefinition giants.example.com", "512000")
	})
}

func TestAnObjectLeavesItsWorkOnlyOnceTheNextHasAppliedIt(t *testing.T) {
	f := newFixture(t)
	f.deploy(f.configMap("steady", kilobytes(300)), f.configMap("growing", "a"))
	f.waitObjects(f.work(0), "steady", "growing")

	f.setTemplate(f.configMap("steady", kilobytes(300)), f.configMap("growing", kilobytes(250)))
	f.waitObjects(f.work(1), "growing")
	f.keepsWorks(func() { f.answer(f.work(0), nil) })
	f.waitObjects(f.work(0), "steady", "growing")

	f.answer(f.work(1), nil)
	f.waitObjects(f.work(0), "steady")
}

func TestAnObjectThatMovesIsNeverDeleted(t *testing.T) {
	f := newLiveFixture(t)
	growing := ref.ConfigMap(f.Name, "growing")
	f.deploy(f.configMap("steady", kilobytes(300)), f.configMap("growing", "a"))
	f.wait("Progressing", "False", "Completed")
	before := harness.Get[corev1.ConfigMap](t, f.Managed, growing)

	f.setTemplate(f.configMap("steady", kilobytes(300)), f.configMap("growing", kilobytes(250)))
	f.waitObjects(f.work(0), "steady")
	harness.WaitFor(t, f.Hub, f.work(0), func(w *workv1.ManifestWork) error { return equal(1, len(w.Status.ResourceStatus.Manifests)) })
	f.wait("Progressing", "False", "Completed")
	after := harness.WaitFor(t, f.Managed, growing, func(c *corev1.ConfigMap) error {
		return equal([]int{1, 250_000}, []int{len(c.OwnerReferences), len(c.Data["value"])})
	})
	harness.Check(t, equal(before.UID, after.UID))
}
