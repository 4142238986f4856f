package ignorefields

import (
	"maps"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// claim is a node of managedFields: what one or more managers own of a value.
// Its keys are "f:<field>", "k:<key fields>", "v:<value>" and "." for the value
// itself. Nil owns nothing, and an empty claim owns the value as a unit.
type claim map[string]claim

// claims returns what the manager has applied, and what all managers own.
func claims(entries []metav1.ManagedFieldsEntry, manager string) (ours, anyones claim) {
	for _, entry := range entries {
		var owned claim
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil {
			continue
		}
		anyones = union(anyones, owned)
		if entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" {
			ours = owned
		}
	}
	return ours, anyones
}

func union(a, b claim) claim {
	if a == nil {
		return b
	}
	both := maps.Clone(a)
	for key, c := range b {
		both[key] = union(both[key], c)
	}
	return both
}

func (c claim) isUnit() bool { return c != nil && len(c) == 0 }

// element returns the claim on a list's element, and the fields that identify it.
func (c claim) element(value any) (claim, map[string]any) {
	for key, owned := range c {
		kind, encoded, _ := strings.Cut(key, ":")
		var id any
		if kind != "k" && kind != "v" || json.Unmarshal([]byte(encoded), &id) != nil {
			continue
		}
		if keys, ok := id.(map[string]any); ok && kind == "k" && hasKeys(value, keys) {
			return owned, keys
		}
		if kind == "v" && reflect.DeepEqual(id, value) {
			return owned, nil
		}
	}
	return nil, nil
}

func hasKeys(element any, keys map[string]any) bool {
	for field, value := range keys {
		if !reflect.DeepEqual(child(element, field), value) {
			return false
		}
	}
	return true
}

// extract returns the part of a value that the claim covers.
func (c claim) extract(value any) any {
	if c == nil {
		return nil
	}
	if c.isUnit() {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		part := map[string]any{}
		for field, v := range value {
			if owned := c["f:"+field].extract(v); owned != nil {
				part[field] = owned
			}
		}
		return part
	case []any:
		part := []any{}
		for _, element := range value {
			owned, keys := c.element(element)
			if extracted := owned.extract(element); extracted != nil {
				if fields, ok := extracted.(map[string]any); ok {
					maps.Copy(fields, keys)
				}
				part = append(part, extracted)
			}
		}
		return part
	}
	return value
}
