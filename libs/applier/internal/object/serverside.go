package object

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"pennant.dev/pennant/libs/applier/internal/fields"
	"pennant.dev/pennant/libs/applier/internal/ignorefields"
	"pennant.dev/pennant/libs/applier/internal/merge"
	"pennant.dev/pennant/libs/applier/internal/ownership"
	"pennant.dev/pennant/libs/telemetry"
)

// serverSideApply applies the manifest, and turns to a plain write where only
// the way of merging is at fault: a list with two elements of one key, or a
// leftover that rules out a new field, as a defaulted rollingUpdate does Recreate.
func (w writer) serverSideApply(ctx context.Context) (*unstructured.Unstructured, error) {
	config := cmp.Or(w.Strategy.ServerSideApply, &workv1.ServerSideApplyConfig{})
	w.Strategy.ServerSideApply = config
	plan, err := ignorefields.New(ctx, merge.ForApply(w.Manifest), config.IgnoreFields)
	if err != nil {
		return nil, err
	}
	if w.live != nil {
		if w.live, err = w.gatherFields(ctx); err != nil {
			return nil, err
		}
	}
	applied, err := w.apply(ctx, plan)
	switch {
	case err == nil && w.outgrowsHelm(applied):
		w.live, w.inherit = applied, true
		return w.serverSideApply(ctx)
	case !refusesField(err) && (err == nil || !strings.Contains(err.Error(), "duplicate entries for key")):
		return applied, err
	case w.live == nil:
		return w.create(ctx, plan.Whole(nil, false))
	case merge.MetadataOnly(w.Manifest) || !config.Force && w.othersHaveFields():
		return nil, err
	}
	return w.update(ctx, plan.Whole(w.live, w.Settled))
}

func (w writer) apply(ctx context.Context, plan *ignorefields.Plan) (*unstructured.Unstructured, error) {
	object := plan.Object(w.live, w.manager(), w.Settled)
	marks := w.marks
	if w.live == nil {
		w.announceRun(object)
	} else {
		object.SetUID(w.live.GetUID())
		object.SetResourceVersion(w.live.GetResourceVersion())
		merge.ForDropped(object, w.live, fields.Managers(w.live).Owned(w.isOurs))
		marks.Release = ownership.Of(object).Release
	}
	for _, path := range w.terms.Yielded {
		fields.Put(object.Object, path, nil)
	}
	// Works share a field manager, so an apply would drop the marks that it omits.
	marks.Put(object)
	telemetry.CarryApplied(ctx, object, w.live, w.Settled)
	return w.objects().Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: w.manager(), Force: w.Strategy.ServerSideApply.Force})
}

func (w writer) isOurs(m fields.Manager) bool { return m.Applies(w.manager()) }

// notInherited are fields that no manifest's absence should remove.
var notInherited = fieldpath.NewSet(
	fieldpath.MakePathOrDie("metadata", "finalizers"), fieldpath.MakePathOrDie("metadata", "ownerReferences"), fieldpath.MakePathOrDie("status"),
)

// gatherFields makes us the only owner of what earlier manifests set, since an
// apply removes no field that another manager owns too. Those are the fields of
// our own plain writes, of an installer that we follow, and those that a person
// or an installer set to the same value as we did.
func (w writer) gatherFields(ctx context.Context) (*unstructured.Unstructured, error) {
	if !w.Owner.Alone(w.marks) {
		return w.live, nil // The fields may be another work's.
	}
	managers, renamed := fields.Managers(w.live), false
	for i, m := range managers {
		if stored := merge.StoredFields(w.live, m.Set); (w.isOurs(m) || w.inherit) && !stored.Equals(m.Set) {
			managers[i].Set, renamed = stored, true
		}
	}
	ours, updated := managers.Owned(w.isOurs), w.live.GetAnnotations()[merge.HashAnnotation] != ""
	heir := metav1.ManagedFieldsEntry{Manager: w.manager(), Operation: metav1.ManagedFieldsOperationApply, APIVersion: w.live.GetAPIVersion()}
	managers, given := managers.Give(heir, func(m fields.Manager) *fieldpath.Set {
		plainWrite := m.Operation == metav1.ManagedFieldsOperationUpdate && (m.Manager == w.manager() || m.Manager == workv1.DefaultFieldManager)
		switch {
		case updated && plainWrite, w.inherit && m.IsInstaller():
			return m.Set.RecursiveDifference(notInherited)
		case !w.Settled && w.Strategy.ServerSideApply.Force && (m.IsPerson() || m.IsInstaller()):
			return ours.Difference(helmMark)
		}
		return nil
	})
	if !given && !renamed {
		return w.live, nil
	}
	return patchMetadata(ctx, w.objects(), w.live, map[string]any{"managedFields": managers.Entries()})
}

var helmMark = fieldpath.NewSet(fields.Annotation("meta.helm.sh/release-name"))

// outgrowsHelm reports whether a new manifest has just been applied to an object
// that we own without having inherited Helm's fields. That waits for a real
// change, because removing Helm's leftovers may restart pods.
func (w writer) outgrowsHelm(applied *unstructured.Unstructured) bool {
	if w.Owner.AddOn == "" || w.live == nil || w.inherit || w.Settled || !w.Owner.Alone(w.marks) {
		return false
	}
	after := fields.Managers(applied)
	if !slices.ContainsFunc(after, func(m fields.Manager) bool { return !w.isOurs(m) && !m.Set.Intersection(helmMark).Empty() }) {
		return false
	}
	return merge.Hash(w.live) != merge.Hash(applied) || !reflect.DeepEqual(w.live.GetLabels(), applied.GetLabels())
}

// othersHaveFields reports whether a plain write could overwrite another manager.
func (w writer) othersHaveFields() bool {
	theirs := fields.Managers(w.live).Owned(func(m fields.Manager) bool { return m.Manager != w.manager() && m.Subresource != "status" })
	return !theirs.RecursiveDifference(fieldpath.NewSet(fieldpath.MakePathOrDie("metadata"))).Empty()
}
