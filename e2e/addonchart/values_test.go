package addonchart_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/e2e/harness"
)

const valuesAnnotation = addonGroup + "/values"

func TestValuesInRisingPrecedence(t *testing.T) {
	f := newFixture(t)
	f.put("ConfigMap", f.name+"-values", "values.yaml", "deep: {c: configmap, d: configmap, e: configmap, f: configmap}\ndropped: null")
	f.put("Secret", f.name, "custom", "deep: {d: secret, e: secret, f: secret}")
	f.deploy(showValues.With(files{"values.yaml": "{deep: {a: chart, b: chart, c: chart}, list: [1, 2], dropped: here}"}), fmt.Sprintf(`
values: {deep: {b: inline, c: inline}, list: [3], clusterName: mine},
valuesFrom: [{kind: ConfigMap, name: %s-values}, {kind: Secret, name: %[1]s, key: custom}, {kind: Secret, name: %[1]s, perCluster: true, optional: true}]`, f.name))
	f.waitData("values", func(data map[string]string) error {
		return equal(fmt.Sprintf(`{"addonInstallNamespace":%q,"clusterName":"mine",`+
			`"deep":{"a":"chart","b":"inline","c":"configmap","d":"secret","e":"secret","f":"secret"},`+
			`"hostingClusterCapabilities":{"KubeVersion":{"Major":"","Minor":"","Version":""}},`+
			`"installMode":"Default","list":[3],"managedKubeConfigSecret":"%[1]s-managed-kubeconfig"}`, f.name), data["json"])
	})

	// One cluster's values render that cluster alone.
	other := f.sibling()
	other.waitValues(`"e":"secret"`)
	renders := func() float64 {
		return f.deployer.Metric(t, "pennant_addon_renders_total", "addon="+f.name, "result=success")
	}
	other.keepsWork(func() {})
	before := renders()
	other.keepsWork(func() {
		f.put("Secret", f.name+"."+f.Name, "values.yaml", "deep: {e: cluster, f: cluster}")
		f.waitValues(`"d":"secret","e":"cluster","f":"cluster"`)
	})
	harness.Check(t, equal(before+1, renders()))

	f.put("Secret", f.name, "custom", "deep: {d: rotated}")
	f.waitValues(`"d":"rotated"`)
	other.waitValues(`"d":"rotated"`)

	f.keepsWork(func() {
		f.Hub.Patch(t, f.addon(), `metadata: {annotations: {%q: '{"deep": {"f": "annotation"}, "clusterName": "other"}'}}`, valuesAnnotation)
		f.wait(f.addon(), "pennant.dev/RenderWarning", "True", "", "allowValuesAnnotation")
	})
	f.set(`allowValuesAnnotation: true`)
	f.waitValues(`"e":"cluster","f":"annotation"`, `"clusterName":"mine"`)
	f.wait(f.addon(), "pennant.dev/RenderWarning", "True", "", "clusterName is built in")

	f.keepsWork(func() {
		f.Hub.Delete(t, secret(home, f.name))
		f.waitRefused("Secret pennant/" + f.name + " are not found")
	})
}

func TestValuesOfDeploymentConfig(t *testing.T) {
	f := newFixture(t)
	f.deploy(showValues.With(files{"values.yaml": "global: {imageOverrides: {agent: upstream.example/agent:1}}"}), "")
	f.Hub.Apply(t, `
apiVersion: %s
kind: AddOnDeploymentConfig
metadata: {namespace: %s, name: site}
spec:
  nodePlacement: {nodeSelector: {pool: infra}, tolerations: [{key: infra, operator: Exists}]}
  proxyConfig: {httpsProxy: "https://proxy.example", caBundle: Y2E=}
  registries: [{source: upstream.example, mirror: mirror.example}]
  resourceRequirements: [{containerID: "deployments:*:agent", resources: {limits: {memory: 1Gi}}}]`, addonAPI, f.Name)
	f.Hub.Patch(t, f.addon(), `spec: {configs: [{group: %s, resource: addondeploymentconfigs, namespace: %s, name: site}]}`, addonGroup, f.Name)
	f.waitValues(
		`"addonInstallNamespace":"`+f.name+`"`, // The config's defaulted namespace does not count.
		`"tolerations":[{"key":"infra","operator":"Exists"}]`, `"nodeSelector":{"pool":"infra"}`,
		`"proxyConfig":{"HTTPS_PROXY":"https://proxy.example","PROXY_CA_BUNDLE":"Y2E="}`,
		`"imageOverrides":{"agent":"mirror.example/agent:1"}`, `"containerIDRegex":"^(?:deployments):(?:.+):(?:agent)$"`,
		`"resourcesRaw":{"limits":{"memory":"1Gi"}}`)

	f.Hub.Patch(t, f.addon(), `spec: {installNamespace: elsewhere}`)
	f.waitValues(`"addonInstallNamespace":"elsewhere"`)
}

