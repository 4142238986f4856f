package addondeploy_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/fixtures"
)

func TestAClustersConfigKeepsTheFleetsVariablesOnlyIfAsked(t *testing.T) {
	f := newFixture(t)
	f.setConfig("fleet", `customizedVariables: [{name: A, value: a}, {name: B, value: b}]`)
	f.setConfig("own", `customizedVariables: [{name: B, value: "\"own\""}]`)
	f.deploy(f.configMap("settings", "{{A}}/{{B}}"))
	f.useFleetConfig()
	f.waitValue("a/b")

	f.useOwnConfig("own")
	f.waitValue(`/"own"`)
	f.wait("pennant.dev/RenderWarning", "True", "", "undefined variables were left empty: A")

	f.annotate(f.definition(), "pennant.dev/merge-variables", "true")
	f.waitValue(`a/"own"`)
	f.waitNoCondition("pennant.dev/RenderWarning")

	f.setConfig("fleet", `customizedVariables: [{name: A, value: changed}]`)
	f.waitValue(`changed/"own"`)
}

func (f *fixture) waitNoCondition(kind string) {
	f.t.Helper()
	harness.WaitFor(f.t, f.Hub, f.addon(), func(a *addonv1alpha1.ManagedClusterAddOn) error {
		return equal("", conditions.Get(a.Status.Conditions, kind).Reason)
	})
}

func TestConfigHashIsStocks(t *testing.T) {
	f := newFixture(t)
	f.Hub.Apply(t, `{apiVersion: %s, kind: AddOnDeploymentConfig, metadata: {namespace: %s, name: vector},
  spec: {customizedVariables: [{name: test, value: test}], proxyConfig: {}}}`, addonAPI, f.Name)
	f.deploy(f.configMap("settings", "{{test}}"))
	f.useOwnConfig("vector")
	work := f.waitValue("test")
	const hash = "ea4e6089e8b2f584c1cd8b86e16a15df3186b30744f433ede7436091c93a4cc7"
	harness.Check(t, harness.Contains(work.Annotations["open-cluster-management.io/config-spec-hash"], hash))
	harness.Check(t, equal("open-cluster-management-agent-addon", objectsOf(t, work)[0].GetNamespace()))
	harness.WaitFor(t, f.Hub, f.addon(), func(a *addonv1alpha1.ManagedClusterAddOn) error {
		if len(a.Status.ConfigReferences) == 0 {
			return equal(hash, "")
		}
		return equal(hash, a.Status.ConfigReferences[0].DesiredConfig.SpecHash)
	})
}

// forgeReferences rewrites an add-on's status with its cluster's own credentials.
func (f *fixture) forgeReferences(references string) {
	f.t.Helper()
	cluster, err := devfleet.NewClient(f.Identity)
	harness.Check(f.t, err)
	_, err = cluster.Addons.AddonV1alpha1().ManagedClusterAddOns(f.Name).Patch(f.t.Context(), f.Name, types.MergePatchType,
		fmt.Appendf(nil, `{"status": {"configReferences": [%s]}}`, references), metav1.PatchOptions{}, "status")
	harness.Check(f.t, err)
}

func reference(resource, namespace, name, hash string) string {
	referent := fmt.Sprintf(`"namespace": %q, "name": %q`, namespace, name)
	return fmt.Sprintf(`{"group": %q, "resource": %q, %s, "desiredConfig": {%[3]s, "specHash": %q}}`, addonGroup, resource, referent, hash)
}

func TestAClusterCannotChooseAnothersConfigThroughStatus(t *testing.T) {
	f := newFixture(t)
	f.setConfig("own", `customizedVariables: [{name: TOKEN, value: mine}]`)
	f.deploy(f.configMap("settings", "{{TOKEN}}"))
	f.useOwnConfig("own")
	f.waitValue("mine")

	other := f.Hub.Join(t, nil).Name
	f.Hub.Put(t, fixtures.MakeDeploymentConfig(other, "own").Variable("TOKEN", "theirs"),
		fixtures.MakeAddOn(other, f.Name).Config(fixtures.DeploymentConfigs, other, "own"))
	f.Hub.WaitCondition(t, ref.Addon(other, f.Name), "Configured", "True", "")
	theirs := harness.Get[addonv1alpha1.ManagedClusterAddOn](t, f.Hub, ref.Addon(other, f.Name)).Status.ConfigReferences

	f.keepsWorks(func() {
		f.forgeReferences(reference("addondeploymentconfigs", other, "own", theirs[0].DesiredConfig.SpecHash) + "," +
			reference("addontemplates", "", f.Name, theirs[1].DesiredConfig.SpecHash))
		harness.WaitFor(t, f.Hub, f.addon(), func(a *addonv1alpha1.ManagedClusterAddOn) error {
			return equal(f.Name, a.Status.ConfigReferences[0].DesiredConfig.Namespace)
		})
	})
	f.waitValue("mine")
}

