package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// Manifests for a template, which fills in their NAMESPACE.
func deployment(name, image, state string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: NAMESPACE, annotations: {simulator.pennant.dev/state: %[3]q}},
        spec: {replicas: 1, selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: agent, image: %[2]q}]}}}}`,
		name, image, state)
}

func configMap(name, value string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: NAMESPACE}, data: {value: %q}}`, name, value)
}

func secret(name, password string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: NAMESPACE}, stringData: {user: constant-user, password: %q}}`, name, password)
}

func hook(name, state string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: NAMESPACE,
        annotations: {addon.open-cluster-management.io/addon-pre-delete: "", simulator.pennant.dev/state: %q}},
        spec: {template: {spec: {restartPolicy: Never, containers: [{name: clean, image: clean}]}}}}`, name, state)
}

func template(name, namespace string, manifests ...string) string {
	return fmt.Sprintf(`apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata:
  name: %[1]s
spec:
  addonName: %[1]s
  agentSpec:
    workload:
      manifests:
      - %[2]s
---
`, name, strings.ReplaceAll(strings.Join(manifests, "\n      - "), "NAMESPACE", namespace))
}

// definition installs its add-on by a selector, unless that is "".
func definition(name, selector string) string {
	annotations := "{}"
	if selector != "" {
		annotations = fmt.Sprintf("{pennant.dev/cluster-selector: %q}", selector)
	}
	return fmt.Sprintf(`apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata: {name: %[1]s, annotations: %[2]s}
spec:
  supportedConfigs:
  - {group: addon.open-cluster-management.io, resource: addontemplates, defaultConfig: {name: %[1]s}}
  - {group: addon.open-cluster-management.io, resource: addondeploymentconfigs}
---
`, name, annotations)
}

func installation(cluster, name string) string {
	return fmt.Sprintf("{apiVersion: addon.open-cluster-management.io/v1alpha1, kind: ManagedClusterAddOn, metadata: {namespace: %s, name: %s}, spec: {}}\n", cluster, name)
}

func plainWork(cluster, name string) string {
	return fmt.Sprintf(`{apiVersion: work.open-cluster-management.io/v1, kind: ManifestWork, metadata: {namespace: %[1]s, name: %[2]s},
  spec: {workload: {manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %[1]s, name: %[2]s}}]}}}`, cluster, name)
}

// install gives the member a new add-on by a selector, and returns its name.
func (m *member) install(t *testing.T, manifests ...string) string {
	t.Helper()
	name := harness.Name(t)
	m.Hub.Apply(t, template(name, m.Name, manifests...)+definition(name, "test="+m.Name))
	return name
}

// installed is install, and waits until the add-on is available.
func (m *member) installed(t *testing.T, manifests ...string) string {
	t.Helper()
	name := m.install(t, manifests...)
	m.Hub.WaitCondition(t, ref.Addon(m.Name, name), "Progressing", "False", "Completed")
	m.Hub.WaitCondition(t, ref.Addon(m.Name, name), "Available", "True", "")
	return name
}

func deployWork(cluster, addon string) ref.Object {
	return ref.Work(cluster, "addon-"+addon+"-deploy-0")
}
