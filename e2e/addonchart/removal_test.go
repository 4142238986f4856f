package addonchart_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
)

func TestHookObjectOfAnotherChartsKindIsKept(t *testing.T) {
	f := newLiveFixture(t)
	f.Managed.Apply(t, "%s", f.crd("Widget", "Cluster", ""))
	f.Managed.WaitCondition(t, f.widgetCRD(), "Established", "True", "")
	group := f.name + ".example/v1"
	f.deploy(appChart.With(files{"templates/hooks.yaml": hookObject(group, "Widget", "issuer", "post-install", 0, "")}), "")
	f.waitCompleted()
	f.Hub.WaitGone(t, f.hookWork())
	f.live(ref.To(group, "Widget", "", "issuer"))
}

func TestAddOnThatWasNeverDeliveredRunsNoPreDeleteHook(t *testing.T) {
	f := newLiveFixture(t)
	ran := f.watchJobs()
	f.deploy(appChart.With(files{"templates/hooks.yaml": job("seed", "pre-install", 0) + job("wipe", "pre-delete", 0)}), "values: {seed: broken, wipe: broken}")
	f.waitRefused("/seed failed")
	f.remove()
	f.Hub.WaitGone(t, f.hookWork())
	f.waitRan(ran, "seed")
}

func TestForegroundDeletionDeploysAgainForTheHooks(t *testing.T) {
	f := newLiveFixture(t)
	f.deploy(appChart.With(files{"templates/hooks.yaml": job("wipe", "pre-delete", 0)}), "values: {wipe: ignored}")
	f.waitCompleted()
	harness.Check(t, f.Hub.Addons.AddonV1alpha1().ManagedClusterAddOns(f.Name).Delete(t.Context(), f.name,
		metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))

	// Without its mark, work-apply removes the objects at once, as stock's agent does.
	f.Hub.Patch(t, f.addon(), `metadata: {annotations: {%s: null}}`, api.HooksFirstAnnotation)

	// The test is the garbage collector.
	f.Hub.Delete(t, f.work())
	f.Hub.WaitGone(t, f.work())
	f.staysAbsent(f.app(), f.job("wipe"))
	f.Hub.Patch(t, f.addon(), `metadata: {finalizers: [%s/addon-pre-delete]}`, addonGroup)

	f.Managed.WaitExists(t, f.job("wipe"))
	f.live(f.app())
	f.finish("wipe")
	f.Hub.WaitGone(t, f.addon())
	f.Managed.WaitGone(t, f.app())
}
