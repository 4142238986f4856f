package cli_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/plugin"
	"pennant.dev/pennant/libs/fixtures"
)

type change struct{ Kind, Name, Action, Pods string }

type difference struct {
	Clusters []struct{ Changes []change }
	Adoption *struct {
		Possible         bool
		Obstacles, Steps []string
	}
}

func TestRenderGivesWhatTheDeployerSends(t *testing.T) {
	t.Parallel()
	m, addon := join(t, sharedHub(t)), harness.Name(t)
	target := m.Name + "/" + addon
	// The config leaves agentInstallNamespace to the hub's default, which moves every object.
	settings := fixtures.MakeDeploymentConfig(m.Name, "settings").Variable("TAG", "v7").Merge("spec: {agentInstallNamespace: null}")
	source := text(template(addon, "agents", deployment("agent", "agent:{{TAG}}", ""), configMap("greeting", "héllo")), definition(addon, ""),
		settings, fixtures.MakeAddOn(m.Name, addon).Config(fixtures.DeploymentConfigs, m.Name, "settings"))
	beforehand := m.Run("render", target, "-f", save(t, source), "-o", "json").Want(0, "agent:v7")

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
		piped := m.User
		piped.Stdin = content
		if got := piped.Run("render", target, "-f", "-", "-o", "json"); got.Stdout != beforehand.Stdout || got.Stderr != "" {
			t.Errorf("%s gave:\n%s%s", name, got.Stdout, got.Stderr)
		}
	}

	m.Hub.Apply(t, source)
	work := harness.WaitFor(t, m.Hub, deployWork(m.Name, addon), func(*workv1.ManifestWork) error { return nil })
	sent := make([]map[string]any, len(work.Spec.Workload.Manifests))
	for i, manifest := range work.Spec.Workload.Manifests {
		harness.Check(t, yaml.Unmarshal(manifest.Raw, &sent[i]))
	}
	byKind := cmpopts.SortSlices(func(a, b map[string]any) bool { return a["kind"].(string) < b["kind"].(string) })
	for _, r := range []plugin.Result{beforehand, m.Run("render", target, "-o", "json").Want(0)} {
		if diff := cmp.Diff(sent, plugin.Decode[struct{ Items []map[string]any }](r).Items, byKind); diff != "" {
			t.Errorf("%v (-sent +rendered):\n%s", r.Args, diff)
		}
	}
	m.Run("diff", addon, "-f", save(t, source)).Want(0, "Nothing would change on 1 cluster")
}

func TestRenderNamesWhatIsWrongWithAFile(t *testing.T) {
	t.Parallel()
	m, addon := join(t, harness.Hub(t)), harness.Name(t)
	good := text(template(addon, "agents", configMap("a", "a")), definition(addon, ""))
	for want, content := range map[string]string{
		`unknown field "spec.agentSpecs"`:                strings.Replace(good, "agentSpec", "agentSpecs", 1),
		"spec.addonName must be of type string":          strings.Replace(good, "addonName: "+addon, "addonName: 1", 1),
		"addon.yaml: line 17":                            strings.Replace(good, "---\n", "", 1),
		"must be in quotes":                              strings.Replace(good, "value: a", "value: {{CLUSTER_NAME}}", 1),
		"manifests[0].metadata.namespace: Invalid":       strings.Replace(good, "agents", `"{{CLUSTER_NAME}}"`, 1),
		"no such kind":                                   strings.Replace(good, "AddOnTemplate", "AddonTemplate", 1),
		"addontemplates " + addon + " is not found":      text(definition(addon, "")),
		"there is no ClusterManagementAddOn":             text(template(addon, "agents", configMap("a", "a"))),
		`metadata.name: Invalid value: "Hello"`:          strings.Replace(good, "  name: "+addon, "  name: Hello", 1),
		"line 4 is indented with a tab":                  strings.Replace(good, "  name:", "\tname:", 1),
		"holds no objects":                               "# Nothing yet.\n",
		"write it as addon.open-cluster-management.io/v": strings.ReplaceAll(good, "v1alpha1", "v1beta1"),
	} {
		m.Run("render", m.Name+"/"+addon, "-f", save(t, content)).Want(2, want)
	}
}

func TestDiffSaysWhatWouldRestart(t *testing.T) {
	t.Parallel()
	hub, addon := sharedHub(t), harness.Name(t)
	a, b := join(t, hub), join(t, hub)
	kept := configMap("kept", "a").Annotation("addon.open-cluster-management.io/deletion-orphan", "")
	hub.Put(t, template(addon, "agents", deployment("upgraded", "v1", ""), deployment("scaled", "v1", ""), deployment("dropped", "v1", ""), kept, secret("login", "old-hunter2")),
		definition(addon, "test in ("+a.Name+","+b.Name+")"))
	hub.WaitExists(t, deployWork(a.Name, addon))
	hub.WaitExists(t, deployWork(b.Name, addon))
	a.Run("diff", addon).Want(0, "Nothing would change on 2 clusters")

	scaled := deployment("scaled", "v1", "").Replicas(3)
	next := save(t, text(template(addon, "agents", deployment("upgraded", "v2", ""), scaled, secret("login", "new-hunter2"), configMap("added", "a"), hook("clean", ""))))
	values := []string{"hunter2", "constant-user"}
	got := plugin.Decode[difference](a.Run("diff", a.Name+"/"+addon, "-f", next, "-o", "json").Want(1).Lacks(values...))
	if diff := cmp.Diff([]change{
		{"ConfigMap", "added", "Create", ""}, {"ConfigMap", "kept", "Orphan", ""},
		{"Deployment", "dropped", "Delete", "Stop"}, {"Deployment", "scaled", "Update", ""}, {"Deployment", "upgraded", "Update", "Restart"},
		{"Secret", "login", "Update", ""}, {"ManifestWork", "addon-" + addon + "-deploy-0", "Update", ""},
	}, got.Clusters[0].Changes); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	a.Run("diff", addon, "-f", next).Want(1, "and likewise", "+        image: v2", "+  password: '*** (after)'", "/upgraded would restart").Lacks(values...)
	a.Run("render", a.Name+"/"+addon, "-f", next).Want(0, "password: '***'", "kind: Job").Lacks(values...)

	a.Run("diff", addon, "-f", save(t, text(definition(addon, "test="+a.Name)))).Want(1, "would change on 1 of 2", "the add-on is removed", "/upgraded would stop on "+b.Name)
	a.Run("diff", addon, "-f", save(t, text(template("misnamed", "agents", scaled)))).Want(2, `does not use AddOnTemplate "misnamed"`)
	a.Run("diff", addon, "-f", save(t, text(template(addon, "agents", configMap("a", "{{CLUSTER_NAME|int}}"))))).Want(2, "cannot be rendered")
}
