package addonchart_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// crd defines a kind in a group of the test's own, with one described property.
func (f *fixture) crd(kind, scope, description string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.%[1]s.example}
spec:
  group: %[1]s.example
  scope: %[4]s
  names: {kind: %[3]s, plural: %[2]ss}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {description: {type: string, description: %[5]q}}}}}
`, f.name, strings.ToLower(kind), kind, scope, description)
}

func (f *fixture) widgetCRD() ref.Object {
	return ref.To("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "widgets."+f.name+".example")
}

func TestInstallsAsHelmWould(t *testing.T) {
	f := newLiveFixture(t)
	group := f.name + ".example/v1"
	f.deploy(files{
		"Chart.yaml": `{apiVersion: v2, name: app, version: 1.0.0, kubeVersion: ">=1.30.0-0", dependencies: [
  {name: db, version: 1.0.0, alias: main}, {name: db, version: 1.0.0, alias: spare, condition: spare.enabled}]}`,
		"values.yaml":           "{global: {site: north}, main: {size: large}, spare: {enabled: false}}",
		"crds/widget.yaml":      f.crd("Widget", "Namespaced", ""),
		"templates/NOTES.txt":   "Thank you: for: installing",
		"templates/empty.yaml":  "# Nothing.\n---\n",
		"templates/widget.yaml": "{apiVersion: " + group + ", kind: Widget, metadata: {name: one}}\n---\n{apiVersion: " + group + ", kind: Gadget, metadata: {name: one}}",
		"templates/list.yaml":   "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: listed, namespace: " + f.Name + "}}]}",
		"templates/facts.yaml": configMap("facts", `
