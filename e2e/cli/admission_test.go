package cli_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func TestRenderRefusesJustTheFilesThatTheHubWould(t *testing.T) {
	t.Parallel()
	m, addon := join(t, harness.Hub(t)), harness.Name(t)
	const private = "hunter2"
	option := func(fields string) string {
		return "spec: {agentSpec: {manifestConfigs: [{resourceIdentifier: {resource: configmaps, name: a}, " + fields + "}]}}"
	}
	manifest := func(fields string) string { return "spec: {agentSpec: {workload: {manifests: [{" + fields + "}]}}}" }
	// Each patch to a good template, and the complaint about it, if any.
	for patch, want := range map[string]string{
		"spec: {registration: []}":   "",
		option("updateStrategy: {}"): "",
		manifest("apiVersion: example.com/v1, kind: Thing, metadata: {namespace: a, name: '{{CLUSTER_NAME}}'}, anything: 1"): "",

		"spec: {addonName: null}":                         "spec.addonName is required",
		"spec: {agentSpec: [" + private + "]}":            "spec.agentSpec must be of type object, and is of type array",
		"spec: {agentSpec: {workload: {manifest: []}}}":   `unknown field "spec.agentSpec.workload.manifest"`,
		"metadata: {labels: {a: 1}}":                      "metadata: ",
		option("updateStrategy: {type: " + private + "}"): "spec.agentSpec.manifestConfigs[0].updateStrategy.type must be one of [",
		option("updateStrategy: {type: ServerSideApply, serverSideApply: {fieldManager: " + private + "}}"):              "fieldManager should match",
		manifest("apiVersion: v1, metadata: {name: a}"):                                                                  "manifests[0].kind is required",
		manifest("apiVersion: v1, kind: Secret, metadata: {name: a, labels: {a: 1}, annotations: {a: " + private + "}}"): "manifests[0].metadata",
	} {
		template := fixtures.MakeTemplate(addon, fixtures.MakeConfigMap("agents", "a")).Merge(patch)
		resource, err := m.Hub.Resource(harness.Ref(template))
		harness.Check(t, err)
		_, err = resource.Create(t.Context(), template.Unstructured(), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
		if (err == nil) != (want == "") {
			t.Errorf("the hub answers %s with %v", patch, err)
		}

		r := m.Run("render", m.Name+"/"+addon, "-f", save(t, template.String()+fixtures.MakeDefinition(addon).Template(addon).String()))
		if want == "" {
			r.Want(0)
		} else {
			r.Want(2, want).Lacks(private)
		}
	}
}
