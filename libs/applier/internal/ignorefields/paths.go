package ignorefields

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/gojq"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/jsonpath"
	workv1 "open-cluster-management.io/api/work/v1"
)

const (
	jqTimeout = time.Second
	jqMaxHits = 1000
)

// path leads to one value of a manifest. Each step is a field's name or an index.
type path []any

// Error is a rule that cannot be followed.
type Error struct {
	// Language is "JSON Pointer" or "JQ expression".
	Language string
	Rule     string
	Cause    error
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s error in '%s': %v", e.Language, e.Rule, e.Cause)
}

// locate returns the paths in the manifest that a rule names.
func locate(ctx context.Context, rule workv1.IgnoreField, manifest map[string]any) ([]path, error) {
	var paths []path
	for _, expression := range rule.JSONPaths {
		paths = append(paths, byJSONPath(expression, manifest)...)
	}
	for _, pointer := range rule.JSONPointers {
		found, err := byPointer(pointer, manifest)
		if err != nil {
			return nil, &Error{Language: "JSON Pointer", Rule: pointer, Cause: err}
		}
		paths = append(paths, found...)
	}
	for _, expression := range rule.JQPathExpressions {
		found, err := byJQ(ctx, expression, manifest)
		if err != nil {
			return nil, &Error{Language: "JQ expression", Rule: expression, Cause: err}
		}
		paths = append(paths, found...)
	}
	return slices.DeleteFunc(paths, identifiesObject), nil
}

// identifiesObject reports whether an apply is impossible without the path's value.
func identifiesObject(p path) bool {
	return slices.ContainsFunc(
		[]path{{"apiVersion"}, {"kind"}, {"metadata"}, {"metadata", "name"}, {"metadata", "namespace"}},
		func(required path) bool { return slices.Equal(p, required) },
	)
}

// byJSONPath names the last dotted key in each map that the rest selects. The
// API has no way to report a bad JSONPath, so one names nothing.
func byJSONPath(expression string, manifest map[string]any) []path {
	dot := strings.LastIndex(expression, ".")
	for dot > 0 && expression[dot-1] == '\\' {
		dot = strings.LastIndex(expression[:dot], ".")
	}
	if dot < 0 {
		return nil
	}
	key := strings.ReplaceAll(expression[dot+1:], `\.`, ".")
	if dot == 0 {
		return []path{{key}}
	}
	parents := jsonpath.New("").AllowMissingKeys(true)
	if parents.Parse("{"+expression[:dot]+"}") != nil {
		return nil
	}
	// JSONPath yields values and not their places, so mark them and look.
	marked := runtime.DeepCopyJSON(manifest)
	results, _ := parents.FindResults(marked)
	for _, result := range slices.Concat(results...) {
		if parent, ok := result.Interface().(map[string]any); ok && parent != nil {
			parent[key] = mark{}
		}
	}
	return marks(marked, nil)
}

func marks(value any, at path) []path {
	var found []path
	switch value := value.(type) {
	case mark:
		found = []path{slices.Clone(at)}
	case map[string]any:
		for field, child := range value {
			found = append(found, marks(child, append(at, field))...)
		}
	case []any:
		for i, child := range value {
			found = append(found, marks(child, append(at, i))...)
		}
	}
	return found
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

func byPointer(pointer string, manifest map[string]any) ([]path, error) {
	if !strings.HasPrefix(pointer, "/") {
		return nil, errors.New(`it must start with "/"`)
	}
	var (
		found path
		value any = manifest
	)
	for token := range strings.SplitSeq(pointer[1:], "/") {
		var step any = unescapePointer.Replace(token)
		if _, isList := value.([]any); isList {
			index, err := strconv.Atoi(token)
			if err != nil || index < 0 {
				return nil, fmt.Errorf("%q is not a list index", token)
			}
			step = index
		}
		found = append(found, step)
		value = child(value, step)
	}
	return []path{found}, nil
}

func byJQ(ctx context.Context, expression string, manifest map[string]any) ([]path, error) {
	selector, err := gojq.Parse(expression)
	if err != nil {
		return nil, err
	}
	query := &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: "path", Args: []*gojq.Query{selector}}}}
	ctx, cancel := context.WithTimeout(ctx, jqTimeout)
	defer cancel()

	var paths []path
	results := query.RunWithContext(ctx, forJQ(manifest))
	for result, more := results.Next(); more; result, more = results.Next() {
		if err, failed := result.(error); failed {
			if errors.Is(err, context.DeadlineExceeded) {
				return nil, fmt.Errorf("it ran for more than %s", jqTimeout)
			}
			return nil, err
		}
		steps, _ := result.([]any)
		found, err := fromJQ(steps, manifest)
		if err != nil {
			return nil, err
		}
		if paths = append(paths, found); len(paths) > jqMaxHits {
			return nil, fmt.Errorf("it selects more than %d values", jqMaxHits)
		}
	}
	return paths, nil
}

// forJQ copies a value into the types that jq knows, which int64 is not among.
func forJQ(value any) any {
	switch value := value.(type) {
	case int64:
		return int(value)
	case map[string]any:
		fields := make(map[string]any, len(value))
		for field, child := range value {
			fields[field] = forJQ(child)
		}
		return fields
	case []any:
		list := make([]any, len(value))
		for i, child := range value {
			list[i] = forJQ(child)
		}
		return list
	}
	return value
}

func fromJQ(steps []any, value any) (path, error) {
	if len(steps) == 0 {
		return nil, errors.New("it selects the whole object")
	}
	var found path
	for _, step := range steps {
		switch index := step.(type) {
		case string:
		case int:
			if list, _ := value.([]any); index < 0 {
				step = index + len(list)
			}
		default:
			return nil, errors.New("it must select fields or list elements, not a slice")
		}
		found = append(found, step)
		value = child(value, step)
	}
	return found, nil
}

// child takes one step into a value, and returns nil if that leads nowhere.
func child(value, step any) any {
	switch step := step.(type) {
	case string:
		fields, _ := value.(map[string]any)
		return fields[step]
	case int:
		if list, _ := value.([]any); step >= 0 && step < len(list) {
			return list[step]
		}
	}
	return nil
}
