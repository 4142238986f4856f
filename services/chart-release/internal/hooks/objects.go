package hooks

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

const (
	fieldManager = "helm"
	ttlField     = "ttlSecondsAfterFinished"
)

func (r Runner) runPrefix(index int) string {
	return fmt.Sprintf("%s/%s/%s/%d/", r.AddOn, r.Revision.ID, r.Event, index)
}

// made reports whether some attempt at a hook created an object.
func (r Runner) made(live *unstructured.Unstructured, index int) bool {
	return strings.HasPrefix(live.GetAnnotations()[api.HookRunAnnotation], r.runPrefix(index))
}

// manifest returns a hook as one attempt creates it.
func (r Runner) manifest(ctx context.Context, index, attempt int) (*manifest.Manifest, error) {
	object, prefix := r.Hooks[index].Object.DeepCopy(), r.runPrefix(index)
	annotations := object.GetAnnotations()
	annotations[api.HookRunAnnotation] = fmt.Sprint(prefix, attempt)
	object.SetAnnotations(annotations)
	if object.GetName() == "" {
		// A name that the server chose could not be found again after a crash.
		object.SetName(fmt.Sprintf("%.58s%.5s", object.GetGenerateName(), fmt.Sprintf("%x", sha256.Sum256([]byte(prefix)))))
	}
	if helmrelease.Runs(r.Hooks[index]) {
		// A Job must not go before its end is stored. It gets the field back then.
		unstructured.RemoveNestedField(object.Object, "spec", ttlField)
	}
	m := manifest.New(object, r.Revision.Release.Namespace)
	r.Resolve(ctx, []*manifest.Manifest{m})
	return m, m.Err
}

func (r Runner) client(m *manifest.Manifest) dynamic.ResourceInterface {
	return r.Client.Resource(m.Resource()).Namespace(m.Meta.Namespace)
}

// get returns nil for an object that does not exist.
func (r Runner) get(ctx context.Context, m *manifest.Manifest) (*unstructured.Unstructured, error) {
	live, err := r.client(m).Get(ctx, m.Meta.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

// create is false while an earlier object of the hook's name has yet to go.
func (r Runner) create(ctx context.Context, h render.Hook, m *manifest.Manifest) (created bool, err error) {
	live, err := r.get(ctx, m)
	switch {
	case err != nil:
		return false, err
	case live == nil:
	case live.GetAnnotations()[api.HookRunAnnotation] == m.Object.GetAnnotations()[api.HookRunAnnotation]:
		return true, nil
	case !r.TakeOver && !r.owns(live) && live.GetKind() == "Namespace":
		return true, nil // A namespace is shared.
	case !r.TakeOver && !r.owns(live):
		return false, &applier.Conflict{Object: m.ID(), OtherOwner: "something other than this release"}
	case replaces(h) || live.GetDeletionTimestamp() != nil:
		if err := r.remove(ctx, m, live.GetUID()); err != nil {
			return false, err
		}
		if left := r.Judge(ctx, m, time.Now()); left.Exists || left.Err != nil {
			return false, left.Err
		}
	}
	live, err = r.client(m).Apply(ctx, m.Meta.Name, m.Object, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		refusal.ErrStatus.Message = m.Redact(refusal.ErrStatus.Message)
	}
	if err != nil {
		return false, err
	}
	telemetry.Changed(ctx, "hook", live)
	return true, nil
}

// replaces reports whether a hook's earlier object is deleted first. A Job or Pod could
// not run otherwise, and what holds data is never deleted just to be created again.
func replaces(h render.Hook) bool {
	return helmrelease.Runs(h) || has(h, releasev1.HookBeforeHookCreation) && !render.Outlives(h.Object.GroupVersionKind().GroupKind(), nil)
}

func has(h render.Hook, policy releasev1.HookDeletePolicy) bool {
	return slices.Contains(h.DeletePolicies, string(policy))
}

// owns reports whether an object in a hook's place is the release's. Helm marks no hook
// with its release, so one that says nothing to the contrary counts.
func (r Runner) owns(live *unstructured.Unstructured) bool {
	annotations, release := live.GetAnnotations(), r.Revision.Release
	if addon, _, marked := strings.Cut(annotations[api.HookRunAnnotation], "/"); marked {
		return addon == r.AddOn
	}
	if name := annotations[render.ReleaseNameAnnotation]; name != "" {
		return name == release.Name && annotations[render.ReleaseNamespaceAnnotation] == release.Namespace
	}
	holder := strings.TrimPrefix(cmp.Or(annotations[api.HeldByAnnotation], annotations[api.LeftByAnnotation]), "release:")
	if holder != "" {
		return holder == r.AddOn
	}
	return render.IsHook(live) && cmp.Or(live.GetLabels()["app.kubernetes.io/instance"], release.Name) == release.Name
}

func (r Runner) remove(ctx context.Context, m *manifest.Manifest, uid types.UID) error {
	err := r.client(m).Delete(ctx, m.Meta.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func hasTTL(job *unstructured.Unstructured) bool {
	_, set, _ := unstructured.NestedInt64(job.Object, "spec", ttlField)
	return set
}

// tidy follows the delete policies of the hooks that an attempt has been through.
func (r Runner) tidy(ctx context.Context, p state.Progress) error {
	for i, h := range slices.Backward(r.Hooks[:min(p.Next+1, len(r.Hooks))]) {
		policy := releasev1.HookSucceeded
		if i == p.Next {
			policy = releasev1.HookFailed
		}
		ttl, expires, _ := unstructured.NestedInt64(h.Object.Object, "spec", ttlField)
		goes := has(h, policy) && !render.IsCRD(h.Object)
		if !goes && (!expires || !helmrelease.Runs(h)) || helmrelease.Skipped(h, r.Event, r.Skip) {
			continue
		}
		m, err := r.manifest(ctx, i, p.Attempt)
		if err != nil {
			return err
		}
		live, err := r.get(ctx, m)
		switch {
		case live == nil || !r.made(live, i):
		case live.GetDeletionTimestamp() != nil:
		case goes:
			err = r.remove(ctx, m, live.GetUID())
		case !hasTTL(live):
			patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{%q:%d}}`, live.GetUID(), ttlField, ttl)
			_, err = r.client(m).Patch(ctx, m.Meta.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
