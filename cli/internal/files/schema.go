package files

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"
)

// API is what the hub publishes of one group and version. Anyone who can log in
// may read that, whereas a dry run would need the right to write.
type API struct {
	resources metav1.APIResourceList
	openAPI   struct {
		Components struct{ Schemas map[string]*shape }
	}
}

// shape is the part of an OpenAPI schema that decides what is stored.
type shape struct {
	Type                 string
	Properties           map[string]*shape
	AdditionalProperties *shape
	Items                *shape
	Required             []string
	Enum                 []any
	Default              json.RawMessage
	Open                 bool                      `json:"x-kubernetes-preserve-unknown-fields"`
	Embedded             bool                      `json:"x-kubernetes-embedded-resource"`
	Kinds                []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

// UnmarshalJSON reads the schema "true", which allows anything, too.
func (s *shape) UnmarshalJSON(data []byte) error {
	type plain shape
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, (*plain)(s))
}

// ReadAPI asks the hub about a group and version.
func ReadAPI(ctx context.Context, client rest.Interface, version schema.GroupVersion) (*API, error) {
	api := &API{}
	for prefix, into := range map[string]any{"/apis": &api.resources, "/openapi/v3/apis": &api.openAPI} {
		document, err := client.Get().AbsPath(prefix, version.String()).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
		if err == nil {
			err = json.Unmarshal(document, into)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the hub's schema for %s: %w", version, err)
		}
	}
	return api, nil
}

// Admit checks an object's fields and fills in their defaults, as the hub would.
// It returns the object's resource.
func (a *API) Admit(object Object) (schema.GroupResource, error) {
	kind := object.GroupVersionKind()
	i := slices.IndexFunc(a.resources.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind.Kind && !strings.Contains(r.Name, "/") })
	if i < 0 {
		return schema.GroupResource{}, fmt.Errorf("the hub has no such kind in %s", kind.GroupVersion())
	}
	resource := a.resources.APIResources[i]
	found := schema.GroupResource{Group: kind.Group, Resource: resource.Name}
	switch {
	case object.GetName() == "":
		return found, errors.New("it needs a metadata.name")
	case !resource.Namespaced:
		object.SetNamespace("")
	case object.GetNamespace() == "":
		return found, errors.New("it needs a metadata.namespace")
	}
	if err := checkMetadata(object.Object["metadata"], apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")); err != nil {
		return found, err
	}
	delete(object.Object, "status")
	for _, s := range a.openAPI.Components.Schemas {
		if slices.Contains(s.Kinds, metav1.GroupVersionKind(kind)) {
			return found, s.admit(object.Object, "")
		}
	}
	return found, errors.New("the hub publishes no schema for it")
}

// admit quotes no value but metadata in its errors, as one could be a Secret's.
func (s *shape) admit(value any, path string) error {
	if s == nil || s.Type == "" {
		return nil
	}
	if got := typeOf(value); got != s.Type && (got != "integer" || s.Type != "number") {
		return fmt.Errorf("%s must be of type %s, and is of type %s", path, s.Type, got)
	}
	switch value := value.(type) {
	case string:
		if len(s.Enum) > 0 && !slices.Contains(s.Enum, any(value)) {
			return fmt.Errorf("%s must be one of %q", path, s.Enum)
		}
	case []any:
		for i, item := range value {
			if err := s.Items.admit(item, fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
	case map[string]any:
		if err := s.admitFields(value, path); err != nil || !s.Embedded {
			return err
		}
		return checkMetadata(value["metadata"], func(string, bool) []string { return nil }, field.NewPath(path, "metadata"))
	}
	return nil
}

// checkMetadata refuses what the hub would, such as a manifest whose namespace or
// label is a {{VARIABLE}}.
func checkMetadata(value any, checkName apivalidation.ValidateNameFunc, path *field.Path) error {
	var metadata metav1.ObjectMeta
	encoded, _ := json.Marshal(value) // It was parsed from JSON.
	if err := utiljson.Unmarshal(encoded, &metadata); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	metadata.Name = cmp.Or(metadata.Name, "unnamed") // The deployer has a better message for that.
	return apivalidation.ValidateObjectMeta(&metadata, metadata.Namespace != "", checkName, path).ToAggregate()
}

func (s *shape) admitFields(fields map[string]any, path string) error {
	at := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	for name, property := range s.Properties {
		if fields[name] != nil {
			continue
		}
		delete(fields, name)
		var byDefault any
		if property.Type != "" && utiljson.Unmarshal(property.Default, &byDefault) == nil {
			fields[name] = byDefault
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		property, known := s.Properties[name]
		if !known {
			property = s.AdditionalProperties
		}
		if property == nil && !s.Open {
			return fmt.Errorf("unknown field %q", at(name))
		}
		if err := property.admit(fields[name], at(name)); err != nil {
			return err
		}
	}
	for _, name := range s.Required {
		if _, set := fields[name]; !set {
			return fmt.Errorf("%s is required", at(name))
		}
	}
	return nil
}

func typeOf(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	case int64:
		return "integer"
	case float64:
		return "number"
	}
	return "null"
}
