// Package object writes and removes single objects on the managed cluster.
// Every change follows a read of the object and holds only if the object is
// still as it was read, so replicas and owners that share one need no lock.
package object

import (
	"context"
	"errors"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier/internal/ownership"
)

const (
	// attempts bounds how often a write is tried while others keep overtaking it.
	attempts = 4
	// bookkeeper is the field manager of writes that do not make an object ours.
	bookkeeper = "pennant"
)

// ErrPaused says that an object was left alone because it is annotated so.
var ErrPaused = errors.New("paused by the annotation " + api.PausedAnnotation + " on the managed cluster")

// Paused reports whether an object is paused.
func Paused(object metav1.Object) bool {
	return object.GetAnnotations()[api.PausedAnnotation] == "true"
}

// overtaken reports whether another write came between our read and our write.
// A conflict between field managers is a 409 too, but trying again is futile.
func overtaken(err error) bool {
	return apierrors.IsAlreadyExists(err) ||
		apierrors.IsConflict(err) && !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}

// get returns nil for an absent object.
func get(ctx context.Context, client dynamic.ResourceInterface, name string) (*unstructured.Unstructured, error) {
	live, err := client.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

func remove(ctx context.Context, client dynamic.ResourceInterface, live *unstructured.Unstructured, dependents metav1.DeletionPropagation) error {
	return client.Delete(ctx, live.GetName(), metav1.DeleteOptions{
		PropagationPolicy: &dependents,
		Preconditions:     &metav1.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())},
	})
}

// patchMetadata changes some of an object's metadata, and nothing else.
func patchMetadata(ctx context.Context, client dynamic.ResourceInterface, live *unstructured.Unstructured, changes map[string]any) (*unstructured.Unstructured, error) {
	metadata := map[string]any{"uid": live.GetUID(), "resourceVersion": live.GetResourceVersion()}
	maps.Copy(metadata, changes)
	patch, err := json.Marshal(map[string]any{"metadata": metadata})
	if err != nil {
		return nil, err
	}
	return client.Patch(ctx, live.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: bookkeeper})
}

// mark gives an object these marks, unless it has them.
func mark(ctx context.Context, client dynamic.ResourceInterface, live *unstructured.Unstructured, marks ownership.Marks) (*unstructured.Unstructured, error) {
	if marks.Equal(ownership.Of(live)) {
		return live, nil
	}
	return patchMetadata(ctx, client, live, map[string]any{"ownerReferences": marks.OwnersIn(live), "annotations": marks.Annotations()})
}
