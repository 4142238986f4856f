package ownership

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"pennant.dev/pennant/libs/applier/internal/fields"
)

// Owner is who wants objects on a cluster: a work, which has an AppliedWork, or a Helm release.
type Owner struct {
	// AddOn is empty for a plain work.
	AddOn       string
	AppliedWork *metav1.OwnerReference
	Release     types.NamespacedName
	TakeOver    bool
	// Cluster is the cluster's name on the hub.
	Cluster string
}

// name is how annotations name the owner.
func (o Owner) name() string {
	if o.AppliedWork == nil {
		return releasePrefix + o.AddOn
	}
	return o.AddOn
}

func (o Owner) isKin(mo markedOwner) bool { return o.AddOn != "" && mo.addOn == o.AddOn }

// isTwin reports whether a marked owner is the same add-on, delivered in the other way.
func (o Owner) isTwin(mo markedOwner) bool {
	return o.isKin(mo) && mo.release != (o.AppliedWork == nil)
}

func (o Owner) isOwnAppliedWork(ref metav1.OwnerReference) bool {
	return o.AppliedWork != nil && ref.UID == o.AppliedWork.UID
}

func (o Owner) isKinAppliedWork(ref metav1.OwnerReference) bool {
	return o.isKin(ownerOf(ref, o.Cluster))
}

func (o Owner) hasAppliedWorkIn(m Marks) bool {
	return slices.ContainsFunc(m.AppliedWorks, o.isOwnAppliedWork)
}

// Owns reports whether an object's marks name the owner.
func (o Owner) Owns(m Marks) bool {
	return o.hasAppliedWorkIn(m) || slices.Contains(m.HeldBy, o.name())
}

// Alone reports whether only the owner, or its add-on, owns an object.
func (o Owner) Alone(m Marks) bool {
	m.AppliedWorks = slices.DeleteFunc(slices.Clone(m.AppliedWorks), o.isOwnAppliedWork)
	return !slices.ContainsFunc(m.owners(o.Cluster), func(mo markedOwner) bool { return !o.isKin(mo) })
}

// Label gives a manifest the label and annotations by which Helm knows the
// objects of the owner's release.
func (o Owner) Label(manifest *unstructured.Unstructured) {
	fields.Put(manifest.Object, fieldpath.MakePathOrDie("metadata", "labels", managedByLabel), "Helm")
	fields.Put(manifest.Object, fields.Annotation(releaseNameAnnotation), o.Release.Name)
	fields.Put(manifest.Object, fields.Annotation(releaseNamespaceAnnotation), o.Release.Namespace)
}

// Own returns the marks with the owner among them, in the place that its
// add-on has. Keep says that the object is to outlast the owner.
func (o Owner) Own(m Marks, keep bool) Marks {
	m.AppliedWorks, m.HeldBy = slices.Clone(m.AppliedWorks), slices.Clone(m.HeldBy)
	if o.AddOn == "" {
		return o.withAppliedWork(m, !keep)
	}
	if o.isKin(ownerNamed(m.LeftBy)) {
		m.LeftBy = ""
	}
	if o.AppliedWork == nil {
		m.AppliedWorks = slices.DeleteFunc(m.AppliedWorks, o.isKinAppliedWork)
	}
	// The garbage collector must never get an object that another wants kept.
	kin := slices.IndexFunc(m.HeldBy, func(name string) bool { return o.isKin(ownerNamed(name)) })
	collectable := len(m.AppliedWorks) > 0 || len(m.HeldBy) == 0 || kin == 0
	place := slices.IndexFunc(m.AppliedWorks, o.isOwnAppliedWork)
	m = o.withAppliedWork(m, o.AppliedWork != nil && !keep && m.LeftBy == "" && collectable)
	switch byReference := slices.ContainsFunc(m.AppliedWorks, o.isKinAppliedWork); {
	case byReference && kin >= 0:
		m.HeldBy = slices.Delete(m.HeldBy, kin, kin+1)
	case kin >= 0:
		m.HeldBy[kin] = o.name()
	case !byReference && place >= 0:
		m = o.holdFrom(m, place)
	case !byReference:
		m.HeldBy = append(m.HeldBy, o.name())
	}
	return m
}

