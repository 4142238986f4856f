package addondeploy_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestAddOnIsInstalledUpgradedAndRemoved(t *testing.T) {
	f := newLiveFixture(t)
	agent, settings := ref.Deployment(f.Name, "agent"), ref.ConfigMap(f.Name, "settings")
	f.deploy(f.deployment("agent:1", ""), f.configMap("settings", "a"))
	f.wait("Available", "True", "ProbeAvailable", f.Name+" add-on is available.")
	f.wait("Progressing", "False", "Completed")
	f.Managed.WaitExists(t, settings)

	f.Managed.Patch(t, agent, `metadata: {annotations: {simulator.pennant.dev/state: broken}}`)
	f.wait("Available", "False", "ProbeUnavailable", "desiredNumberReplicas is 1 but readyReplica is 0 for deployments "+f.Name+"/agent")
	f.Managed.Patch(t, agent, `metadata: {annotations: {simulator.pennant.dev/state: null}}`)
	f.wait("Available", "True", "ProbeAvailable")

	f.setTemplate(f.deployment("agent:2", ""))
	f.Managed.WaitGone(t, settings)
	harness.WaitFor(t, f.Managed, agent, func(d *appsv1.Deployment) error {
		return equal("agent:2", d.Spec.Template.Spec.Containers[0].Image)
	})

	f.Hub.Delete(t, f.addon())
	f.Managed.WaitGone(t, agent)
	f.Hub.WaitGone(t, f.work(0))
}

func TestStandaloneDoesThePartOfStocksManager(t *testing.T) {
	f := newFixture(t)
	f.deploy(f.deployment("agent:1", ""))
	f.wait("Progressing", "False", "WaitingForManifestApplied")
	f.answer(f.work(0), ready)
	f.wait("Progressing", "False", "Completed", "completed with no errors.")
	f.wait("Configured", "True", "ConfigurationsConfigured")
	f.wait("RegistrationApplied", "True", "SetPermissionApplied")
	f.wait("ManifestApplied", "True", "AddonManifestApplied", "manifests of addon are applied successfully")

	addon, work := f.getAddOn(), harness.Get[workv1.ManifestWork](t, f.Hub, f.work(0))
	reference := addon.Status.ConfigReferences[0]
	cma := harness.WaitFor(t, f.Hub, f.definition(), func(cma *addonv1alpha1.ClusterManagementAddOn) error {
		return equal([]addonv1alpha1.DefaultConfigReference{
			{ConfigGroupResource: reference.ConfigGroupResource, DesiredConfig: reference.DesiredConfig},
		}, cma.Status.DefaultConfigReferences)
	})
	harness.Check(t, equal(reference.DesiredConfig, reference.LastAppliedConfig))
	harness.Check(t, equal(fmt.Sprintf(`{"addontemplates.%s//%s":%q}`, addonGroup, f.Name, reference.DesiredConfig.SpecHash),
		work.Annotations["open-cluster-management.io/config-spec-hash"]))
	harness.Check(t, equal(map[string]string{"open-cluster-management.io/addon-name": f.Name, "pennant.dev/bucket": addon.Labels["pennant.dev/bucket"]}, work.Labels))
	harness.Check(t, equal(f.Name, addon.Status.Namespace))
	harness.Check(t, equal("Customized", addon.Status.HealthCheck.Mode))
	if !metav1.IsControlledBy(addon, cma) || !metav1.IsControlledBy(work, addon) {
		t.Errorf("the add-on is owned by %v and its work by %v", addon.OwnerReferences, work.OwnerReferences)
	}
}

func TestInstallTakesThreeRequestsAndUpgradeTwo(t *testing.T) {
	f := newFixture(t)
	requests := func(want int) {
		t.Helper()
		harness.Consistently(t, window, func() error {
			if got := f.deployer.Proxy.Requests(proxy.Work, proxy.Namespace(f.Name)); len(got) != want {
				return fmt.Errorf("want %d requests, got %v", want, got)
			}
			return nil
		})
	}
	f.setTemplate(f.configMap("settings", "1"), f.deployment("agent:1", ""))
	f.define()
	harness.WaitFor(t, f.Hub, f.definition(), func(cma *addonv1alpha1.ClusterManagementAddOn) error {
		if refs := cma.Status.DefaultConfigReferences; len(refs) == 0 || refs[0].DesiredConfig.SpecHash == "" {
			return fmt.Errorf("the template is not hashed yet: %v", refs)
		}
		return nil
	})
	f.install("")
	f.wait("Configured", "True", "")
	requests(3)

	first := f.getAddOn().ResourceVersion
	f.setTemplate(f.configMap("settings", "2"), f.deployment("agent:2", ""))
	harness.WaitFor(t, f.Hub, f.addon(), func(addon *addonv1alpha1.ManagedClusterAddOn) error {
		return equal(true, addon.ResourceVersion != first)
	})
	f.waitValue("2")
	requests(5)
}

func TestOnlyAChangedInputRendersAgain(t *testing.T) {
	f := newFixture(t)
	f.deploy(f.deployment("example.com/agent:1", ""))
	f.answer(f.work(0), ready)
	f.wait("Available", "True", "")
	renders := func() float64 { return f.deployer.Metric(t, "pennant_addon_renders_total", "addon="+f.Name) }
	before := renders()

	f.keepsWorks(func() {
		f.Hub.Patch(t, ref.Cluster(f.Name), `metadata: {labels: {region: north, feature.open-cluster-management.io/addon-x: available}}`)
		f.regainCluster(f.Name)
		f.Hub.Patch(t, f.work(0), `metadata: {annotations: {tracing.k8s.io/traceparent: other, note: mine}}`)
		f.answer(f.work(0), notReady)
		f.wait("Available", "False", "")
	})
	harness.Check(t, equal(before, renders()))

	f.annotate(ref.Cluster(f.Name), "open-cluster-management.io/image-registries", `{"registries":[{"source":"example.com","mirror":"mirror.test"}]}`)
	work := harness.WaitFor(t, f.Hub, f.work(0), func(w *workv1.ManifestWork) error {
		return harness.Contains(string(w.Spec.Workload.Manifests[0].Raw), "mirror.test/agent:1")
	})
	harness.Check(t, equal("mine", work.Annotations["note"]))
	harness.Check(t, equal(before+1, renders()))
}

