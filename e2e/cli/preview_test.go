package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/e2e/harness"
)

type change struct{ Kind, Name, Action, Pods string }

type difference struct {
	Clusters []struct{ Changes []change }
	Adoption *struct {
		Possible         bool
		Obstacles, Steps []string
	}
}

const settings = `apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnDeploymentConfig
metadata: {namespace: %[1]s, name: settings}
spec:
  customizedVariables: [{name: TAG, value: v7}]
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata: {namespace: %[1]s, name: %[2]s}
spec:
  configs: [{group: addon.open-cluster-management.io, resource: addondeploymentconfigs, namespace: %[1]s, name: settings}]
`

func TestRenderGivesWhatTheDeployerSends(t *testing.T) {
	t.Parallel()
	m, addon := join(t, sharedHub(t)), harness.Name(t)
	target := m.Name + "/" + addon
	// The config leaves agentInstallNamespace to the hub's default, which moves every object.
	source := template(addon, "agents", deployment("agent", "agent:{{TAG}}", ""), configMap("greeting", "héllo")) + definition(addon, "") + fmt.Sprintf(settings, m.Name, addon)
	beforehand := m.run("render", target, "-f", save(t, source), "-o", "json").want(0, "agent:v7")

	var documents []string
	for document := range strings.SplitSeq(source, "---\n") {
		converted, err := yaml.YAMLToJSON([]byte(document))
		harness.Check(t, err)
		documents = append(documents, string(converted))
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(source)
	harness.Check(t, err)
	for name, content := range map[string]string{
		"CRLF and a BOM": "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n"),
		"comments":       "# Ours.\n---\n" + strings.ReplaceAll(source, "---\n", "--- # next\n# empty\n---\n"),
		"JSON stream":    strings.Join(documents, "\n"),
		"JSON list":      "\ufeff{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\n\t" + strings.Join(documents, ",\n\t") + "]}",
		"UTF-16":         utf16,
	} {
		piped := m.user
		piped.stdin = content
		if got := piped.run("render", target, "-f", "-", "-o", "json"); got.stdout != beforehand.stdout || got.stderr != "" {
			t.Errorf("%s gave:\n%s%s", name, got.stdout, got.stderr)
		}
	}

	m.Hub.Apply(t, source)
	work := harness.WaitFor(t, m.Hub, deployWork(m.Name, addon), func(*workv1.ManifestWork) error { return nil })
	sent := make([]map[string]any, len(work.Spec.Workload.Manifests))
	for i, manifest := range work.Spec.Workload.Manifests {
		harness.Check(t, yaml.Unmarshal(manifest.Raw, &sent[i]))
	}
	byKind := cmpopts.SortSlices(func(a, b map[string]any) bool { return a["kind"].(string) < b["kind"].(string) })
	for _, r := range []result{beforehand, m.run("render", target, "-o", "json").want(0)} {
		if diff := cmp.Diff(sent, decode[struct{ Items []map[string]any }](r).Items, byKind); diff != "" {
			t.Errorf("%v (-sent +rendered):\n%s", r.args, diff)
		}
	}
	m.run("diff", addon, "-f", save(t, source)).want(0, "Nothing would change on 1 cluster")
}

func TestRenderNamesWhatIsWrongWithAFile(t *testing.T) {
	t.Parallel()
	m, addon := join(t, harness.Hub(t)), harness.Name(t)
	good := template(addon, "agents", configMap("a", "a")) + definition(addon, "")
	for want, content := range map[string]string{
		`unknown field "spec.agentSpecs"`:                strings.Replace(good, "agentSpec", "agentSpecs", 1),
		"spec.addonName must be of type string":          strings.Replace(good, "addonName: "+addon, "addonName: 1", 1),
		"addon.yaml: line 11":                            strings.Replace(good, "---\n", "", 1),
		"must be in quotes":                              strings.Replace(good, `"a"`, "{{CLUSTER_NAME}}", 1),
		"manifests[0].metadata.namespace: Invalid":       strings.Replace(good, "agents", `"{{CLUSTER_NAME}}"`, 1),
		"no such kind":                                   strings.Replace(good, "AddOnTemplate", "AddonTemplate", 1),
		"addontemplates " + addon + " is not found":      definition(addon, ""),
		"there is no ClusterManagementAddOn":             template(addon, "agents", configMap("a", "a")),
		`metadata.name: Invalid value: "Hello"`:          strings.Replace(good, "  name: "+addon, "  name: Hello", 1),
		"line 4 is indented with a tab":                  strings.Replace(good, "  name:", "\tname:", 1),
		"holds no objects":                               "# Nothing yet.\n",
		"write it as addon.open-cluster-management.io/v": strings.ReplaceAll(good, "v1alpha1", "v1beta1"),
	} {
		m.run("render", m.Name+"/"+addon, "-f", save(t, content)).want(2, want)
	}
}

func TestDiffSaysWhatWouldRestart(t *testing.T) {
	t.Parallel()
	hub, addon := sharedHub(t), harness.Name(t)
	a, b := join(t, hub), join(t, hub)
	kept := strings.Replace(configMap("kept", "a"), "metadata: {", `metadata: {annotations: {addon.open-cluster-management.io/deletion-orphan: ""}, `, 1)
	hub.Apply(t, template(addon, "agents", deployment("upgraded", "v1", ""), deployment("scaled", "v1", ""), deployment("dropped", "v1", ""), kept, secret("login", "old-hunter2"))+
		definition(addon, "test in ("+a.Name+","+b.Name+")"))
	hub.WaitExists(t, deployWork(a.Name, addon))
	hub.WaitExists(t, deployWork(b.Name, addon))
	a.run("diff", addon).want(0, "Nothing would change on 2 clusters")

	scaled := strings.Replace(deployment("scaled", "v1", ""), "replicas: 1", "replicas: 3", 1)
	next := save(t, template(addon, "agents", deployment("upgraded", "v2", ""), scaled, secret("login", "new-hunter2"), configMap("added", "a"), hook("clean", "")))
	values := []string{"hunter2", "constant-user"}
	got := decode[difference](a.run("diff", a.Name+"/"+addon, "-f", next, "-o", "json").want(1).lacks(values...))
	if diff := cmp.Diff([]change{
		{"ConfigMap", "added", "Create", ""}, {"ConfigMap", "kept", "Orphan", ""},
		{"Deployment", "dropped", "Delete", "Stop"}, {"Deployment", "scaled", "Update", ""}, {"Deployment", "upgraded", "Update", "Restart"},
		{"Secret", "login", "Update", ""}, {"ManifestWork", "addon-" + addon + "-deploy-0", "Update", ""},
	}, got.Clusters[0].Changes); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	a.run("diff", addon, "-f", next).want(1, "and likewise", "+        image: v2", "+  password: '*** (after)'", "/upgraded would restart").lacks(values...)
	a.run("render", a.Name+"/"+addon, "-f", next).want(0, "password: '***'", "kind: Job").lacks(values...)

	a.run("diff", addon, "-f", save(t, definition(addon, "test="+a.Name))).want(1, "would change on 1 of 2", "the add-on is removed", "/upgraded would stop on "+b.Name)
	a.run("diff", addon, "-f", save(t, template("misnamed", "agents", scaled))).want(2, `does not use AddOnTemplate "misnamed"`)
	a.run("diff", addon, "-f", save(t, template(addon, "agents", configMap("a", "{{CLUSTER_NAME|int}}")))).want(2, "cannot be rendered")
}
