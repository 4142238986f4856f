package merge

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// overlay returns live with wanted laid over it. It may edit live, and the
// result may share values with both.
func overlay(wanted, live any) any {
	switch wanted := wanted.(type) {
	case map[string]any:
		if live, ok := live.(map[string]any); ok {
			overlayMap(wanted, live)
			return live
		}
	case []any:
		if live, ok := live.([]any); ok {
			return overlayList(wanted, live)
		}
	}
	return wanted
}

func overlayMap(wanted, live map[string]any) {
	for field, value := range wanted {
		if value != nil {
			live[field] = overlay(value, live[field])
		}
	}
}

// overlayList takes membership and order from wanted. Elements that live also
// has keep the fields that wanted does not set.
func overlayList(wanted, live []any) []any {
	unmatched := slices.Clone(live)
	result := slices.Clone(wanted)
	for i, element := range wanted {
		if j := counterpart(element, unmatched); j >= 0 {
			result[i] = overlay(element, unmatched[j])
			unmatched = slices.Delete(unmatched, j, j+1)
		}
	}
	return result
}

// counterpart finds the live element that stands for wanted: one that already
// has all its values, or else one with its name. It returns -1 for none.
func counterpart(wanted any, live []any) int {
	if i := slices.IndexFunc(live, func(element any) bool { return contains(element, wanted) }); i >= 0 {
		return i
	}
	return indexByName(wanted, live)
}

func indexByName(wanted any, live []any) int {
	name := nameOf(wanted)
	if name == "" {
		return -1
	}
	return slices.IndexFunc(live, func(element any) bool { return nameOf(element) == name })
}

func nameOf(element any) string {
	fields, _ := element.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// contains reports whether live has every value that wanted sets.
func contains(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		live, ok := live.(map[string]any)
		for field, value := range wanted {
			ok = ok && contains(live[field], value)
		}
		return ok
	case []any:
		live, ok := live.([]any)
		return ok && slices.EqualFunc(live, wanted, contains)
	default:
		return reflect.DeepEqual(live, wanted)
	}
}

// carry copies the live value at a path into wanted, unless wanted has one.
func carry(wanted, live map[string]any, at path) {
	field, rest := at[0], at[1:]
	switch {
	case len(rest) == 0:
		if unset(wanted[field]) && live[field] != nil {
			wanted[field] = runtime.DeepCopyJSONValue(live[field])
		}
	case rest[0] == "*":
		wantedList, _ := wanted[field].([]any)
		liveList, _ := live[field].([]any)
		for _, element := range wantedList {
			if i := indexByName(element, liveList); i >= 0 {
				carry(element.(map[string]any), liveList[i].(map[string]any), rest[1:]) // Both have a name, so both are maps.
			}
		}
	default:
		liveChild, _ := live[field].(map[string]any)
		child, ok := wanted[field].(map[string]any)
		if !ok && wanted[field] != nil {
			return
		}
		if !ok {
			child = map[string]any{}
		}
		carry(child, liveChild, rest)
		if len(child) > 0 {
			wanted[field] = child
		}
	}
}

// unset counts "" as no value: charts write that where an injector will fill in.
func unset(value any) bool {
	return value == nil || value == ""
}
