package conform

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	strictjson "sigs.k8s.io/json"
)

// Typed checks an object against a Go type, as strictly as the API server does. It
// leaves the value of that type as it is.
func Typed(object *unstructured.Unstructured, as runtime.Object) error {
	decode := func(value any) (unknown []error, err error) {
		encoded, _ := json.Marshal(value) // It was parsed from JSON.
		return strictjson.UnmarshalStrict(encoded, reflect.New(reflect.TypeOf(as).Elem()).Interface(), strictjson.DisallowUnknownFields)
	}
	unknown, err := decode(object.Object)
	if err == nil {
		return errors.Join(unknown[:min(len(unknown), 1)]...)
	}
	path, err := locate(object.Object, func(value any) error {
		_, err := decode(value)
		return err
	})
	path = strings.TrimPrefix(path, ".")
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		found, _, _ := strings.Cut(mismatch.Value, " ") // A number is followed by its value.
		return fmt.Errorf("%s must be %s, and is of type %s", path, nameOf(mismatch.Type), found)
	}
	return fmt.Errorf("%s is not valid for its type: %w", path, err)
}

// locate finds the innermost part of a value that fails on its own. The decoder
// names no index, and for a quantity not even the field.
func locate(value any, decode func(any) error) (path string, err error) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			alone := func(part any) error { return decode(map[string]any{key: part}) }
			if decode(map[string]any{}) == nil && alone(value[key]) != nil {
				path, err = locate(value[key], alone)
				return "." + key + path, err
			}
		}
	case []any:
		for i, item := range value {
			alone := func(part any) error { return decode([]any{part}) }
			if decode([]any{}) == nil && alone(item) != nil {
				path, err = locate(item, alone)
				return fmt.Sprintf("[%d]%s", i, path), err
			}
		}
	}
	return "", decode(value)
}

func nameOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	}
	return "a whole number that fits " + t.Kind().String()
}
