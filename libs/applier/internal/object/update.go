package object

import (
	"context"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"pennant.dev/pennant/libs/applier/internal/fields"
	"pennant.dev/pennant/libs/applier/internal/merge"
)

func (w writer) create(ctx context.Context, manifest *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	object := merge.New(manifest)
	w.marks.Put(object)
	w.announceRun(object)
	return w.objects().Create(ctx, object, metav1.CreateOptions{FieldManager: w.manager()})
}

// update repairs the object if the manifest is the one that it was written from,
// and otherwise replaces it.
func (w writer) update(ctx context.Context, manifest *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if !w.inherit && (w.Settled || !merge.Changed(manifest, w.live)) {
		// What an edit added can rule out what the manifest sets, as valueFrom does value.
		if repaired, err := w.put(ctx, manifest, merge.Repair(manifest, w.live)); !apierrors.IsInvalid(err) {
			return repaired, err
		}
	}
	plain := merge.Replace(manifest, w.live)
	if w.inherit || w.Recorded == w.live.GetUID() || w.live.GetAnnotations()[merge.HashAnnotation] != "" {
		generous := plain.DeepCopy()
		if merge.KeepControllersFields(generous, w.live, w.manager()); !reflect.DeepEqual(generous, plain) {
			if replaced, err := w.put(ctx, manifest, generous); !refusesField(err) {
				return replaced, err
			}
		}
	}
	return w.put(ctx, manifest, plain)
}

func (w writer) put(ctx context.Context, manifest, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	// A plain work's labels are never removed, as under stock OCM.
	whole := w.Owner.AddOn != "" || w.Strategy.ServerSideApply != nil
	if whole && !w.Settled && w.Owner.Alone(w.marks) {
		merge.DropWhatWasSet(object, manifest, fields.Managers(w.live).Owned(func(m fields.Manager) bool {
			return m.Manager == w.manager() || w.inherit && m.IsInstaller()
		}))
	}
	if whole && !merge.UpdateBody(object, manifest) {
		return nil, apierrors.NewInvalid(manifest.GroupVersionKind().GroupKind(), manifest.GetName(), field.ErrorList{
			field.Forbidden(field.NewPath("spec"), "a Pod is immutable but for its images"),
		})
	}
	for _, path := range w.terms.Yielded {
		fields.Put(object.Object, path, fields.Get(w.live.Object, path))
	}
	w.marks.Put(object)
	if reflect.DeepEqual(object.Object, w.live.Object) {
		return w.live, nil
	}
	merge.Stamp(object, manifest) // The edit that a repair undoes may have removed the stamp.
	merge.OwnWhatIsSet(object, manifest, w.manager(), w.terms.Yielded)
	return w.objects().Update(ctx, object, metav1.UpdateOptions{FieldManager: w.manager()})
}
