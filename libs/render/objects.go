package render

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The annotations by which Helm knows a release's objects.
const (
	ReleaseNameAnnotation      = "meta.helm.sh/release-name"
	ReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

var crdKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// IsCRD reports whether an object is a CustomResourceDefinition.
func IsCRD(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().GroupKind() == crdKind
}

// Outlives reports whether objects of a kind stay when they leave a release, as their
// deletion would take data with it. deleteKinds are the user's exceptions.
func Outlives(kind schema.GroupKind, deleteKinds []string) bool {
	precious := kind == crdKind || kind.Group == "" && (kind.Kind == "Namespace" || kind.Kind == "PersistentVolumeClaim")
	return precious && !slices.Contains(deleteKinds, kind.Kind)
}

// Kept reports whether an object asks to stay when it leaves its release.
func Kept(object *unstructured.Unstructured) bool {
	return strings.EqualFold(strings.TrimSpace(object.GetAnnotations()["helm.sh/resource-policy"]), "keep")
}

// Mark gives an object the label and annotations that it has once it is installed.
func Mark(object *unstructured.Unstructured, release Release) {
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{"app.kubernetes.io/managed-by": "Helm"}))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{ReleaseNameAnnotation: release.Name, ReleaseNamespaceAnnotation: release.Namespace}))
}
