package objectwatch

import (
	"maps"
	"slices"
)

// Path names a field by the map keys that lead to it. The empty path is the
// whole object.
type Path []string

// Fields selects the parts of an object to keep. With none, only the object's
// existence and identity are kept. If all lie under metadata, the rest of the
// object is not even fetched.
type Fields []Path

// Select returns the selected parts of object, sharing memory with it. The maps
// on the way to a missing field are kept, and so is a list or scalar that
// stands in its way: a lookup fails in the result just as it does in object.
func (f Fields) Select(object map[string]any) map[string]any {
	below := map[string]Fields{}
	for _, path := range f {
		if len(path) == 0 {
			return maps.Clone(object)
		}
		below[path[0]] = append(below[path[0]], path[1:])
	}
	kept := make(map[string]any, len(below))
	for key, fields := range below {
		value, present := object[key]
		if inner, ok := value.(map[string]any); ok {
			value = fields.Select(inner)
		}
		if present {
			kept[key] = value
		}
	}
	return kept
}

func (f Fields) metadataOnly() bool {
	return !slices.ContainsFunc(f, func(path Path) bool { return len(path) == 0 || path[0] != "metadata" })
}

func (f Fields) equal(other Fields) bool {
	return slices.EqualFunc(f, other, slices.Equal)
}
