package conform

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"pennant.dev/pennant/libs/fixtures"
)

func TestCheck(t *testing.T) {
	const (
		deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: %s}"
		container  = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a}, %s]}}"
		widget     = "{apiVersion: demo.example/v1, kind: Widget, metadata: {name: a}, spec: %s}"
	)
	crd := fixtures.FromYAML(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.demo.example},
  spec: {group: demo.example, names: {kind: Widget}, versions: [{name: v1, schema: {openAPIV3Schema:
    {type: object, properties: {spec: {type: object, properties: {size: {type: integer, minimum: 1}}}}}}}]}}`)
	checker := New([]*unstructured.Unstructured{crd.Unstructured()})
	for document, want := range map[string]string{
		crd.String(): "<nil>",
		fmt.Sprintf(deployment, "{replicas: 1, template: null}"):                                      "<nil>",
		fmt.Sprintf(deployment, "{replicas: three}"):                                                  "spec.replicas must be a whole number that fits int32, and is of type string",
		fmt.Sprintf(deployment, `{replicas: "1"}`):                                                    "spec.replicas must be a whole number",
		fmt.Sprintf(deployment, "{replicas: 1.5}"):                                                    "spec.replicas must be a whole number",
		fmt.Sprintf(deployment, "{replica: 1}"):                                                       `unknown field "spec.replica"`,
		fmt.Sprintf(deployment, "[1]"):                                                                "spec must be an object, and is of type array",
		fmt.Sprintf(container, "{env: [{name: A, value: 8080}]}"):                                     "spec.containers[1].env[0].value must be a string, and is of type number",
		fmt.Sprintf(container, "{resources: {limits: {memory: 1 gig}}}"):                              "spec.containers[1].resources.limits.memory is not valid",
		fmt.Sprintf(container, "{resources: {limits: {cpu: 0.5}}}"):                                   "<nil>",
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: hunter2!}}":                    "data.a is not valid",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: my settings}}":                            `metadata.name: Invalid value: "my settings"`,
		"{apiVersion: v1, kind: Service, metadata: {name: a.b}}":                                      "metadata.name",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {version: 1.10}}}":             "metadata.labels.version must be a string",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {a: b c}}}":                    "metadata.labels",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: 'system:a'}}": "<nil>",
		"{apiVersion: batch/v1, kind: Job, metadata: {generateName: a-}}":                             "<nil>",
		fmt.Sprintf(widget, "{size: 2}"):                                                              "<nil>",
		fmt.Sprintf(widget, "{size: large}"):                                                          "spec.size must be of type integer",
		fmt.Sprintf(widget, "{size: 0}"):                                                              "spec.size should be greater than or equal to 1",
		fmt.Sprintf(widget, "{colour: red}"):                                                          `unknown field "spec.colour"`,
		"{apiVersion: other.example/v1, kind: Thing, metadata: {name: a}, any: thing}":                "<nil>",
		"{apiVersion: other.example/v1, kind: Thing, metadata: {name: A b}}":                          "metadata.name",
	} {
		object := &unstructured.Unstructured{}
		if err := utilyaml.Unmarshal([]byte(document), &object.Object); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(checker.Check(object)); !strings.HasPrefix(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\n got %s\nwant %s", document, got, want)
		}
	}
}
