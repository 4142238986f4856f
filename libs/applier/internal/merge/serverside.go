package merge

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"pennant.dev/pennant/libs/applier/internal/fields"
)

// Stored returns a copy of a manifest in the form in which the server stores it.
func Stored(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	stored := manifest.DeepCopy()
	if kindOf(stored) == "Secret" {
		foldStringData(stored.Object)
	}
	return stored
}

// ForApply returns a copy of a manifest without what would make a server-side
// apply wipe a controller's field, or look like a change each time.
func ForApply(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	object := Stored(manifest)
	dropNullCreationTimestamps(object.Object)
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", HashAnnotation)
	for _, at := range rulesFor(manifest).filledIn {
		dropUnset(object.Object, at)
	}
	switch kindOf(object) {
	case "CustomResourceDefinition.apiextensions.k8s.io":
		dropUnset(object.Object, path{"spec", "conversion", "webhook", "clientConfig", "caBundle"})
	case "ClusterRole.rbac.authorization.k8s.io":
		if object.Object["aggregationRule"] != nil {
			delete(object.Object, "rules")
		}
	}
	return object
}

var replicas = fieldpath.MakePathOrDie("spec", "replicas")

// ForDropped edits what is to be applied, for those of our fields that the
// manifest has dropped and that the server would mishandle.
func ForDropped(object, live *unstructured.Unstructured, ours *fieldpath.Set) {
	for at := range fields.Units(ours) {
		if fields.Get(object.Object, at) != nil {
			continue
		}
		parent := at[:len(at)-1]
		switch current := fields.Get(live.Object, at); {
		// The count would fall to one before an autoscaler had its say.
		case at.Equals(replicas) && slices.ContainsFunc(rulesFor(object).filledIn, func(p path) bool { return fields.Under(at, p...) }) && current != int64(0):
			fields.Put(object.Object, at, current)
		// The server would bring the name back from its deprecated twin, which nobody owns.
		case fields.Under(at[len(parent):], "serviceAccountName") && isWorkload(object):
			if twin := append(parent.Copy(), fieldpath.FieldNameElement("serviceAccount")); fields.Get(object.Object, twin) == nil {
				fields.Put(object.Object, twin, "")
			}
		}
	}
}

func isWorkload(object *unstructured.Unstructured) bool {
	return slices.Contains([]string{"", "apps", "batch"}, object.GroupVersionKind().Group)
}

// StoredFields returns a Secret's fields with those of stringData, which is never
// stored, turned into the fields of data that they became.
func StoredFields(object *unstructured.Unstructured, set *fieldpath.Set) *fieldpath.Set {
	if kindOf(object) != "Secret" {
		return set
	}
	stored := fieldpath.NewSet()
	set.Iterate(func(at fieldpath.Path) {
		if at = at.Copy(); fields.Under(at, "stringData") {
			at[0] = fieldpath.FieldNameElement("data")
		}
		stored.Insert(at)
	})
	return stored
}

func dropUnset(value any, at path) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			if len(at) > 1 && at[0] == "*" {
				dropUnset(element, at[1:])
			}
		}
	case map[string]any:
		if len(at) > 1 {
			dropUnset(value[at[0]], at[1:])
		} else if len(at) == 1 && at[0] != "storageClassName" && unset(value[at[0]]) { // An empty class means "none".
			delete(value, at[0])
		}
	}
}

// dropNullCreationTimestamps removes what Go's encoder leaves in every embedded ObjectMeta.
func dropNullCreationTimestamps(value any) {
	switch value := value.(type) {
	case map[string]any:
		if value["creationTimestamp"] == nil {
			delete(value, "creationTimestamp")
		}
		for _, child := range value {
			dropNullCreationTimestamps(child)
		}
	case []any:
		for _, child := range value {
			dropNullCreationTimestamps(child)
		}
	}
}
