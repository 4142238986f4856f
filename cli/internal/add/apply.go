package add

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/cli/internal/hub"
)

const fieldManager = "kubectl-pennant-add"

// Apply creates the objects, or updates those that an earlier call made. It tries
// them all first, so that a refusal leaves nothing half done, and changes no field
// that somebody else has set.
func Apply(ctx context.Context, h *hub.Hub, objects []*unstructured.Unstructured) error {
	for _, dryRun := range [][]string{{metav1.DryRunAll}, nil} {
		for _, object := range objects {
			kind := object.GroupVersionKind()
			client := h.Dynamic.Resource(kind.GroupVersion().WithResource(strings.ToLower(kind.Kind) + "s")).Namespace(object.GetNamespace())
			_, err := client.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: fieldManager, DryRun: dryRun})
			if apierrors.IsConflict(err) {
				return fmt.Errorf("%s %s exists, and somebody else has set it otherwise: choose another name, or edit it where it came from: %w", kind.Kind, object.GetName(), err)
			} else if err != nil {
				return fmt.Errorf("applying %s %s: %w", kind.Kind, object.GetName(), err)
			}
		}
	}
	return nil
}

// Warnings says if a selector matches no cluster. A user who may not list clusters gets none.
func Warnings(ctx context.Context, h *hub.Hub, selector string) []string {
	if found, err := h.Clusters.List(ctx, metav1.ListOptions{LabelSelector: selector, Limit: 1}); err != nil || len(found.Items) > 0 || found.Continue != "" {
		return nil
	}
	return []string{fmt.Sprintf("no cluster matches %q yet. To see their labels: kubectl get managedclusters --show-labels", selector)}
}
