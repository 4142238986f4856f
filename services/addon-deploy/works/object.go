package works

import (
	"crypto/sha256"
	"encoding/json"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/readiness"
)

// The kinds whose status the deployer understands.
var (
	Deployment  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	DaemonSet   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	StatefulSet = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	Job         = schema.GroupKind{Group: "batch", Kind: "Job"}
	Pod         = schema.GroupKind{Kind: "Pod"}
)

// ID identifies an object on a cluster. It has no version: an object that
// changes its version is still the same object.
type ID struct {
	schema.GroupKind
	Namespace, Name string
}

// IDOf returns the identity of a manifest.
func IDOf(manifest *unstructured.Unstructured) ID {
	return ID{manifest.GroupVersionKind().GroupKind(), manifest.GetNamespace(), manifest.GetName()}
}

// String names the object for people.
func (id ID) String() string {
	return id.Kind + " " + path.Join(id.Namespace, id.Name)
}

// Location returns where a manifest asks to go in hosted mode, or "".
func Location(manifest *unstructured.Unstructured) string {
	if location, ok := manifest.GetAnnotations()[addonv1alpha1.HostedManifestLocationAnnotationKey]; ok {
		return location
	}
	return manifest.GetLabels()[addonv1alpha1.HostedManifestLocationLabelKey]
}

// digest stands for content that is not kept.
type digest [sha256.Size]byte

func digestOf(value any) digest {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // Only parsed JSON and API types come here.
	return digest(hash.Sum(nil))
}

// outline is what is kept of a manifest.
type outline struct {
	ID
	// Idle is true of a workload with "replicas: 0".
	Idle bool
	// ignored is true if an annotation takes it out of the usual judgment of readiness.
	ignored bool
	digest  digest
}

// outlineOf reads a manifest. One that does not parse matches nothing rendered,
// and so is pruned.
func outlineOf(raw []byte) outline {
	manifest := &unstructured.Unstructured{}
	if utiljson.Unmarshal(raw, &manifest.Object) != nil {
		return outline{}
	}
	replicas, set, _ := unstructured.NestedInt64(manifest.Object, "spec", "replicas")
	id := IDOf(manifest)
	marks := manifest.GetAnnotations()
	ignored := marks[readiness.IgnoreAnnotation] == "ignore" || marks[readiness.RuleAnnotation] != ""
	Normalize(manifest)
	return outline{ID: id, ignored: ignored, Idle: set && replicas == 0, digest: digestOf(manifest.Object)}
}

// Normalize removes, in place, the differences that the API server makes when it stores a
// manifest, and those that stock's typed rendering makes. Other empty objects
// stay: "podSelector: {}" means something.
func Normalize(object *unstructured.Unstructured) {
	id, manifest := IDOf(object), object.Object
	if fields, ok := manifest["metadata"].(map[string]any); ok {
		var meta metav1.ObjectMeta
		if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &meta) == nil {
			manifest["metadata"], _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&meta)
		}
	}
	dropNulls(manifest)
	if id.GroupKind != Deployment && id.GroupKind != DaemonSet {
		return
	}
	delete(manifest, "status")
	dropEmpty(manifest["spec"], "strategy")
	dropEmpty(manifest["spec"], "updateStrategy")
	for _, field := range []string{"containers", "initContainers"} {
		value, _, _ := unstructured.NestedFieldNoCopy(manifest, "spec", "template", "spec", field)
		containers, _ := value.([]any)
		for _, container := range containers {
			dropEmpty(container, "resources")
		}
	}
}

func dropNulls(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	case map[string]any:
		for key, item := range value {
			if item == nil {
				delete(value, key)
			}
			dropNulls(item)
		}
	}
}

func dropEmpty(parent any, key string) {
	fields, _ := parent.(map[string]any)
	if object, ok := fields[key].(map[string]any); ok && len(object) == 0 {
		delete(fields, key)
	}
}