func TestAWorkThatIsTamperedWithIsRepaired(t *testing.T) {
	for name, tamper := range map[string]func(*fixture){
		"edited": func(f *fixture) {
			f.Hub.Patch(f.t, f.work(0), `spec: {deleteOption: {propagationPolicy: Orphan}, workload: {manifests: [%s]},
  manifestConfigs: [{resourceIdentifier: {resource: secrets, name: x}}]}`, f.configMap("settings", "forged"))
		},
		"deleted": func(f *fixture) { f.Hub.Delete(f.t, f.work(0)) },
		"unlabelled": func(f *fixture) {
			f.Hub.Patch(f.t, f.work(0), `metadata: {labels: {open-cluster-management.io/addon-name: null}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.deploy(f.configMap("settings", "a"))
			want := f.waitValue("a")
			tamper(f)
			harness.WaitFor(t, f.Hub, f.work(0), func(got *workv1.ManifestWork) error {
				return equal([]any{want.Labels, want.Spec}, []any{got.Labels, got.Spec})
			})
		})
	}
}

const foreignWork = `
apiVersion: work.open-cluster-management.io/v1
kind: ManifestWork
metadata: {namespace: %s, name: %s, labels: {%s}}
spec: {workload: {manifests: [%s]}}`

func TestWorksOfOthersAreLeftAlone(t *testing.T) {
	f := newFixture(t)
	f.Hub.Apply(t, foreignWork, f.Name, "labelled", "open-cluster-management.io/addon-name: "+f.Name, f.configMap("theirs", "a"))
	f.Hub.Apply(t, foreignWork, f.Name, f.work(0).Name, "", f.configMap("theirs", "a"))
	f.deploy(f.configMap("ours", "a"))
	f.wait("ManifestApplied", "False", "ManifestWorkApplyFailed", f.work(0).Name, "is not this add-on's")
	f.waitObjects(f.work(0), "theirs")

	f.Hub.Delete(t, f.work(0))
	f.waitObjects(f.work(0), "ours")
	f.Hub.Delete(t, f.addon())
	f.Hub.WaitGone(t, f.work(0))
	f.waitObjects(ref.Work(f.Name, "labelled"), "theirs")
}

func TestAnEmptyRenderPrunesAndAFailedOneDoesNot(t *testing.T) {
	f := newFixture(t)
	f.deploy(f.configMap("settings", "a"), f.deployment("agent:1", ""))
	f.answer(f.work(0), ready)
	f.wait("Available", "True", "")

	f.keepsWorks(func() {
		f.setTemplate(f.configMap("settings", "{{MISSING|int}}"))
		f.wait("ManifestApplied", "False", "ManifestWorkApplyFailed", "failed to get manifest from agent interface", "MISSING")
		f.wait("Progressing", "False", "Failed", "MISSING")
		f.Hub.Delete(t, f.template())
		f.wait("Configured", "False", "ConfigurationNotFound", "addontemplates "+f.Name)
		f.answer(f.work(0), notReady)
		f.wait("Available", "False", "ProbeUnavailable")
	})

	f.setTemplate()
	f.Hub.WaitGone(t, f.work(0))
	f.wait("ManifestApplied", "True", "AddonManifestApplied", "no manifest need to apply")
}

func TestARefusedManifestIsNamed(t *testing.T) {
	f := newLiveFixture(t)
	f.deploy(f.configMap("settings", "a"), `{apiVersion: example.com/v1, kind: Gadget, metadata: {name: one}}`)
	f.wait("ManifestApplied", "False", "AddonManifestAppliedFailed", "failed to apply the manifests of addon", "Gadget one")
	f.setTemplate(f.configMap("settings", "a"))
	f.wait("ManifestApplied", "True", "AddonManifestApplied")
}

func TestAWriteThatTheHubRefusesIsReportedAndRetried(t *testing.T) {
	f := newFixture(t)
	heal := f.deployer.Proxy.Inject(proxy.Fail(403), proxy.Writes, proxy.Resource("manifestworks"), proxy.Namespace(f.Name))
	f.deploy(f.configMap("settings", "a"))
	f.wait("ManifestApplied", "False", "ManifestWorkApplyFailed", "failed to apply manifestWork: ", "injected fault")
	f.wait("Available", "Unknown", "WorkNotFound")
	heal()
	f.wait("Progressing", "False", "WaitingForManifestApplied")
	f.waitValue("a")
}

func TestPauseFreezesWorksAndNotHealth(t *testing.T) {
	for name, target := range map[string]func(*fixture) ref.Object{"add-on": (*fixture).addon, "fleet": (*fixture).definition} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.deploy(f.configMap("settings", "1"), f.deployment("agent:1", ""))
			f.waitValue("1")
			f.annotate(target(f), "pennant.dev/paused", "true")
			f.wait("Progressing", "False", "Paused")
			f.wait("pennant.dev/Paused", "True", "Paused")
			f.keepsWorks(func() {
				f.setTemplate(f.configMap("settings", "2"))
				f.answer(f.work(0), notReady)
				f.wait("Available", "False", "ProbeUnavailable")
			})
			f.annotate(target(f), "pennant.dev/paused", "")
			f.waitValue("2")
		})
	}
}
