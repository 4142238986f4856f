// Package manifest reads manifests: what each one names, which other objects it
// needs, and the order to apply them in.
package manifest

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/wire"
)

// ID identifies an object in any version of its API.
type ID = workv1.ResourceIdentifier

// Manifest is one object as its owner wants it.
type Manifest struct {
	// Meta is as complete as is known: Resource is empty until Place is called.
	Meta   workv1.ManifestResourceMeta
	Object *unstructured.Unstructured
	// Err says why the manifest cannot be applied.
	Err error
	// Digest changes whenever the object does.
	Digest [sha256.Size]byte

	defaultNamespace string
}

// serverOwned is the metadata that a manifest exported from a cluster carries,
// and that no client may set.
var serverOwned = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
	"deletionGracePeriodSeconds", "managedFields", "selfLink",
}

// Decode reads a manifest from JSON. A bad one carries its error.
func Decode(raw []byte) *Manifest {
	m := &Manifest{Object: &unstructured.Unstructured{}, Digest: sha256.Sum256(raw)}
	m.Err = m.decode(raw)
	return m
}

// New returns the manifest of a copy of object. If that is namespaced and names
// no namespace, it goes into defaultNamespace.
func New(object *unstructured.Unstructured, defaultNamespace string) *Manifest {
	raw, err := json.Marshal(object.Object)
	m := Decode(raw)
	m.Err, m.defaultNamespace = cmp.Or(err, m.Err), defaultNamespace
	return m
}

func (m *Manifest) decode(raw []byte) (err error) {
	if m.Object.Object, err = wire.Object(raw); err != nil {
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
	case m.Meta.Namespace == "" && m.defaultNamespace != "":
		m.Meta.Namespace = m.defaultNamespace
		m.Object.SetNamespace(m.defaultNamespace)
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
func (m *Manifest) ID() ID {
	return ID{Group: m.Meta.Group, Resource: m.Meta.Resource, Namespace: m.Meta.Namespace, Name: m.Meta.Name}
}

// Describe names an object in a message, as "deployments.apps ns/name".
func Describe(id ID) string {
	name := id.Name
	if id.Namespace != "" {
		name = id.Namespace + "/" + name
	}
	return schema.GroupResource{Group: id.Group, Resource: id.Resource}.String() + " " + name
}

// MayName reports whether the manifest names the object, or may be a mistyped
// attempt to. A typo in a manifest must never get its object pruned.
func (m *Manifest) MayName(id ID) bool {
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
