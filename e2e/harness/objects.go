package harness

import (
	"context"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/libs/fixtures"
)

// Apply applies a stream of YAML documents, server-side, and waits until any
// CRDs among them are served. With args, documents is a format for fmt.Sprintf.
func (s *Server) Apply(t testing.TB, documents string, args ...any) {
	t.Helper()
	objects, err := devfleet.Decode(expand(documents, args))
	Check(t, err)
	s.apply(t, objects)
}

// Put is Apply for the builders of package fixtures. It ignores their status.
func (s *Server) Put(t testing.TB, manifests ...fixtures.Manifest) {
	t.Helper()
	objects := make([]*unstructured.Unstructured, len(manifests))
	for i, manifest := range manifests {
		objects[i] = manifest.Unstructured()
		delete(objects[i].Object, "status")
	}
	s.apply(t, objects)
}

// Ref names a builder's object.
func Ref(manifest fixtures.Manifest) ref.Object { return devfleet.RefTo(manifest.Unstructured()) }

func (s *Server) apply(t testing.TB, objects []*unstructured.Unstructured) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Timeout)
	defer cancel()
	for _, object := range objects {
		Check(t, s.Client.Apply(ctx, object))
		if object.GetKind() == "CustomResourceDefinition" {
			Check(t, s.AwaitCRD(ctx, object))
		}
	}
}

// Patch sends a merge patch in YAML or JSON, formatted as for Apply.
func (s *Server) Patch(t testing.TB, object ref.Object, patch string, args ...any) {
	t.Helper()
	Check(t, s.Client.Patch(t.Context(), object, expand(patch, args)))
}

// PatchStatus is Patch for the status subresource. The patch starts at the
// object's root: "status: {readyReplicas: 1}".
func (s *Server) PatchStatus(t testing.TB, object ref.Object, patch string, args ...any) {
	t.Helper()
	Check(t, s.Client.Patch(t.Context(), object, expand(patch, args), "status"))
}

// Delete asks for an object's deletion. WaitGone waits for it.
func (s *Server) Delete(t testing.TB, object ref.Object) {
	t.Helper()
	Check(t, s.Client.Delete(t.Context(), object))
}

// Get reads an object as a T, such as workv1.ManifestWork.
func Get[T any](t testing.TB, s *Server, object ref.Object) *T {
	t.Helper()
	typed, err := get[T](t.Context(), s, object)
	Check(t, err)
	return typed
}

func get[T any](ctx context.Context, s *Server, object ref.Object) (*T, error) {
	found, err := s.Get(ctx, object)
	if err != nil {
		return nil, err
	}
	typed := new(T)
	if u, ok := any(typed).(runtime.Unstructured); ok {
		u.SetUnstructuredContent(found.Object)
		return typed, nil
	}
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, typed)
}

func expand(format string, args []any) string {
	if len(args) == 0 {
		return format
	}
	return fmt.Sprintf(format, args...)
}
