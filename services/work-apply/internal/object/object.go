// Package object writes and releases single objects on the managed cluster.
// Every change follows a read of the object and holds only if the object is
// still as it was read, so replicas and works that share one need no lock.
package object

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
)

// attempts bounds how often a write is tried while others keep overtaking it.
const attempts = 4

// ErrPaused says that an object was left alone because it is annotated so.
var ErrPaused = errors.New("paused by the annotation " + api.PausedAnnotation + " on the managed cluster")

// Paused reports whether the emergency brake is on for an object.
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

func remove(ctx context.Context, client dynamic.ResourceInterface, live *unstructured.Unstructured) error {
	return client.Delete(ctx, live.GetName(), metav1.DeleteOptions{
		PropagationPolicy: new(metav1.DeletePropagationBackground),
		Preconditions:     &metav1.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())},
	})
}

// Ownership is whether a work's record should own an object.
type Ownership struct {
	Record metav1.OwnerReference
	Owns   bool
}

func (o Ownership) isRecord(owner metav1.OwnerReference) bool { return owner.UID == o.Record.UID }

func (o Ownership) holdsIn(owners []metav1.OwnerReference) bool {
	return slices.ContainsFunc(owners, o.isRecord) == o.Owns
}

// in returns owners with the record added or removed.
func (o Ownership) in(owners []metav1.OwnerReference) []metav1.OwnerReference {
	switch {
	case o.holdsIn(owners):
		return owners
	case o.Owns:
		return append(owners, o.Record)
	case len(owners) == 1:
		return nil
	default:
		return slices.DeleteFunc(owners, o.isRecord)
	}
}

// patch makes the ownership hold, and changes nothing else.
func (o Ownership) patch(ctx context.Context, client dynamic.ResourceInterface, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if o.holdsIn(live.GetOwnerReferences()) {
		return live, nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"uid":             live.GetUID(),
		"resourceVersion": live.GetResourceVersion(),
		"ownerReferences": o.in(live.GetOwnerReferences()),
	}})
	if err != nil {
		return nil, err
	}
	return client.Patch(ctx, live.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: workv1.DefaultFieldManager})
}

// recordOwners returns the owners that are the records of works.
func recordOwners(object metav1.Object) []metav1.OwnerReference {
	return slices.DeleteFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return owner.Kind != "AppliedManifestWork" || owner.APIVersion != workv1.GroupVersion.String()
	})
}
