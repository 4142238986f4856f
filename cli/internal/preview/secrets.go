package preview

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// What stands for a Secret's value, as in "kubectl diff".
const (
	hidden       = "***"
	hiddenBefore = "*** (before)"
	hiddenAfter  = "*** (after)"
)

// hideSecrets replaces the values of a Secret in two versions of an object, so
// that a diff still shows which have changed. Either may be nil. It looks inside
// other objects too, as a Secret may be wrapped in a List or a policy.
func hideSecrets(before, after *unstructured.Unstructured) {
	var old, next any
	if before != nil {
		old = before.Object
	}
	if after != nil {
		next = after.Object
	}
	hideWithin(old, next)
}

func hideWithin(old, next any) {
	oldItems, _ := old.([]any)
	nextItems, _ := next.([]any)
	for i := range max(len(oldItems), len(nextItems)) {
		hideWithin(item(oldItems, i), item(nextItems, i))
	}

	oldFields, _ := old.(map[string]any)
	nextFields, _ := next.(map[string]any)
	if isSecret(oldFields) || isSecret(nextFields) {
		for _, field := range []string{"data", "stringData"} {
			hideValues(oldFields, nextFields, field)
		}
		// A Secret that was exported from a cluster holds a copy of itself.
		hide(annotations(oldFields), annotations(nextFields), corev1.LastAppliedConfigAnnotation)
	}
	// Beside a Secret too: the other version may be a List that wraps one.
	for _, name := range keys(oldFields, nextFields) {
		hideWithin(oldFields[name], nextFields[name])
	}
}

func isSecret(fields map[string]any) bool { return fields["kind"] == "Secret" }

func hideValues(oldSecret, nextSecret map[string]any, field string) {
	old, oldIsMap := oldSecret[field].(map[string]any)
	next, nextIsMap := nextSecret[field].(map[string]any)
	if !oldIsMap && oldSecret[field] != nil || !nextIsMap && nextSecret[field] != nil {
		hide(oldSecret, nextSecret, field) // A mistake, but no less secret.
		return
	}
	for _, key := range keys(old, next) {
		hide(old, next, key)
	}
}

func hide(old, next map[string]any, key string) {
	before, had := old[key]
	after, has := next[key]
	if had && has && !reflect.DeepEqual(before, after) {
		old[key], next[key] = hiddenBefore, hiddenAfter
		return
	}
	if had {
		old[key] = hidden
	}
	if has {
		next[key] = hidden
	}
}

func annotations(object map[string]any) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(object, "metadata", "annotations")
	found, _ := value.(map[string]any)
	return found
}

func item(items []any, i int) any {
	if i < len(items) {
		return items[i]
	}
	return nil
}

func keys(a, b map[string]any) (names []string) {
	for name := range a {
		names = append(names, name)
	}
	for name := range b {
		if _, both := a[name]; !both {
			names = append(names, name)
		}
	}
	return names
}
