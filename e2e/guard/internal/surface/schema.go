package surface

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// schema is what JSON Schema and a CRD's OpenAPI say about the input that is accepted.
type schema struct {
	Ref                  string `json:"$ref"`
	Definitions          map[string]*schema
	Type                 typeList
	Properties           map[string]*schema
	AdditionalProperties *schema
	Items                *schema
	Required             []string
	Enum                 []any
	Default              any
	Pattern              string
	KeepsUnknown         bool `json:"x-kubernetes-preserve-unknown-fields"`

	Minimum, MinLength, MinItems *float64
	Maximum, MaxLength, MaxItems *float64

	// never is set for the schema "false".
	never bool
}

// UnmarshalJSON reads the schemas "true" and "false" too.
func (s *schema) UnmarshalJSON(data []byte) error {
	type plain schema
	if s.never = string(data) == "false"; data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, (*plain)(s))
}

type typeList []string

// UnmarshalJSON reads a single type too.
func (l *typeList) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	return json.Unmarshal(data, (*[]string)(l))
}

func (l typeList) allows(name string) bool {
	return len(l) == 0 || slices.Contains(l, name) || name == "integer" && slices.Contains(l, "number")
}

func narrowedSchemas(release, current map[string]*schema) (broken []string) {
	for name, before := range release {
		n := narrowing{before: before, after: current[name]}
		n.compare(name+": ", before, current[name])
		broken = append(broken, n.found...)
	}
	return broken
}

// narrowing finds the input that one schema accepts, and a later one refuses,
// drops or reads otherwise.
type narrowing struct {
	// before and after are the roots, which hold the definitions.
	before, after *schema
	found         []string
}

func (n *narrowing) compare(path string, before, after *schema) {
	report := func(format string, args ...any) {
		n.found = append(n.found, strings.TrimRight(path, ".: ")+" "+fmt.Sprintf(format, args...))
	}
	if before == nil || before.never {
		return
	}
	if after == nil || after.never {
		report("is gone")
		return
	}
	before, after = n.before.resolve(before), n.after.resolve(after)

	if len(before.Type) == 0 && len(after.Type) > 0 || slices.ContainsFunc(before.Type, func(name string) bool { return !after.Type.allows(name) }) {
		report("is now of type %v", after.Type)
	}
	if len(after.Enum) > 0 && (len(before.Enum) == 0 || slices.ContainsFunc(before.Enum, func(value any) bool { return !slices.Contains(after.Enum, value) })) {
		report("must now be one of %v", after.Enum)
	}
	if after.Pattern != "" && after.Pattern != before.Pattern {
		report("must now match %s", after.Pattern)
	}
	if before.Default != nil && !reflect.DeepEqual(before.Default, after.Default) {
		report("no longer defaults to %v", before.Default)
	}
	if before.KeepsUnknown && !after.KeepsUnknown || before.AdditionalProperties == nil && after.AdditionalProperties != nil && after.AdditionalProperties.never {
		report("no longer takes unknown fields")
	}
	if tighter(before.Minimum, after.Minimum, -1) || tighter(before.MinLength, after.MinLength, -1) || tighter(before.MinItems, after.MinItems, -1) ||
		tighter(before.Maximum, after.Maximum, 1) || tighter(before.MaxLength, after.MaxLength, 1) || tighter(before.MaxItems, after.MaxItems, 1) {
		report("has tighter bounds")
	}
	for _, name := range after.Required {
		if field := after.Properties[name]; !slices.Contains(before.Required, name) && (field == nil || field.Default == nil) {
			report("now requires %s", name)
		}
	}

	for name, field := range before.Properties {
		n.compare(path+name+".", field, after.Properties[name])
	}
	n.compare(strings.TrimSuffix(path, ".")+"[].", before.Items, after.Items)
	n.compare(path+"*.", before.AdditionalProperties, after.AdditionalProperties)
}

// resolve follows a reference to one of the root's definitions.
func (s *schema) resolve(part *schema) *schema {
	if target := s.Definitions[strings.TrimPrefix(part.Ref, "#/definitions/")]; target != nil {
		return target
	}
	return part
}

// tighter compares upper bounds, or with the sign -1 lower ones.
func tighter(before, after *float64, sign float64) bool {
	return after != nil && (before == nil || sign**after < sign**before)
}
