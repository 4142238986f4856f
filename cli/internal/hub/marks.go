package hub

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/heartbeat"
)

// Stock reports whether stock OCM's registration looks after a cluster.
func Stock(cluster *Cluster) bool {
	return slices.Contains(cluster.Finalizers, clusterv1.ManagedClusterFinalizer) && !Standalone(cluster)
}

// Standalone reports whether a cluster was joined by this CLI, or with a join token.
func Standalone(cluster *Cluster) bool {
	_, joined := cluster.Annotations[api.CredentialExpiresAnnotation]
	return joined || cluster.Annotations[api.IdentityAnnotation] != ""
}

// ExpiryNotice is how long before a credential expires that it is reported.
const ExpiryNotice = 30 * 24 * time.Hour

// CredentialExpiry returns when a cluster's hub credential ends, if that is known.
func CredentialExpiry(cluster *Cluster) (time.Time, bool) {
	expires, err := time.Parse(time.RFC3339, cluster.Annotations[api.CredentialExpiresAnnotation])
	return expires, err == nil
}

// Available reports whether a cluster's agents can be expected to act.
func Available(cluster *Cluster) bool {
	available := heartbeat.Availability(cluster)
	return available != nil && available.Status == metav1.ConditionTrue
}

// Paused reports whether an add-on or a definition is paused.
func Paused(object metav1.Object) bool {
	return object.GetAnnotations()[api.PausedAnnotation] == "true"
}

// Frozen reports whether an add-on or its definition is paused. definition may be nil.
func Frozen(addon *AddOn, definition *Definition) bool {
	return Paused(addon) || definition != nil && Paused(definition)
}

// Adopted reports whether a definition, which may be nil, is handed to Pennant
// on a hub where stock OCM runs.
func Adopted(definition *Definition) bool {
	return definition != nil && definition.Annotations[api.ManagedAnnotation] == "true"
}

// Patcher is the Patch method of a typed client.
type Patcher[T any] func(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (T, error)

// Merge sends a merge patch.
func Merge[T any](ctx context.Context, patch Patcher[T], name string, content map[string]any) (T, error) {
	encoded, _ := json.Marshal(content) // Callers pass only maps, strings and API types.
	return patch(ctx, name, types.MergePatchType, encoded, metav1.PatchOptions{})
}

// Annotate sets annotations on an object, and removes those whose value is nil.
// It fails if another object has taken the name.
func Annotate[T metav1.Object](ctx context.Context, patch Patcher[T], object T, annotations map[string]*string) (T, error) {
	return Merge(ctx, patch, object.GetName(), map[string]any{
		"metadata": map[string]any{"uid": object.GetUID(), "annotations": annotations},
	})
}
