package render

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// StripDescriptions drops the descriptions from the schemas of a CRD. It leaves
// any other object alone.
func StripDescriptions(object *unstructured.Unstructured) {
	if !IsCRD(object) {
		return
	}
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "versions")
	versions, _ := field.([]any)
	for _, version := range versions {
		version, _ := version.(map[string]any)
		schema, _, _ := unstructured.NestedFieldNoCopy(version, "schema", "openAPIV3Schema")
		stripSchema(schema)
	}
}

// stripSchema follows only the keywords that hold schemas. A property or a
// default may be called "description" too.
func stripSchema(node any) {
	switch node := node.(type) {
	case []any:
		for _, schema := range node {
			stripSchema(schema)
		}
	case map[string]any:
		delete(node, "description")
		for _, keyword := range []string{"items", "additionalProperties", "allOf", "anyOf", "oneOf", "not"} {
			stripSchema(node[keyword])
		}
		properties, _ := node["properties"].(map[string]any)
		for _, schema := range properties {
			stripSchema(schema)
		}
	}
}
