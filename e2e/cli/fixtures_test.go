package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// These manifests get their namespace from [template].
func deployment(name, image, state string) *fixtures.Workload[appsv1.Deployment] {
	return fixtures.MakeDeployment("", name).Image(image).Replicas(1).Annotation(simulator.StateAnnotation, state)
}

func configMap(name, value string) *fixtures.ConfigMap {
	return fixtures.MakeConfigMap("", name).Data("value", value)
}

func secret(name, password string) fixtures.Manifest {
	return fixtures.MakeSecret("", name).StringData("user", "constant-user").StringData("password", password)
}

func hook(name, state string) fixtures.Manifest {
	return fixtures.MakeJob("", name).PreDelete().Annotation(simulator.StateAnnotation, state)
}

func template(name, namespace string, manifests ...fixtures.Manifest) *fixtures.Template {
	placed := make([]fixtures.Manifest, len(manifests))
	for i, manifest := range manifests {
		placed[i] = fixtures.FromYAML(text(manifest)).Namespace(namespace)
	}
	return fixtures.MakeTemplate(name, placed...)
}

// definition installs its add-on by a selector, unless that is "".
func definition(name, selector string) *fixtures.Definition {
	d := fixtures.MakeDefinition(name).Template(name).Supports(fixtures.DeploymentConfigs)
	if selector != "" {
		d.Selector(selector)
	}
	return d
}

func plainWork(cluster, name string) fixtures.Manifest {
	return fixtures.MakeWork(cluster, name, fixtures.MakeConfigMap(cluster, name))
}

// text writes objects as a user would keep them in a file.
func text(manifests ...fixtures.Manifest) string {
	documents := make([]string, len(manifests))
	for i, manifest := range manifests {
		document, _ := yaml.Marshal(manifest.Unstructured().Object) // It was built from JSON.
		documents[i] = string(document)
	}
	return strings.Join(documents, "---\n")
}

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "addon.yaml")
	harness.Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// install gives the member a new add-on by a selector, and returns its name.
func (m *member) install(t *testing.T, manifests ...fixtures.Manifest) string {
	t.Helper()
	name := harness.Name(t)
	m.Hub.Put(t, template(name, m.Name, manifests...), definition(name, "test="+m.Name))
	return name
}

// installed is install, and waits until the add-on is available.
func (m *member) installed(t *testing.T, manifests ...fixtures.Manifest) string {
	t.Helper()
	name := m.install(t, manifests...)
	m.Hub.WaitCondition(t, ref.Addon(m.Name, name), "Progressing", "False", "Completed")
	m.Hub.WaitCondition(t, ref.Addon(m.Name, name), "Available", "True", "")
	return name
}

func deployWork(cluster, addon string) ref.Object {
	return ref.Work(cluster, "addon-"+addon+"-deploy-0")
}