func TestAnUnsupportedConfigIsReported(t *testing.T) {
	f := newFixture(t)
	f.deploy(f.configMap("settings", "a"))
	f.Hub.Patch(t, f.addon(), `spec: {configs: [{group: example.com, resource: knobs, name: one}]}`)
	f.wait("Progressing", "False", "ConfigurationUnsupported", "Configuration with gvr example.com/knobs is not supported for this addon")
}

func TestATemplatesOptionsReachItsWorks(t *testing.T) {
	f := newFixture(t)
	f.setTemplateWith(fmt.Sprintf(`
  deleteOption: {propagationPolicy: Orphan},
  executor: {subject: {type: ServiceAccount, serviceAccount: {namespace: a, name: b}}},
  manifestConfigs: [{resourceIdentifier: {resource: configmaps, namespace: %s, name: "of-{{CLUSTER_NAME}}"},
    updateStrategy: {type: ServerSideApply, serverSideApply: {ignoreFields: [{jsonPaths: [.data]}]}}}]`, f.Name),
		f.configMap("of-{{CLUSTER_NAME}}", "a"))
	f.define()
	f.install("")
	work := f.waitValue("a")
	harness.Check(t, equal(&workv1.DeleteOption{PropagationPolicy: "Orphan"}, work.Spec.DeleteOption))
	harness.Check(t, equal("b", work.Spec.Executor.Subject.ServiceAccount.Name))
	harness.Check(t, equal("of-"+f.Name, work.Spec.ManifestConfigs[0].ResourceIdentifier.Name))
	f.keepsWorks(func() { f.answer(f.work(0), nil) })

	f.setTemplate(f.configMap("settings", "b"))
	work = f.waitValue("b")
	work.Spec.Workload = workv1.ManifestsTemplate{}
	harness.Check(t, equal(workv1.ManifestWorkSpec{}, work.Spec))
}

func TestAnOrphanedObjectOfAnOddKindOutlivesItsAddOn(t *testing.T) {
	f := newLiveFixture(t)
	group := f.Name + ".example.com"
	f.Managed.Apply(t, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: mice.%s}
spec: {group: %[1]s, scope: Cluster, names: {kind: Mouse, plural: mice},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}`, group)
	f.deploy(f.configMap("settings", "a"), fmt.Sprintf(
		`{apiVersion: %s/v1, kind: Mouse, metadata: {name: kept, annotations: {%s/deletion-orphan: ""}}}`, group, addonGroup))
	harness.WaitFor(t, f.Hub, f.work(0), func(w *workv1.ManifestWork) error {
		return equal([]workv1.OrphaningRule{{Group: group, Resource: "mice", Name: "kept"}}, w.Spec.DeleteOption.SelectivelyOrphan.OrphaningRules)
	})
	f.wait("Progressing", "False", "Completed")

	f.Hub.Delete(t, f.addon())
	f.Hub.WaitGone(t, f.work(0))
	f.Managed.WaitGone(t, ref.ConfigMap(f.Name, "settings"))
	f.Managed.WaitExists(t, ref.To(group+"/v1", "Mouse", "", "kept"))
}

func TestAnAddOnThatNeedsHubCredentialsSaysSo(t *testing.T) {
	f := newFixture(t)
	f.deploy(f.deployment("agent:1", ""))
	f.Hub.Patch(t, f.template(), `spec: {registration: [{type: KubeClient}]}`)
	f.wait("RegistrationApplied", "False", "RegistrationUnsupported", "hub credentials")
	f.answer(f.work(0), notReady)
	f.wait("Progressing", "False", "Failed", "hub credentials")
}

func TestAnAddOnWithNoTemplateOrClusterSaysSo(t *testing.T) {
	f := newFixture(t)
	f.Hub.Put(t, fixtures.MakeDefinition(f.Name).Supports(fixtures.Templates))
	f.install("")
	f.wait("ManifestApplied", "False", "ManifestWorkApplyFailed", "no AddOnTemplate is named")
	f.Hub.Delete(t, ref.Cluster(f.Name))
	f.wait("ManifestApplied", "False", "ManifestWorkApplyFailed", "is not a managed cluster of the hub")
}

func TestManifestsThatTheServerRewritesSettle(t *testing.T) {
	f := newFixture(t)
	f.setConfig("fleet", `customizedVariables: [{name: V, value: "<&>"}]`)
	odd := `{apiVersion: example.com/v1, kind: Odd, metadata: {name: odd, labels: {}, creationTimestamp: null},
  spec: {nothing: null, list: [null, {a: null}], empty: {}, float: 1.0, big: 9007199254740993, text: "{{V}} é\u2028"}}`
	f.deploy(f.configMap("settings", "a"), odd)
	f.useFleetConfig()
	f.setTemplate(f.configMap("settings", "b{{V}}"), odd)
	work := f.waitValue("b<&>")
	if raw := string(work.Spec.Workload.Manifests[1].Raw); !strings.Contains(raw, "9007199254740993") || !strings.Contains(raw, `"empty":{}`) {
		t.Errorf("the manifest was damaged: %s", raw)
	}
	f.keepsWorks(func() {
		f.answer(f.work(0), nil)
		f.wait("Progressing", "False", "Completed")
	})
}
