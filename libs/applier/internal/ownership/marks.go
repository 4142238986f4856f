// Package ownership decides whose an object is, from the marks on it. A work
// owns an object by an owner reference to its applied work. An add-on that must not
// have the object garbage-collected, or has no applied work, owns it by an annotation.
// Of several owners, the first decides the object's content.
package ownership

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier/internal/fields"
)

const (
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
	managedByLabel             = "app.kubernetes.io/managed-by"

	// releasePrefix sets an add-on's Helm release apart from its works.
	releasePrefix = "release:"
)

// Marks is all that says who owns an object.
type Marks struct {
	// AppliedWorks are the owner references to AppliedManifestWorks.
	AppliedWorks []metav1.OwnerReference
	HeldBy       []string
	LeftBy       string
	// Release is the Helm release that the object is annotated with.
	Release types.NamespacedName
}

// Of reads an object's marks. A nil object has none.
func Of(object *unstructured.Unstructured) Marks {
	if object == nil {
		return Marks{}
	}
	annotations := object.GetAnnotations()
	return Marks{
		AppliedWorks: slices.DeleteFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return !isAppliedWork(owner) }),
		HeldBy:       strings.FieldsFunc(annotations[api.HeldByAnnotation], func(r rune) bool { return r == ',' }),
		LeftBy:       annotations[api.LeftByAnnotation],
		Release:      types.NamespacedName{Namespace: annotations[releaseNamespaceAnnotation], Name: annotations[releaseNameAnnotation]},
	}
}

func isAppliedWork(owner metav1.OwnerReference) bool {
	return owner.Kind == "AppliedManifestWork" && owner.APIVersion == workv1.GroupVersion.String()
}

// Equal reports whether two sets of marks say the same.
func (m Marks) Equal(other Marks) bool {
	return slices.EqualFunc(m.AppliedWorks, other.AppliedWorks, func(a, b metav1.OwnerReference) bool { return a.UID == b.UID }) &&
		slices.Equal(m.HeldBy, other.HeldBy) && m.LeftBy == other.LeftBy && m.Release == other.Release
}

// Annotations returns the marks that are annotations, with nil for those that are unset.
func (m Marks) Annotations() map[string]any {
	annotations := map[string]any{}
	for key, value := range map[string]string{
		api.HeldByAnnotation: strings.Join(m.HeldBy, ","), api.LeftByAnnotation: m.LeftBy,
		releaseNameAnnotation: m.Release.Name, releaseNamespaceAnnotation: m.Release.Namespace,
	} {
		if annotations[key] = value; value == "" {
			annotations[key] = nil
		}
	}
	return annotations
}

// OwnersIn returns an object's owner references with the applied works made ours.
func (m Marks) OwnersIn(object metav1.Object) []metav1.OwnerReference {
	owners := append(slices.DeleteFunc(object.GetOwnerReferences(), isAppliedWork), m.AppliedWorks...)
	if len(owners) == 0 {
		return nil
	}
	return owners
}

// Put gives an object these marks.
func (m Marks) Put(object *unstructured.Unstructured) {
	if m.Equal(Of(object)) {
		return
	}
	object.SetOwnerReferences(m.OwnersIn(object))
	for key, value := range m.Annotations() {
		fields.Put(object.Object, fields.Annotation(key), value)
	}
}

// markedOwner is a work or a release that an object's marks name.
type markedOwner struct {
	// addOn is empty for a plain work.
	addOn   string
	release bool
	work    string
}

func (mo markedOwner) String() string {
	if mo.addOn == "" {
		return "the ManifestWork " + mo.work
	}
	return "the add-on " + strings.Replace(mo.addOn, "@", " of cluster ", 1)
}

func ownerNamed(name string) markedOwner {
	addOn, release := strings.CutPrefix(name, releasePrefix)
	return markedOwner{addOn: addOn, release: release}
}

// ownerOf reads the work's name out of an applied work's, which starts with the hub's hash.
func ownerOf(ref metav1.OwnerReference, cluster string) markedOwner {
	_, work, _ := strings.Cut(ref.Name, "-")
	return markedOwner{addOn: AddOnOfWork(work, cluster), work: cmp.Or(work, ref.Name)}
}

func (m Marks) owners(cluster string) []markedOwner {
	var owners []markedOwner
	for _, ref := range m.AppliedWorks {
		owners = append(owners, ownerOf(ref, cluster))
	}
	for _, name := range m.HeldBy {
		owners = append(owners, ownerNamed(name))
	}
	return owners
}

var addOnWork = regexp.MustCompile(`^addon-(.+?)-(?:hooks|deploy(?:-hosting-(.+))?-\d+|pre-delete(?:-hosting-(.+))?)$`)

// AddOnOfWork returns the add-on that a work of a cluster is named for, or "".
// One that the cluster hosts for another is "name@other".
func AddOnOfWork(work, cluster string) string {
	match := addOnWork.FindStringSubmatch(work)
	if match == nil {
		return ""
	}
	if guest := cmp.Or(match[2], match[3], cluster); guest != cluster {
		return match[1] + "@" + guest
	}
	return match[1]
}
