package fields

import (
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Portion is what some managers own of one value. The zero Portion owns nothing, and
// one with an empty set owns the value as a unit.
type Portion struct{ Set *fieldpath.Set }

// IsUnit reports whether the value is owned as a whole.
func (p Portion) IsUnit() bool { return p.Set != nil && p.Set.Empty() }

// Field returns the portion in a field of a map.
func (p Portion) Field(name string) Portion { return p.at(fieldpath.FieldNameElement(name)) }

func (p Portion) at(step fieldpath.PathElement) Portion {
	if p.Set == nil {
		return Portion{}
	}
	if below := p.Set.WithPrefix(step); !below.Empty() || p.Set.Members.Has(step) {
		return Portion{below}
	}
	return Portion{}
}

// Element returns the portion in an element of a list, and the keys that identify it.
func (p Portion) Element(element any) (portion Portion, keys value.FieldList) {
	if p.Set == nil {
		return Portion{}, nil
	}
	match := func(step fieldpath.PathElement) {
		if selects(step, element) {
			if portion = p.at(step); step.Key != nil {
				keys = *step.Key
			}
		}
	}
	p.Set.Members.Iterate(match)
	p.Set.Children.Iterate(match)
	return portion, keys
}

// Extract returns the part of a value that the portion covers.
func (p Portion) Extract(whole any) any {
	if p.Set == nil {
		return nil
	}
	if p.IsUnit() {
		return whole
	}
	switch whole := whole.(type) {
	case map[string]any:
		part := map[string]any{}
		for name, member := range whole {
			if owned := p.Field(name).Extract(member); owned != nil {
				part[name] = owned
			}
		}
		return part
	case []any:
		part := []any{}
		for _, element := range whole {
			portion, keys := p.Element(element)
			if owned := portion.Extract(element); owned != nil {
				for _, key := range keys {
					owned.(map[string]any)[key.Name] = element.(map[string]any)[key.Name] // Only maps have keys.
				}
				part = append(part, owned)
			}
		}
		return part
	}
	return whole
}
