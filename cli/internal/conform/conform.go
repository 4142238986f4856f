// Package conform checks objects against their schemas with no cluster at hand:
// Kubernetes' own kinds against their Go types, and custom resources against the
// CRDs that are known. Its errors name the field, and quote no value but metadata.
package conform

import (
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"pennant.dev/pennant/cli/internal/files"
)

// Checker knows Kubernetes' kinds, and those of some CRDs.
type Checker struct {
	schemas map[schema.GroupVersionKind]*apiextensionsv1.JSONSchemaProps
	built   map[schema.GroupVersionKind]*structural.Structural
}

var crdKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

// New learns the kinds that the CRDs among some objects define.
func New(objects []*unstructured.Unstructured) *Checker {
	c := &Checker{schemas: map[schema.GroupVersionKind]*apiextensionsv1.JSONSchemaProps{}, built: map[schema.GroupVersionKind]*structural.Structural{}}
	for _, object := range objects {
		var crd apiextensionsv1.CustomResourceDefinition
		if object.GroupVersionKind() != crdKind || runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd) != nil {
			continue // Checking the CRD itself reports that.
		}
		for _, version := range crd.Spec.Versions {
			if version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
				c.schemas[schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}] = version.Schema.OpenAPIV3Schema
			}
		}
	}
	return c
}

// Check says why an API server would refuse an object for its shape or its name.
func (c *Checker) Check(object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind()
	if err := Metadata(object, nameRule(kind.GroupKind())); err != nil {
		return err
	}
	// No server reads the status of a manifest.
	object = object.DeepCopy()
	delete(object.Object, "status")
	if kind == crdKind {
		return Typed(object, &apiextensionsv1.CustomResourceDefinition{})
	}
	if typed, err := clientscheme.Scheme.New(kind); err == nil {
		return Typed(object, typed)
	}
	if c.schemas[kind] == nil {
		return nil
	}
	if c.built[kind] == nil {
		built, err := files.Structural(c.schemas[kind])
		if err != nil {
			return fmt.Errorf("reading the schema of its CRD: %w", err)
		}
		c.built[kind] = built
	}
	return files.Fit(object.Object, c.built[kind])
}

// Metadata checks an object's metadata, with a rule for its name.
func Metadata(object *unstructured.Unstructured, name apivalidation.ValidateNameFunc) error {
	var typed metav1.PartialObjectMetadata
	fields := map[string]any{"metadata": object.Object["metadata"]}
	if err := Typed(&unstructured.Unstructured{Object: fields}, &typed); err != nil {
		return err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &typed); err != nil {
		return err
	}
	if typed.Name == "" && typed.GenerateName != "" {
		typed.Name = typed.GenerateName + "x"
	}
	if problems := apivalidation.ValidateObjectMeta(&typed.ObjectMeta, typed.Namespace != "", name, field.NewPath("metadata")); len(problems) > 0 {
		return errors.New(problems[0].Error())
	}
	return nil
}

// lenient are the groups whose names may hold colons and more, as "system:node" does.
var lenient = []string{"rbac.authorization.k8s.io", "certificates.k8s.io", "flowcontrol.apiserver.k8s.io", "apiregistration.k8s.io", "policy"}

func nameRule(kind schema.GroupKind) apivalidation.ValidateNameFunc {
	switch {
	case kind == schema.GroupKind{Kind: "Namespace"}, kind == schema.GroupKind{Kind: "Service"}:
		return apivalidation.NameIsDNSLabel
	case slices.Contains(lenient, kind.Group):
		return func(name string, _ bool) []string { return content.IsPathSegmentName(name) }
	}
	return apivalidation.NameIsDNSSubdomain
}