release: {{ .Release.Name }} in {{ .Release.Namespace }}, {{ .Release.IsInstall }} {{ .Release.Revision }}
version: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.KubeVersion.Minor }}
apis: {{ range list "policy/v1/PodDisruptionBudget" "policy/v1beta1" "declared.example/v1" "`+group+`/Widget" }}{{ $.Capabilities.APIVersions.Has . }} {{ end }}
outside: "{{ len (lookup "v1" "Namespace" "" "") }}[{{ getHostByName "localhost" }}]"`),

		"charts/db/Chart.yaml":        "{apiVersion: v2, name: db, version: 1.0.0}",
		"charts/db/crds/gadget.yaml":  f.crd("Gadget", "Cluster", ""),
		"charts/db/templates/db.yaml": configMap("{{ .Chart.Name }}", "set: {{ .Values.size }} {{ .Values.global.site }}"),
	}, "releaseName: custom, apiVersions: [declared.example/v1/Thing]")
	f.waitCompleted()
	f.wait(f.addon(), "Available", "True", "")

	data := func(name string) map[string]string {
		return harness.Get[corev1.ConfigMap](t, f.Managed, ref.ConfigMap(f.name, name)).Data
	}
	harness.Check(t, equal(map[string]string{
		"release": "custom in " + f.name + ", true 1", "version": kubeVersion + " 33", "apis": "true false true true", "outside": "0[]",
	}, data("facts")))
	harness.Check(t, equal("large north", data("main")["set"]))
	harness.Check(t, f.Managed.CheckGone(t.Context(), ref.ConfigMap(f.name, "spare")))
	for _, object := range []ref.Object{ref.To(group, "Widget", f.name, "one"), ref.To(group, "Gadget", "", "one"), ref.ConfigMap(f.Name, "listed")} {
		f.Managed.WaitExists(t, object)
	}

	f.reportVersion("v1.34.0")
	f.waitData("facts", func(data map[string]string) error {
		return harness.Contains(data["version"]+data["release"], "v1.34.0 34", "false 2")
	})
	f.keepsWork(func() {
		f.reportVersion("v1.29.0")
		f.waitRefused("needs Kubernetes >=1.30.0-0")
		f.reportVersion("v1.34.0\nkind: Secret")
		f.waitRefused("which is not one")
		f.reportVersion("")
		f.wait(f.addon(), "Progressing", "True", "", "has yet to report")
	})
}

func TestServerSideApplyAndManifestConfigs(t *testing.T) {
	f := newLiveFixture(t)
	f.deploy(files{"templates/a.yaml": configMap("applied", "ours: chart") + "---\n" + configMap("seeded", "ours: chart")},
		`manifestConfigs: [{resourceIdentifier: {resource: configmaps, namespace: "*", name: seeded}, updateStrategy: {type: CreateOnly}}]`)
	f.waitCompleted()
	applied, seeded := ref.ConfigMap(f.name, "applied"), ref.ConfigMap(f.name, "seeded")
	f.Managed.Patch(t, seeded, `data: {ours: edited}`)
	f.Managed.Patch(t, applied, `data: {ours: edited, theirs: added}`)
	harness.WaitFor(t, f.Managed, applied, func(c *corev1.ConfigMap) error {
		return equal(map[string]string{"ours": "chart", "theirs": "added"}, c.Data)
	})
	harness.Check(t, equal("edited", harness.Get[corev1.ConfigMap](t, f.Managed, seeded).Data["ours"]))
}

func TestNothingIsLost(t *testing.T) {
	f := newLiveFixture(t)
	kept := func(name string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", annotations: {helm.sh/resource-policy: keep}}}\n---\n"
	}
	claim := func(name string) string {
		return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name + ", annotations: {pennant.dev/readiness: ignore}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n---\n"
	}
	f.deploy(files{
		"crds/widget.yaml":   f.crd("Widget", "Namespaced", ""),
		"templates/all.yaml": kept("kept") + claim("data") + configMap("plain", "a: b") + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + f.name + "-more}}",
		"templates/old.yaml": "{{ if not .Values.slim }}" + kept("old") + claim("old") + configMap("old-plain", "a: b") + "{{ end }}",
	}, "")
	f.waitCompleted()
	f.set(`values: {slim: true}`)
	f.Managed.WaitGone(t, ref.ConfigMap(f.name, "old-plain"))
	f.remove()
	f.Hub.WaitGone(t, f.record())
	harness.Check(t, f.Managed.CheckGone(t.Context(), ref.ConfigMap(f.name, "plain")))
	for _, object := range []ref.Object{
		f.widgetCRD(), ref.ConfigMap(f.name, "kept"), ref.ConfigMap(f.name, "old"),
		ref.To("v1", "PersistentVolumeClaim", f.name, "data"), ref.To("v1", "PersistentVolumeClaim", f.name, "old"),
		ref.To("v1", "Namespace", "", f.name), ref.To("v1", "Namespace", "", f.name+"-more"),
	} {
		if live := f.live(object); live.GetDeletionTimestamp() != nil || len(live.GetOwnerReferences()) > 0 {
			t.Errorf("%s is being deleted, or has an owner that is gone", object)
		}
	}

	f.set(`deleteKinds: [CustomResourceDefinition]`)
	f.install()
	f.waitCompleted()
	f.remove()
	f.Managed.WaitGone(t, f.widgetCRD())
}

func TestLargeCRD(t *testing.T) {
	f := newLiveFixture(t)
	f.deploy(files{"crds/widget.yaml": f.crd("Widget", "Namespaced", strings.Repeat("Words. ", 80_000))}, "")
	f.waitCompleted()
	f.wait(f.addon(), "pennant.dev/RenderWarning", "True", "", "widgets."+f.name, "renderOn: Cluster")
	versions, _, _ := unstructured.NestedSlice(f.live(f.widgetCRD()).Object, "spec", "versions")
	properties, _, _ := unstructured.NestedMap(versions[0].(map[string]any), "schema", "openAPIV3Schema", "properties")
	harness.Check(t, equal(map[string]any{"description": map[string]any{"type": "string"}}, properties))
}

func TestRunawayChartStopsNothingElse(t *testing.T) {
	f := newFixture(t)
	f.deploy(files{"templates/a.yaml": configMap("a", "a: {{ tpl .Values.text . }}")}, `values: {text: "{{ tpl .Values.text . }}"}`)
	f.waitRefused("limit of 256 MiB", "calls itself")
	f.set(`values: {text: fine}`)
	f.waitData("a", func(data map[string]string) error { return equal("fine", data["a"]) })
}

func TestHostedChart(t *testing.T) {
	f := newFixture(t)
	host := join(t, f.Hub.Join(t, nil), f.deployer)
	host.reportVersion("v1.31.2")
	f.deploy(showValues.With(files{
		"templates/agent.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: agent, annotations: {" + addonGroup + "/hosted-manifest-location: hosting}}}",
	}), "")
	f.Hub.Patch(t, f.addon(), `metadata: {annotations: {%s/hosting-cluster-name: %s}}`, addonGroup, host.Name)
	f.waitValues(`"installMode":"Hosted"`, `"Version":"v1.31.2"`)
	harness.WaitFor(t, f.Hub, ref.Work(host.Name, "addon-"+f.name+"-deploy-hosting-"+f.Name+"-0"), func(work *unstructured.Unstructured) error {
		return harness.Contains(fmt.Sprint(work.Object["spec"]), "kind:Namespace", "kind:ServiceAccount")
	})
}
