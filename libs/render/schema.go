package render

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
)

// maxViolations is how many are reported.
const maxViolations = 10

// validate checks values against the schemas of a chart and its subcharts. Unlike
// Helm's check, it follows no reference to a URL or a file, and quotes no value.
func validate(chart *chartv2.Chart, values map[string]any) error {
	if len(chart.Schema) > 0 {
		schema, err := compile(chart.Schema)
		if err != nil {
			return fmt.Errorf("the values.schema.json of %s cannot be used: %w", chart.Name(), err)
		}
		if failure, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); ok {
			found := slices.Compact(slices.Sorted(slices.Values(violations(failure))))
			return fmt.Errorf("the values do not fit the schema of %s: %s", chart.Name(), strings.Join(found[:min(len(found), maxViolations)], "; "))
		}
	}
	for _, sub := range chart.Dependencies() {
		if values, ok := values[sub.Name()].(map[string]any); ok {
			if err := validate(sub, values); err != nil {
				return err
			}
		}
	}
	return nil
}

func compile(schema []byte) (*jsonschema.Schema, error) {
	const name = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return nil, err
	}
	outside := acceptAll{}
	outside.collect(document)
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(outside)
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	return compiler.Compile(name)
}

// acceptAll stands in for every schema outside the chart. It has a part that
// accepts anything at each JSON pointer that a reference uses.
type acceptAll map[string]any

func (a acceptAll) Load(string) (any, error) { return map[string]any(a), nil }

func (a acceptAll) collect(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			a.collect(item)
		}
	case map[string]any:
		reference, _ := node["$ref"].(string)
		if address, pointer, ok := strings.Cut(reference, "#/"); ok && address != "" {
			part := map[string]any(a)
			for key := range strings.SplitSeq(pointer, "/") {
				if part[key] == nil {
					part[key] = map[string]any{}
				}
				part = part[key].(map[string]any)
			}
		}
		for _, child := range node {
			a.collect(child)
		}
	}
}

func violations(failure *jsonschema.ValidationError) (found []string) {
	for _, cause := range failure.Causes {
		found = append(found, violations(cause)...)
	}
	if len(found) > 0 {
		return found
	}
	var what string
	switch k := failure.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		what = "has the unknown keys " + strings.Join(slices.Sorted(slices.Values(k.Properties)), ", ")
	case *kind.Required:
		what = "lacks " + strings.Join(k.Missing, ", ")
	case *kind.Type:
		what = fmt.Sprintf("is of type %s, not %s", k.Got, strings.Join(k.Want, " or "))
	case *kind.Enum:
		what = fmt.Sprintf("must be one of %v", k.Want)
	case *kind.Pattern:
		what = "must match " + k.Want
	case *kind.Minimum:
		what = "must be at least " + k.Want.RatString()
	case *kind.Maximum:
		what = "must be at most " + k.Want.RatString()
	default:
		what = "breaks the rule " + cmp.Or(strings.Join(k.KeywordPath(), "/"), "that forbids it")
	}
	return []string{"." + strings.Join(failure.InstanceLocation, ".") + " " + what}
}
