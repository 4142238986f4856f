package object

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/work-apply/internal/ignorefields"
	"pennant.dev/pennant/services/work-apply/internal/merge"
)

func (r Request) serverSideApply(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	config := cmp.Or(r.Strategy.ServerSideApply, &workv1.ServerSideApplyConfig{})
	manager := cmp.Or(config.FieldManager, workv1.DefaultFieldManager)

	manifest := r.Manifest.DeepCopy()
	dropNullCreationTimestamps(manifest.Object)
	unstructured.RemoveNestedField(manifest.Object, "metadata", "annotations", merge.HashAnnotation)
	plan, err := ignorefields.New(ctx, manifest, config.IgnoreFields)
	if err != nil {
		return nil, err
	}
	if live == nil {
		err = r.BeforeCreate(ctx)
	} else {
		live, err = r.inheritFromUpdate(ctx, live, manager)
	}
	if err != nil {
		return nil, err
	}

	object := plan.Object(live, manager, r.Settled)
	owners := object.GetOwnerReferences()
	if live != nil {
		object.SetUID(live.GetUID())
		object.SetResourceVersion(live.GetResourceVersion())
		// Works share a field manager, so an apply would drop the owners that it omits.
		for _, owner := range recordOwners(live) {
			if !slices.ContainsFunc(owners, Ownership{Record: owner}.isRecord) {
				owners = append(owners, owner)
			}
		}
	}
	object.SetOwnerReferences(r.Ownership.in(owners))
	applied, err := r.Client.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: manager, Force: config.Force})
	if err != nil {
		return nil, err
	}
	// An apply cannot remove an owner that was added in another way.
	return r.Ownership.patch(ctx, r.Client, applied)
}

// inheritFromUpdate hands the manager the fields that the Update strategy
// wrote, so that a work that switches strategy does not conflict with itself.
// The apply that follows drops the annotation, so this happens once. On a
// shared object the fields may be another work's.
func (r Request) inheritFromUpdate(ctx context.Context, live *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error) {
	_, updated := live.GetAnnotations()[merge.HashAnnotation]
	shared := len(Ownership{Record: r.Ownership.Record}.in(recordOwners(live))) > 0
	if !updated || shared {
		return live, nil
	}
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, sets.New(workv1.DefaultFieldManager), manager)
	if err != nil || patch == nil {
		return live, err
	}
	return r.Client.Patch(ctx, live.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{})
}

// dropNullCreationTimestamps removes what Go's encoder leaves in every embedded
// ObjectMeta, and what makes each apply look like a change.
func dropNullCreationTimestamps(value any) {
	switch value := value.(type) {
	case map[string]any:
		if value["creationTimestamp"] == nil {
			delete(value, "creationTimestamp")
		}
		for _, child := range value {
			dropNullCreationTimestamps(child)
		}
	case []any:
		for _, child := range value {
			dropNullCreationTimestamps(child)
		}
	}
}
