package addonchart_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// newCollectedFixture has a garbage collector on both servers, and an installed
// chart whose pre-delete hook "wipe" runs until the test finishes it.
func newCollectedFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	c := harness.CollectedHub(t).Join(t, harness.CollectedManaged(t))
	f := join(t, c, c.Hub.Shared(t, "addon-deploy")).withAgents()
	f.put("Secret", f.name, "values.yaml", "wipe: ignored")
	f.deploy(appChart.With(files{"templates/hooks.yaml": job("wipe", "pre-delete", 0)}), "valuesFrom: [{kind: Secret, name: "+f.name+"}]")
	f.waitCompleted()
	return f
}

// hookRunsFirst requires that the very objects of now outlast the hook.
func (f *fixture) hookRunsFirst(remove func()) {
	f.t.Helper()
	ran, before := f.watchJobs(), f.live(f.app()).GetUID()
	remove()
	f.Managed.WaitExists(f.t, f.job("wipe"))
	harness.Consistently(f.t, window, func() error { return equal(before, f.live(f.app()).GetUID()) })
	f.finish("wipe")
	for _, gone := range []ref.Object{f.addon(), f.work(), f.hookWork()} {
		f.Hub.WaitGone(f.t, gone)
	}
	f.Managed.WaitGone(f.t, f.app())
	f.waitRan(ran, "wipe")
}

func TestAFileIsDeletedFromItsValuesToItsDefinition(t *testing.T) {
	f := newCollectedFixture(t)
	f.hookRunsFirst(func() {
		f.Hub.Delete(t, secret(home, f.name))
		f.Hub.Delete(t, ref.ConfigMap(home, f.name))
		f.Hub.Delete(t, f.chart())
		f.wait(f.addon(), "Configured", "False", "ConfigurationNotFound")
		f.Hub.Delete(t, ref.To(addonAPI, "ClusterManagementAddOn", "", f.name))
	})
}

func TestOnlyTheValuesAreDeletedFirst(t *testing.T) {
	f := newCollectedFixture(t)
	f.hookRunsFirst(func() {
		f.Hub.Delete(t, secret(home, f.name))
		f.waitRefused("are not found")
		f.Hub.Delete(t, f.addon())
	})
}

func TestAChangeOfValuesLetsAMigrationFinish(t *testing.T) {
	f := newLiveFixture(t)
	ran := f.watchJobs()
	f.deploy(appChart.With(files{"templates/hooks.yaml": job("migrate", "pre-upgrade", 0)}), "values: {edition: one}")
	f.waitCompleted()
	f.set(`values: {edition: two, migrate: ignored}`)
	f.Managed.WaitExists(t, f.job("migrate"))
	first := f.live(f.job("migrate")).GetUID()

	f.set(`values: {edition: three, migrate: null}`)
	f.wait(f.addon(), hooksCondition, metav1.ConditionFalse, "HooksRunning", "/migrate of an earlier revision still runs", f.hookWork().Name)
	harness.Consistently(t, window, func() error { return equal(first, f.live(f.job("migrate")).GetUID()) })
	f.waitEdition("one")
	f.finish("migrate")
	f.waitEdition("three")
	f.waitRan(ran, "migrate migrate")
}

func TestTwoChartsInOneAddOnAreRefused(t *testing.T) {
	f := newFixture(t)
	f.deploy(appChart, "")
	f.waitData("app", func(map[string]string) error { return nil })
	f.Hub.Apply(t, `{apiVersion: pennant.dev/v1alpha1, kind: AddOnChart, metadata: {name: %s-b}, spec: {source: {configMap: {name: %[1]s}}}}`, f.name)
	f.keepsWork(func() {
		f.Hub.Patch(t, f.addon(), `spec: {configs: [{group: pennant.dev, resource: addoncharts, name: %s-b}, {group: pennant.dev, resource: addoncharts, name: %[1]s}]}`, f.name)
		f.wait(f.addon(), "Configured", "False", "ConfigurationAmbiguous", "addoncharts "+f.name+"-b", "remove the other")
	})
}

func TestAForegroundDeletionRunsTheHookFirst(t *testing.T) {
	f := newCollectedFixture(t)
	f.hookRunsFirst(func() {
		harness.Check(t, f.Hub.Addons.AddonV1alpha1().ManagedClusterAddOns(f.Name).Delete(t.Context(), f.name,
			metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
	})
}

func TestTheClustersNamespaceGoesAndNothingIsUninstalled(t *testing.T) {
	f := newCollectedFixture(t)
	before, namespace := f.live(f.app()).GetUID(), ref.To("v1", "Namespace", "", f.Name)
	f.Hub.Delete(t, namespace)
	f.Hub.WaitGone(t, namespace)
	f.staysAbsent(f.job("wipe"))
	harness.Check(t, equal(before, f.live(f.app()).GetUID()))
}
