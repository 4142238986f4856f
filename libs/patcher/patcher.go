// Package patcher makes a controller's writes: one request, only on change, and
// under the uid and resourceVersion of the object that the decision was made on.
// A patch holds only what an edit changed, so other writers' fields, and fields
// that the cache trimmed, stay as they are. Each result goes into the cache and
// into the reconcile's trace.
package patcher

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/telemetry"
)

// patchOptions spare the server a search for unknown and repeated fields, which takes it
// another pass over each patch. What was encoded from a Go type has neither.
var patchOptions = metav1.PatchOptions{FieldValidation: metav1.FieldValidationIgnore}

// Client is the part of a typed client that writes.
type Client[T informer.Object] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (T, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}

// Patcher writes objects of one kind. Its methods never modify their argument,
// and return the newest object known: the server's, or the argument if nothing
// was written. Pass that on to the next write.
type Patcher[T informer.Object] struct {
	client func(namespace string) Client[T]
	cache  *informer.Cache[T]
}

// New returns a patcher for a namespaced kind:
//
//	patcher.New(hub.Work.WorkV1().ManifestWorks, works)
func New[T informer.Object, C Client[T]](client func(namespace string) C, cache *informer.Cache[T]) *Patcher[T] {
	return &Patcher[T]{client: func(namespace string) Client[T] { return client(namespace) }, cache: cache}
}

// NewFixed returns a patcher for a cluster-scoped kind, or for one namespace.
func NewFixed[T informer.Object](client Client[T], cache *informer.Cache[T]) *Patcher[T] {
	return New(func(string) Client[T] { return client }, cache)
}

// Status writes what edit changes in the status of a copy of obj.
func (p *Patcher[T]) Status(ctx context.Context, obj T, edit func(T)) (T, error) {
	edited := clone(obj)
	edit(edited)
	patch, transitions, err := statusPatch(obj, edited)
	if err != nil || patch == nil {
		return obj, failure("encoding the status of", obj, err)
	}
	// Trace context only rides on a write that is made anyway.
	ctx, write := telemetry.StartWrite(ctx, "patch")
	if write.CarryStatus(obj, edited) {
		if patch, _, err = statusPatch(obj, edited); err != nil || patch == nil {
			return obj, failure("encoding the status of", obj, err)
		}
	}
	written, err := p.client(obj.GetNamespace()).Patch(ctx, obj.GetName(), types.MergePatchType, patch, patchOptions, "status")
	if err != nil {
		write.End(ctx, obj, err)
		return obj, failure("writing the status of", obj, err)
	}
	p.cache.Wrote(written)
	write.EndStatus(ctx, obj, written, transitions)
	return written, nil
}

// Patch writes what edit changes outside the status of a copy of obj.
func (p *Patcher[T]) Patch(ctx context.Context, obj T, edit func(T)) (T, error) {
	edited := clone(obj)
	edit(edited)
	ctx, write := telemetry.StartWrite(ctx, "patch")
	patch, err := objectPatch(obj, edited, write.Carry)
	if err != nil || patch == nil {
		return obj, failure("encoding", obj, err)
	}
	written, err := p.client(obj.GetNamespace()).Patch(ctx, obj.GetName(), types.MergePatchType, patch, patchOptions)
	write.End(ctx, obj, err)
	if err != nil {
		return obj, failure("patching", obj, err)
	}
	p.cache.Wrote(written)
	return written, nil
}

// AddFinalizer adds a finalizer that obj lacks.
func (p *Patcher[T]) AddFinalizer(ctx context.Context, obj T, finalizer string) (T, error) {
	if slices.Contains(obj.GetFinalizers(), finalizer) {
		return obj, nil
	}
	return p.Patch(ctx, obj, func(obj T) { obj.SetFinalizers(append(obj.GetFinalizers(), finalizer)) })
}

// RemoveFinalizers drops finalizers. An object that is already gone is no error.
func (p *Patcher[T]) RemoveFinalizers(ctx context.Context, obj T, finalizers ...string) (T, error) {
	written, err := p.Patch(ctx, obj, func(obj T) {
		obj.SetFinalizers(slices.DeleteFunc(obj.GetFinalizers(), func(f string) bool { return slices.Contains(finalizers, f) }))
	})
	if apierrors.IsNotFound(err) {
		return obj, nil
	}
	return written, err
}

// Create creates obj.
func (p *Patcher[T]) Create(ctx context.Context, obj T) (T, error) {
	ctx, write := telemetry.StartWrite(ctx, "create")
	desired := clone(obj)
	write.Carry(desired)
	written, err := p.client(obj.GetNamespace()).Create(ctx, desired, metav1.CreateOptions{})
	write.End(ctx, obj, err)
	if err != nil {
		return obj, failure("creating", obj, err)
	}
	p.cache.Wrote(written)
	return written, nil
}

// Delete deletes exactly this version of obj, unless it is terminating or gone.
func (p *Patcher[T]) Delete(ctx context.Context, obj T) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	ctx, write := telemetry.StartWrite(ctx, "delete")
	err := p.client(obj.GetNamespace()).Delete(ctx, obj.GetName(), metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	write.End(ctx, obj, err)
	if err != nil && !apierrors.IsNotFound(err) {
		return failure("deleting", obj, err)
	}
	p.cache.Deleted(obj)
	return nil
}

func clone[T informer.Object](obj T) T { return obj.DeepCopyObject().(T) }

func failure(doing string, obj metav1.Object, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", doing, cache.MetaObjectToName(obj), err)
}