func TestStrictSchema(t *testing.T) {
	f := newFixture(t)
	f.deploy(showValues.With(files{
		"values.schema.json": `{"additionalProperties": false, "properties": {"replicas": {"type": "integer"}}}`,
	}), "values: {replicas: 2}")
	f.waitValues(`"replicas":2`, `"clusterName"`)
	f.keepsWork(func() {
		f.set(`values: {replicas: two, replcas: 2}`)
		f.waitRefused("unknown keys replcas", ".replicas is of type string, not integer")
	})
}

func TestStrictSchemaNeedNotKnowADeploymentConfigsValues(t *testing.T) {
	f, _ := newClusterFixture(t)
	f.deploy(files{
		"values.schema.json": `{"additionalProperties": false, "properties": {"global": {"additionalProperties": false, "properties": {"region": {}}}}}`,
		"templates/a.yaml":   `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {values: {{ toJson .Values | quote }}}}`,
	}, onCluster+"values: {global: {region: eu}}")
	f.waitRevision(1)
	f.Hub.Apply(t, `{apiVersion: %s/v1alpha1, kind: AddOnDeploymentConfig, metadata: {namespace: %s, name: site},
		spec: {nodePlacement: {nodeSelector: {pool: infra}, tolerations: [{key: infra, operator: Exists}]}}}`, addonGroup, f.Name)
	f.Hub.Patch(t, f.addon(), `spec: {configs: [{group: %s, resource: addondeploymentconfigs, namespace: %s, name: site}]}`, addonGroup, f.Name)
	f.waitRevision(2)
	harness.Check(t, harness.Contains(f.data("a")["values"], `"nodeSelector":{"pool":"infra"},"region":"eu"`, `"tolerations"`))
}

func TestSecretValuesStaySecret(t *testing.T) {
	const token = "hunter2-token"
	f := newFixture(t)
	f.put("Secret", f.name, "values.yaml", "token: "+token)
	f.deploy(files{
		"values.schema.json": `{"properties": {"short": {"enum": ["a"]}}}`,
		"values.yaml":        "table: {a: b}",
		"templates/a.yaml": `{{ if .Values.quote }}{{ fail (upper .Values.token) }}{{ end }}
{{- if .Values.demand }}{{ required "give a region" .Values.region }}{{ end }}
{{- if .Values.garble }}a: *{{ .Values.token }}{{ end }}`,
	}, "values: {quote: true}, valuesFrom: [{kind: Secret, name: "+f.name+"}]")
	shown := []string{f.waitRefused("app/templates/a.yaml:1", "withheld")}
	f.set(`values: {quote: false, demand: true}`)
	shown = append(shown, f.waitRefused("app/templates/a.yaml:2: give a region"))
	f.set(`values: {demand: false, garble: true}`)
	shown = append(shown, f.waitRefused("app/templates/a.yaml failed to render"))
	for values, cause := range map[string]string{
		"{short: " + token + ", table: " + token + "}": ".short must be one of [a]",
		"a: b\n" + token + ": c: d":                    "line 2",
		"\n":                                           "is empty",
		token:                                          "not a YAML map",
	} {
		f.put("Secret", f.name, "values.yaml", values)
		shown = append(shown, f.waitRefused(cause))
	}

	events, err := f.Hub.Kube.EventsV1().Events("").List(t.Context(), metav1.ListOptions{})
	harness.Check(t, err)
	shown = append(shown, fmt.Sprint(events, f.deployer.Logs(), harness.Get[unstructured.Unstructured](t, f.Hub, f.addon()), f.status()))
	if strings.Contains(strings.ToLower(fmt.Sprint(shown)), token) {
		t.Errorf("the token is in a status, an Event or the log:\n%s", shown)
	}
}
