// Package manifest reads the manifests of a work: what each one names, the
// order to apply them in, and which of them the work leaves behind.
package manifest

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	workv1 "open-cluster-management.io/api/work/v1"
)

// Manifest is one entry of a work's workload.
type Manifest struct {
	// Meta is as complete as is known: Resource is empty until Place is called.
	Meta   workv1.ManifestResourceMeta
	Object *unstructured.Unstructured
	// Err says why the manifest cannot be applied.
	Err error
}

// serverOwned is the metadata that a manifest exported from a cluster carries,
// and that no client may set.
var serverOwned = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
	"deletionGracePeriodSeconds", "managedFields", "selfLink",
}

// Decode returns the work's manifests in spec order. A bad one carries its error.
func Decode(work *workv1.ManifestWork) []*Manifest {
	manifests := make([]*Manifest, len(work.Spec.Workload.Manifests))
	for i, raw := range work.Spec.Workload.Manifests {
		m := &Manifest{Meta: workv1.ManifestResourceMeta{Ordinal: int32(i)}, Object: &unstructured.Unstructured{}}
		m.Err = m.decode(raw.Raw)
		manifests[i] = m
	}
	return manifests
}

func (m *Manifest) decode(raw []byte) error {
	if err := json.Unmarshal(raw, &m.Object.Object); err != nil {
		return fmt.Errorf("it is not a JSON object: %w", err)
	}
	for _, field := range serverOwned {
		unstructured.RemoveNestedField(m.Object.Object, "metadata", field)
	}
	gvk := m.Object.GroupVersionKind()
	m.Meta.Group, m.Meta.Version, m.Meta.Kind = gvk.Group, gvk.Version, gvk.Kind
	m.Meta.Namespace, m.Meta.Name = m.Object.GetNamespace(), m.Object.GetName()
	switch {
	case gvk.Version == "" || gvk.Kind == "":
		return errors.New("it needs an apiVersion and a kind")
	case m.Meta.Name == "":
		return errors.New("it needs a metadata.name")
	}
	return nil
}

// Place records which resource serves the manifest's kind.
func (m *Manifest) Place(resource string, namespaced bool) {
	m.Meta.Resource = resource
	switch {
	case !namespaced:
		m.Meta.Namespace = ""
		m.Object.SetNamespace("")
	case m.Meta.Namespace == "":
		m.Err = fmt.Errorf("%s %q needs a metadata.namespace", m.Meta.Kind, m.Meta.Name)
	}
}

// Kind returns the manifest's group, version and kind.
func (m *Manifest) Kind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: m.Meta.Group, Version: m.Meta.Version, Kind: m.Meta.Kind}
}

// Resource returns the resource that serves the manifest's kind.
func (m *Manifest) Resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: m.Meta.Group, Version: m.Meta.Version, Resource: m.Meta.Resource}
}

// ID identifies the manifest's object in any version.
func (m *Manifest) ID() workv1.ResourceIdentifier {
	return workv1.ResourceIdentifier{Group: m.Meta.Group, Resource: m.Meta.Resource, Namespace: m.Meta.Namespace, Name: m.Meta.Name}
}

// RefuseDuplicates fails each manifest whose object an earlier one names. A
// stock hub's webhook does this, but a standalone hub has none.
func RefuseDuplicates(manifests []*Manifest) {
	first := make(map[workv1.ResourceIdentifier]int32, len(manifests))
	for _, m := range manifests {
		if m.Err != nil {
			continue
		}
		if ordinal, seen := first[m.ID()]; seen {
			m.Err = fmt.Errorf("it names the same object as manifest %d", ordinal)
			continue
		}
		first[m.ID()] = m.Meta.Ordinal
	}
}

// Describe names an object in a message, as "deployments.apps ns/name".
func Describe(id workv1.ResourceIdentifier) string {
	name := id.Name
	if id.Namespace != "" {
		name = id.Namespace + "/" + name
	}
	return schema.GroupResource{Group: id.Group, Resource: id.Resource}.String() + " " + name
}

// MayName reports whether the manifest names the object, or may be a mistyped
// attempt to. A typo in a manifest must never get its object pruned.
func (m *Manifest) MayName(id workv1.ResourceIdentifier) bool {
	if m.Err == nil {
		return m.ID() == id
	}
	resource := cmp.Or(m.Meta.Resource, plural(m.Meta.Kind))
	if m.Meta.Name == "" {
		return resource == id.Resource
	}
	sameNamespace := m.Meta.Namespace == id.Namespace || m.Meta.Namespace == "" || id.Namespace == ""
	sameType := resource == id.Resource || m.Meta.Resource == "" && m.Meta.Group == id.Group
	return m.Meta.Name == id.Name && sameNamespace && sameType
}
