package render

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// A chart that looks up its own objects sees others once it is installed, and may then
// draw other values. So a rendering can be repeated only with the same answers.

func answerKey(q Query) string { return "lookup/" + q.String() }

// Answer returns what [Generated.Remember] was told of a query.
func (g Generated) Answer(q Query) (found map[string]any, known bool) {
	encoded, known := g[answerKey(q)]
	return found, known && utiljson.Unmarshal(encoded, &found) == nil
}

// Remember returns a copy of g that also holds what each query found, which may be nil.
func (g Generated) Remember(answers map[Query]map[string]any) Generated {
	if len(answers) == 0 {
		return g
	}
	all := Generated{}
	maps.Copy(all, g)
	for q, found := range answers {
		all[answerKey(q)], _ = json.Marshal(found) // It was parsed from JSON.
	}
	return all
}

// Find returns the one of the objects that a query names, or nil.
func (q Query) Find(objects []*unstructured.Unstructured) *unstructured.Unstructured {
	for _, object := range slices.Backward(objects) {
		if q.Names(object) {
			return object
		}
	}
	return nil
}

// QueryFor returns the query that names an object.
func QueryFor(object *unstructured.Unstructured) Query {
	return Query{object.GetAPIVersion(), object.GetKind(), object.GetNamespace(), object.GetName()}
}

// Stub returns an object that has only the identity which a query names.
func (q Query) Stub() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": q.APIVersion, "kind": q.Kind, "metadata": map[string]any{"namespace": q.Namespace, "name": q.Name},
	}}
}
