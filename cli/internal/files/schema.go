package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// API is what the hub publishes of one group and version. Anyone who can log in
// may read that, whereas a dry run would need the right to write.
type API struct {
	resources metav1.APIResourceList
	openAPI   struct {
		Components struct{ Schemas map[string]publishedSchema }
	}
}

// publishedSchema is a schema in the hub's OpenAPI document.
type publishedSchema struct {
	apiextensionsv1.JSONSchemaProps
	Kinds []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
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
	if err := checkMetadata(object.Object); err != nil {
		return found, err
	}
	delete(object.Object, "status")
	s, err := a.schemaOf(kind)
	if err != nil {
		return found, err
	}
	return found, Fit(object.Object, s)
}

func (a *API) schemaOf(kind schema.GroupVersionKind) (*structural.Structural, error) {
	for _, published := range a.openAPI.Components.Schemas {
		if !slices.Contains(published.Kinds, metav1.GroupVersionKind(kind)) {
			continue
		}
		return Structural(unlinked(published.JSONSchemaProps))
	}
	return nil, errors.New("the hub publishes no schema for it")
}

// Structural readies the schema of a CRD for [Fit].
func Structural(s *apiextensionsv1.JSONSchemaProps) (*structural.Structural, error) {
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(s, &internal, nil); err != nil {
		return nil, fmt.Errorf("reading its schema: %w", err)
	}
	return structural.NewStructural(&internal)
}

// unlinked undoes the one thing that keeps a published schema from being
// structural: each object's metadata refers to the schema of ObjectMeta.
func unlinked(s apiextensionsv1.JSONSchemaProps) *apiextensionsv1.JSONSchemaProps {
	if s.Ref != nil || len(s.AllOf) == 1 && s.AllOf[0].Ref != nil {
		return &apiextensionsv1.JSONSchemaProps{Type: "object"}
	}
	for name, property := range s.Properties {
		s.Properties[name] = *unlinked(property)
	}
	if s.Items != nil && s.Items.Schema != nil {
		s.Items.Schema = unlinked(*s.Items.Schema)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		s.AdditionalProperties.Schema = unlinked(*s.AdditionalProperties.Schema)
	}
	return &s
}
