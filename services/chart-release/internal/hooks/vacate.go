package hooks

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/render"
)

// Vacate leaves what a release's hooks created to the add-on's works. Jobs and Pods are
// deleted, as a work would take one that has finished for a run of its own.
func (r Runner) Vacate(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		r.Hooks = []render.Hook{render.HookOf(object)}
		m, err := r.manifest(ctx, 0, 0)
		if kubeclient.MayPass(err, 0) {
			return err
		} else if err != nil {
			continue // Nothing of a kind that is not served is there.
		}
		live, err := r.get(ctx, m)
		switch {
		case live == nil || !strings.HasPrefix(live.GetAnnotations()[api.HookRunAnnotation], r.AddOn+"/"):
		case helmrelease.Runs(r.Hooks[0]):
			err = r.remove(ctx, m, live.GetUID())
		default:
			patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:null,%q:%q}}}`, live.GetUID(), api.HookRunAnnotation, api.LeftByAnnotation, "release:"+r.AddOn)
			_, err = r.client(m).Patch(ctx, m.Meta.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("leaving the hook %s %s to the hub: %w", m.Meta.Kind, m.Meta.Name, err)
		}
	}
	return nil
}
