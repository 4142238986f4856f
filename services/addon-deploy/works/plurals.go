package works

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"
)

// Rules name an object by its resource, which a manifest does not give and the
// hub cannot discover. We take it from a CRD in the same add-on, or else from
// the cluster's report on the object, and guess only until that report comes.

var crdKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// definedKind is what a CRD in the add-on says of its kind.
type definedKind struct {
	plural string
	// mute is true if its objects can have no conditions.
	mute bool
}

func (b *Bundle) learnKind(object *unstructured.Unstructured) {
	if object.GroupVersionKind().GroupKind() != crdKind {
		return
	}
	group, _, _ := unstructured.NestedString(object.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(object.Object, "spec", "names", "kind")
	plural, _, _ := unstructured.NestedString(object.Object, "spec", "names", "plural")
	if b.kinds == nil {
		b.kinds = map[schema.GroupKind]definedKind{}
	}
	b.kinds[schema.GroupKind{Group: group, Kind: kind}] = definedKind{plural, isMute(object)}
}

// identifiers returns a function that names objects on one cluster.
func (b *Bundle) identifiers(cluster string, existing []*Work) func(ID) workv1.ResourceIdentifier {
	reported := map[ID]workv1.ResourceIdentifier{}
	for _, work := range existing {
		for _, object := range work.Objects {
			if object.reported && work.Cluster == cluster {
				reported[object.ID] = object.Identifier
			}
		}
	}
	return func(id ID) workv1.ResourceIdentifier {
		identifier, ok := reported[id]
		if !ok {
			identifier = guessIdentifier(id)
		}
		if plural := b.kinds[id.GroupKind].plural; plural != "" {
			identifier.Resource = plural
		}
		return identifier
	}
}

func guessIdentifier(id ID) workv1.ResourceIdentifier {
	guess, _ := meta.UnsafeGuessKindToResource(id.WithVersion(""))
	resource := guess.Resource
	if strings.HasSuffix(id.Kind, "ay") || strings.HasSuffix(id.Kind, "ey") {
		resource = strings.ToLower(id.Kind) + "s" // Gateways, not gatewaies.
	}
	return workv1.ResourceIdentifier{Group: id.Group, Resource: resource, Namespace: id.Namespace, Name: id.Name}
}