// holdFrom names an owner in the annotation, whose reference has just left a place. References
// rank first, so the add-ons that came after it move along, and the order of owners stays.
func (o Owner) holdFrom(m Marks, place int) Marks {
	held, later := []string{o.name()}, slices.Clone(m.AppliedWorks[place:])
	m.AppliedWorks = m.AppliedWorks[:place]
	for _, ref := range later {
		switch addOn := ownerOf(ref, o.Cluster).addOn; {
		case addOn == "":
			m.AppliedWorks = append(m.AppliedWorks, ref)
		case !slices.Contains(held, addOn):
			held = append(held, addOn)
		}
	}
	m.HeldBy = slices.Concat(held, slices.DeleteFunc(m.HeldBy, func(name string) bool { return slices.Contains(held, name) }))
	return m
}

func (o Owner) withAppliedWork(m Marks, wanted bool) Marks {
	switch sibling := slices.IndexFunc(m.AppliedWorks, o.isKinAppliedWork); {
	case !wanted:
		m.AppliedWorks = slices.DeleteFunc(m.AppliedWorks, o.isOwnAppliedWork)
	case o.hasAppliedWorkIn(m):
	case sibling >= 0:
		m.AppliedWorks = slices.Insert(m.AppliedWorks, sibling+1, *o.AppliedWork)
	default:
		m.AppliedWorks = append(m.AppliedWorks, *o.AppliedWork)
	}
	return m
}

// Without returns the marks without the owner. Left says that the object stays
// for its own sake, and not only for that of other owners.
func (o Owner) Without(m Marks, left bool) Marks {
	if !o.Owns(m) {
		return m
	}
	m.AppliedWorks = slices.DeleteFunc(slices.Clone(m.AppliedWorks), o.isOwnAppliedWork)
	m.HeldBy = slices.DeleteFunc(slices.Clone(m.HeldBy), func(name string) bool { return name == o.name() })
	switch {
	case left && o.AddOn != "" && m.LeftBy == "":
		m.LeftBy = o.name()
	case !left && m.Release == o.Release:
		m.Release = types.NamespacedName{}
	}
	return m
}

// Keeps reports whether an object itself asks an add-on not to delete it.
func (o Owner) Keeps(object *unstructured.Unstructured) bool {
	if o.AddOn == "" || object == nil {
		return false
	}
	annotations := object.GetAnnotations()
	if _, hook := annotations["helm.sh/hook"]; hook && (object.GetKind() == "Job" || object.GetKind() == "Pod") {
		return false // It could never run again.
	}
	_, orphan := annotations[addonv1alpha1.DeletionOrphanAnnotationKey]
	return orphan || strings.EqualFold(strings.TrimSpace(annotations["helm.sh/resource-policy"]), "keep")
}

// Takes reports whether an object is on its way out, or goes when the works of the owner's add-on do.
func (o Owner) Takes(object *unstructured.Unstructured) bool {
	m := Of(object)
	return object.GetDeletionTimestamp() != nil || len(m.AppliedWorks) > 0 && len(m.HeldBy) == 0 && o.Alone(m) && !o.Keeps(object)
}

// Parting is what becomes of an object that its owner no longer wants.
type Parting int

const (
	// Forget means that the object is not the owner's.
	Forget Parting = iota
	// Leave means that it stays for its own sake.
	Leave
	// Withdraw means that it stays for others.
	Withdraw
	// Delete means that it goes.
	Delete
)

// Part decides what becomes of an object. Recorded is its UID on the inventory, if any.
func (o Owner) Part(live *unstructured.Unstructured, recorded types.UID, keep bool) Parting {
	m := Of(live)
	owners, leftByKin := m.owners(o.Cluster), o.isKin(ownerNamed(m.LeftBy))
	// A release also prunes what its earlier revisions had, before it was ours.
	inherited := o.AppliedWork == nil && len(owners) == 0 && (m.Release == o.Release || m.Release.Name == "" && leftByKin)
	switch {
	case !o.Owns(m) && !inherited:
		return Forget
	case recorded != "" && recorded != live.GetUID():
		return Withdraw // A copy has the marks of its original.
	case keep || o.Keeps(live):
		return Leave
	case len(m.AppliedWorks) > 1 || !o.Alone(m) || o.AddOn != "" && m.LeftBy != "" && !leftByKin:
		return Withdraw
	case o.AppliedWork != nil && !o.hasAppliedWorkIn(m):
		return Leave // The rule that kept it has left the work along with it.
	}
	return Delete
}
