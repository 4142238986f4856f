// Package feedback turns a work's feedback rules and an object into the values
// that the hub is told. Error texts are part of OCM's wire behaviour: a stock
// agent must find in a status what it would have written itself.
package feedback

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/objectwatch"
)

// MaxRawLength is the longest JsonRaw value that the ManifestWork CRD admits.
const MaxRawLength = 1024

// Reader evaluates feedback rules.
type Reader struct {
	// Raw reports floats, maps, lists and several matches as JSON, of at most
	// RawLength bytes.
	Raw       bool
	RawLength int
	// StatefulSets gives that kind a well-known status.
	StatefulSets bool
	// AnyOrder keeps a reported value that differs only in the order in which a
	// map was walked. Stock OCM walks them at random.
	AnyOrder bool
}

// Fields returns the parts of an object that the rules can read.
func (r Reader) Fields(kind schema.GroupVersionKind, rules []workv1.FeedbackRule) objectwatch.Fields {
	var fields objectwatch.Fields
	for _, rule := range rules {
		paths, _ := r.paths(kind, rule)
		for _, path := range paths {
			if q, err := parse(path.Name, path.Path); err == nil {
				fields = append(fields, q.reads)
			}
		}
	}
	return fields
}

// Read returns the values in rule order, and an error for each that could not
// be had. reported holds the values that the hub has now.
func (r Reader) Read(
	kind schema.GroupVersionKind, rules []workv1.FeedbackRule, object map[string]any, reported []workv1.FeedbackValue,
) (values []workv1.FeedbackValue, errs []error) {
	for _, rule := range rules {
		paths, err := r.paths(kind, rule)
		if err != nil {
			errs = append(errs, err)
		}
		for _, path := range paths {
			value, err := r.value(kind, path, object, find(reported, path.Name))
			switch {
			case err != nil:
				errs = append(errs, err)
			case value == nil:
			case find(values, path.Name) != nil:
				errs = append(errs, fmt.Errorf("more than one value is named %s; only the first is reported", path.Name))
			default:
				values = append(values, workv1.FeedbackValue{Name: path.Name, Value: *value})
			}
		}
	}
	return values, errs
}

func (r Reader) paths(kind schema.GroupVersionKind, rule workv1.FeedbackRule) ([]workv1.JsonPath, error) {
	switch rule.Type {
	case workv1.JSONPathsType:
		return rule.JsonPaths, nil
	case workv1.WellKnownStatusType:
		return r.wellKnown(kind)
	default:
		return nil, nil
	}
}

func (r Reader) value(
	kind schema.GroupVersionKind, path workv1.JsonPath, object map[string]any, reported *workv1.FieldValue,
) (*workv1.FieldValue, error) {
	if path.Version != "" && path.Version != kind.Version {
		return nil, fmt.Errorf("version set in the path %s is not matched for the related resource", path.Name)
	}
	q, err := parse(path.Name, path.Path)
	if err != nil {
		return nil, fmt.Errorf("failed to parse json path %s of %s with error: %w", abridged(path.Path), path.Name, err)
	}
	matches, groups, err := q.find(object)
	if err != nil {
		return nil, fmt.Errorf("failed to find value for %s with error: %w", path.Name, err)
	}
	if len(matches) == 0 {
		return nil, nil
	}
	asArray := r.Raw && (len(matches) > 1 || groups > 1)
	if r.AnyOrder && q.walksMaps && reported != nil && r.inSomeOrder(*reported, matches, asArray) {
		return reported, nil
	}
	if asArray {
		return r.typed(path.Name, matches)
	}
	return r.typed(path.Name, matches[0])
}

func (r Reader) typed(name string, match any) (*workv1.FieldValue, error) {
	switch value := match.(type) {
	case nil:
		return nil, nil
	case int64:
		return &workv1.FieldValue{Type: workv1.Integer, Integer: &value}, nil
	case string:
		return &workv1.FieldValue{Type: workv1.String, String: &value}, nil
	case bool:
		return &workv1.FieldValue{Type: workv1.Boolean, Boolean: &value}, nil
	}
	if !r.Raw {
		return nil, fmt.Errorf("the type %T of the value for %s is not found", match, name)
	}
	raw := encode(match)
	if len(raw) > r.RawLength {
		return nil, fmt.Errorf("the length of returned json raw string for name %s is larger than the maximum length %d", name, r.RawLength)
	}
	return &workv1.FieldValue{Type: workv1.JsonRaw, JsonRaw: &raw}, nil
}

// inSomeOrder reports whether some order of the matches gives the reported value.
func (r Reader) inSomeOrder(reported workv1.FieldValue, matches []any, asArray bool) bool {
	if !asArray {
		return slices.ContainsFunc(matches, func(match any) bool {
			value, _ := r.typed("", match)
			return value != nil && encode(value) == encode(reported)
		})
	}
	var elements []json.RawMessage
	if reported.JsonRaw == nil || json.Unmarshal([]byte(*reported.JsonRaw), &elements) != nil {
		return false
	}
	return slices.Equal(sortedJSON(elements), sortedJSON(matches))
}

func sortedJSON[T any](values []T) []string {
	encoded := make([]string, len(values))
	for i, value := range values {
		encoded[i] = encode(value)
	}
	slices.Sort(encoded)
	return encoded
}

// encode cannot fail: all that it is given was decoded from JSON.
func encode(value any) string {
	raw, _ := json.Marshal(value)
	return string(raw)
}

func find(values []workv1.FeedbackValue, name string) *workv1.FieldValue {
	for i := range values {
		if values[i].Name == name {
			return &values[i].Value
		}
	}
	return nil
}

func abridged(path string) string {
	if len(path) <= maxPathLength {
		return path
	}
	return fmt.Sprintf("%.40s...", path)
}
