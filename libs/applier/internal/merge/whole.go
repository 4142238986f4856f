package merge

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier/internal/fields"
)

// KeepControllersFields puts back into a replacement what controllers have added
// to the live object.
func KeepControllersFields(object, live *unstructured.Unstructured, manager string) {
	theirs := fields.Managers(live).Owned(func(m fields.Manager) bool { return m.Manager != manager && m.IsController() })
	for path := range fields.Units(theirs) {
		if inBody(*path[0].FieldName) && fields.Get(object.Object, path) == nil {
			fields.Put(object.Object, path, fields.Get(live.Object, path))
		}
	}
}

// OwnWhatIsSet makes the manager own the fields that the manifest sets, but for
// those yielded. An update takes only the fields whose values it changes, and the
// rest would pass for a controller's when a later manifest drops them.
func OwnWhatIsSet(object, manifest *unstructured.Unstructured, manager string, yielded []fieldpath.Path) {
	heir := metav1.ManagedFieldsEntry{Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: object.GetAPIVersion()}
	wanted := Stored(manifest).Object
	managers, changed := fields.Managers(object).Give(heir, func(m fields.Manager) *fieldpath.Set {
		if m.Manager == manager {
			return nil
		}
		set := fieldpath.NewSet()
		for path := range fields.Units(m.Set) {
			if !unset(fields.Get(wanted, path)) && !slices.ContainsFunc(yielded, path.Equals) {
				set.Insert(path)
			}
		}
		return set
	})
	if changed {
		object.SetManagedFields(managers.Entries())
	}
}

// accountFields are a ServiceAccount's body.
var accountFields = []string{"automountServiceAccountToken", "imagePullSecrets", "secrets"}

// DropWhatWasSet removes the labels and annotations that are in ours and no
// longer in the manifest, and does the same for the body of a ServiceAccount.
func DropWhatWasSet(object, manifest *unstructured.Unstructured, ours *fieldpath.Set) {
	for path := range fields.Units(ours) {
		tag := len(path) == 3 && (fields.Under(path, "metadata", "labels") || fields.Under(path, "metadata", "annotations"))
		if tag && isMark(*path[2].FieldName) || fields.Get(manifest.Object, path) != nil {
			continue
		}
		if tag || isAccount(manifest) && slices.Contains(accountFields, *path[0].FieldName) {
			fields.Put(object.Object, path, nil)
		}
	}
}

func isMark(key string) bool {
	return key == HashAnnotation || key == api.HeldByAnnotation || key == api.LeftByAnnotation || key == "kubernetes.io/metadata.name"
}

// UpdateBody brings a manifest's body to a ServiceAccount or a Pod, of which
// stock OCM updates only metadata. It returns false if a Pod would have to change
// in more than its images, which cannot be done.
func UpdateBody(object, manifest *unstructured.Unstructured) bool {
	switch stamp := object.GetAnnotations()[HashAnnotation]; {
	case isAccount(manifest):
		overlayMap(body(manifest.DeepCopy()), object.Object)
	case isPod(manifest) && stamp != "" && stamp != Hash(manifest):
		before := manifest.DeepCopy()
		copyImages(before, object)
		copyImages(object, manifest)
		return Hash(before) == stamp
	}
	return true
}

func copyImages(to, from *unstructured.Unstructured) {
	for _, list := range []string{"containers", "initContainers"} {
		containers, _ := fields.Get(from.Object, fieldpath.MakePathOrDie("spec", list)).([]any)
		for _, container := range containers {
			path := fieldpath.MakePathOrDie("spec", list, fieldpath.KeyByFields("name", nameOf(container)), "image")
			fields.Put(to.Object, path, fields.Get(from.Object, path))
		}
	}
}

func isAccount(o *unstructured.Unstructured) bool { return kindOf(o) == "ServiceAccount" }
func isPod(o *unstructured.Unstructured) bool     { return kindOf(o) == "Pod" }

func kindOf(o *unstructured.Unstructured) string { return o.GroupVersionKind().GroupKind().String() }

// MetadataOnly reports whether the Update strategy leaves the kind's body alone.
func MetadataOnly(manifest *unstructured.Unstructured) bool { return rulesFor(manifest).metadataOnly }

// Shared returns live as it would be if it had all that the manifest asks for.
// Labels and annotations that only say who installed the object do not count.
func Shared(manifest, live *unstructured.Unstructured) *unstructured.Unstructured {
	manifest = manifest.DeepCopy()
	for _, tags := range []string{"labels", "annotations"} {
		members, _ := fields.Get(manifest.Object, fieldpath.MakePathOrDie("metadata", tags)).(map[string]any)
		for key := range members {
			domain, _, _ := strings.Cut(key, "/")
			if slices.Contains([]string{"app.kubernetes.io", "helm.sh", "meta.helm.sh", api.Group, "chart", "release", "heritage"}, domain) {
				delete(members, key)
			}
		}
	}
	object := Repair(manifest, live)
	if isAccount(manifest) || isPod(manifest) {
		overlayMap(body(manifest), object.Object)
	}
	return object
}
