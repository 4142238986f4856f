package addonchart_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/manifestconfig"
)

// The test plays stock's add-on manager and work agent. It must not be parallel, so that
// it has the hub to itself before the shared deployer starts.
func TestWorksSuitStocksAgentAndWebhook(t *testing.T) {
	f := join(t, harness.Hub(t).Join(t, nil), nil)
	f.Hub.Start(t, "addon-deploy", harness.Mode("beside-ocm"))
	f.deploy(files{
		"crds/widget.yaml":      f.crd("Widget", "Namespaced", ""),
		"templates/issuer.yaml": "{apiVersion: other.example/v1, kind: ClusterIssuer, metadata: {name: one}}",
		"templates/hooks.yaml":  strings.Replace(job("seed", "post-install", 0), "name: seed", "generateName: seed-", 1),
	}, "")
	f.Hub.Patch(t, f.definition(), `metadata: {annotations: {pennant.dev/managed: "true"}}`)
	f.Hub.Patch(t, f.addon(), `spec: {configs: [{group: pennant.dev, resource: addoncharts, name: %s}]}`, f.name)
	f.Hub.PatchStatus(t, f.addon(), `status: {configReferences: [{group: pennant.dev, resource: addoncharts, name: %s, desiredConfig: {name: %[1]s, specHash: ""}}],
  conditions: [{type: Configured, status: "True", reason: ByStock, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`, f.name)

	// answer waits until the issuer has a namespace, and then reports as stock does: without one.
	answer := func(namespace, applied string) *workv1.ManifestWork {
		t.Helper()
		var entries []workv1.ManifestCondition
		work := harness.WaitFor(t, f.Hub, f.work(), func(work *workv1.ManifestWork) error {
			entries = nil
			got := "no issuer"
			for i, raw := range work.Spec.Workload.Manifests {
				m := manifest.Decode(raw.Raw).Meta
				if m.Kind == "ClusterIssuer" {
					got = m.Namespace
				}
				m.Ordinal, m.Resource, m.Namespace = int32(i), strings.ToLower(m.Kind)+"s", ""
				entries = append(entries, workv1.ManifestCondition{ResourceMeta: m})
			}
			return equal(namespace, got)
		})
		said := []metav1.Condition{{Type: "Applied", Status: metav1.ConditionStatus(applied), Reason: "ByStock", ObservedGeneration: work.Generation, LastTransitionTime: metav1.Now()}}
		for i := range entries {
			entries[i].Conditions = said
		}
		work.Status = workv1.ManifestWorkStatus{Conditions: said, ResourceStatus: workv1.ManifestResourceStatus{Manifests: entries}}
		_, err := f.Hub.Works.WorkV1().ManifestWorks(f.Name).UpdateStatus(t.Context(), work, metav1.UpdateOptions{})
		harness.Check(t, err)
		return work
	}
	answer(f.name, "False")
	work := answer("", "True")

	// The klusterlet's roles let its agent update a CRD, and not patch one.
	crd := workv1.ManifestResourceMeta{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions", Name: f.widgetCRD().Name}
	harness.Check(t, equal(workv1.UpdateStrategyTypeUpdate, manifestconfig.For(work.Spec.ManifestConfigs, crd).UpdateStrategy.Type))
	harness.Check(t, equal("", work.Annotations["pennant.dev/revision-memo"]))

	// The correction is no new revision, so the install hook is next.
	f.Hub.WaitExists(t, f.hookWork())
	hook := manifest.Decode(harness.Get[workv1.ManifestWork](t, f.Hub, f.hookWork()).Spec.Workload.Manifests[0].Raw).Object
	harness.Check(t, equal([]string{"seed-1", ""}, []string{hook.GetName(), hook.GetGenerateName()}))
}
