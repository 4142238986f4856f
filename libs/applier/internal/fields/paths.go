package fields

import (
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Units yields the paths of a set that stand for a value: its leaves, and the
// elements of lists. An element comes before its fields.
func Units(set *fieldpath.Set) iter.Seq[fieldpath.Path] {
	leaves := set.Leaves()
	return func(yield func(fieldpath.Path) bool) {
		var units []fieldpath.Path
		set.Iterate(func(path fieldpath.Path) {
			if IsElement(path) || leaves.Has(path) {
				units = append(units, path.Copy())
			}
		})
		slices.Values(units)(yield)
	}
}

// IsElement reports whether a path ends at an element of a list.
func IsElement(path fieldpath.Path) bool { return path[len(path)-1].FieldName == nil }

// Under reports whether a path starts with these fields.
func Under(path fieldpath.Path, names ...string) bool {
	return len(path) >= len(names) && slices.EqualFunc(path[:len(names)], names, func(step fieldpath.PathElement, name string) bool {
		return step.FieldName != nil && *step.FieldName == name
	})
}

// Get returns the value at a path, or nil.
func Get(object any, path fieldpath.Path) any {
	for _, step := range path {
		if step.FieldName != nil {
			members, _ := object.(map[string]any)
			object = members[*step.FieldName]
		} else if list, _ := object.([]any); indexOf(list, step) >= 0 {
			object = list[indexOf(list, step)]
		} else {
			return nil
		}
	}
	return object
}

// Put sets a copy of a value at a path, and for nil removes what is there. It
// makes the maps on the way, but does nothing if an element on the way is missing.
func Put(object map[string]any, path fieldpath.Path, content any) {
	put(object, path, runtime.DeepCopyJSONValue(content))
}

func put(parent any, path fieldpath.Path, content any) any {
	if len(path) == 0 {
		return content
	}
	step, rest := path[0], path[1:]
	if step.FieldName != nil {
		members, _ := parent.(map[string]any)
		child := put(members[*step.FieldName], rest, content)
		switch {
		case child == nil:
			delete(members, *step.FieldName)
		case members == nil:
			return map[string]any{*step.FieldName: child}
		default:
			members[*step.FieldName] = child
		}
		return parent
	}
	list, _ := parent.([]any)
	switch i := indexOf(list, step); {
	case i < 0 && len(rest) == 0 && content != nil:
		return append(list, content)
	case i >= 0 && len(rest) == 0 && content == nil:
		return slices.Delete(list, i, i+1)
	case i >= 0:
		list[i] = put(list[i], rest, content)
	}
	return parent
}

func indexOf(list []any, step fieldpath.PathElement) int {
	return slices.IndexFunc(list, func(element any) bool { return selects(step, element) })
}

func selects(step fieldpath.PathElement, element any) bool {
	if step.Key != nil {
		return HasKeys(element, *step.Key)
	}
	return step.Value != nil && value.Equals(*step.Value, value.NewValueInterface(element))
}

// HasKeys reports whether a list's element has these keys. A manifest may leave
// out a key that has its default, as it mostly does a port's protocol.
func HasKeys(element any, keys value.FieldList) bool {
	members, ok := element.(map[string]any)
	return ok && !slices.ContainsFunc(keys, func(key value.Field) bool {
		if own := members[key.Name]; own != nil {
			return !value.Equals(key.Value, value.NewValueInterface(own))
		}
		return !key.Value.IsString() || key.Value.AsString() != "TCP" && key.Value.AsString() != ""
	})
}
