package template

// Manifests are edited in their unstructured form: a typed round trip would
// drop the fields that are newer than our client library.

// child returns the object under key, or nil.
func child(parent map[string]any, key string) map[string]any {
	object, _ := parent[key].(map[string]any)
	return object
}

// items returns the objects in the list under key. They are not copies.
func items(parent map[string]any, key string) []map[string]any {
	list, _ := parent[key].([]any)
	var objects []map[string]any
	for _, item := range list {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// appendItem adds an object to the list under key.
func appendItem(parent map[string]any, key string, item map[string]any) {
	list, _ := parent[key].([]any)
	parent[key] = append(list, item)
}
