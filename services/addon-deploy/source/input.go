package source

import (
	"context"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
)

// HealthLabelPrefix starts the cluster labels that mirror add-on health. An
// add-on that depended on them would loop, so no source or selector sees them.
const HealthLabelPrefix = api.HealthLabelPrefix

// Input is all that the output of a source may depend on. Make one with [NewInput].
type Input struct {
	// AddOn has its name, UID, labels, annotations and spec, and no status.
	AddOn *addonv1alpha1.ManagedClusterAddOn

	// Cluster has its name, labels, annotations, version and claims. The
	// cluster itself writes the last two: choose no secret or right by them.
	Cluster *clusterv1.ManagedCluster

	// HostingCluster is the same for the hosting cluster that the add-on names.
	// It is nil if there is none.
	HostingCluster *clusterv1.ManagedCluster

	// Configs are the add-on's configs. All of them exist. Only a change to their
	// hash renders again, not one to their metadata.
	Configs config.Set

	// TakeOver is true if the add-on may take objects that are somebody else's, and
	// Recreate if it may delete an object to change an immutable field.
	TakeOver, Recreate bool
	// WorkSizeLimit is the most bytes of manifests in one work, or 0 for the default.
	WorkSizeLimit int
	// HookRevision is the revision whose [Hooks] the add-on last began, or "".
	// HooksPending is true if those are around a delivery, and not finished. A
	// change to either does not render again.
	HookRevision string
	HooksPending bool

	// ClusterScoped are custom kinds that the cluster has reported to have no namespace. They
	// are given only where its agent fails on a manifest that has one.
	ClusterScoped []schema.GroupKind
	// Answer is what a cluster has said of an [Output.Memo] that the hub has lost, or "".
	// The cluster is not trusted.
	Answer string
	// Deployed reads the add-on's works as they are on the hub now, at a request
	// each, for a source that must keep what it generated earlier. A managed
	// cluster can edit the works in its namespace.
	Deployed func(context.Context) ([]*workv1.ManifestWork, error)
}

// NewInput leaves out of the given objects what a source must not depend on.
// hosting may be nil. The result's Deployed finds nothing, until it is replaced.
func NewInput(addon *addonv1alpha1.ManagedClusterAddOn, cluster, hosting *clusterv1.ManagedCluster, configs config.Set) Input {
	meta := stableMeta(addon.ObjectMeta)
	delete(meta.Labels, api.BucketLabel)
	for _, ours := range []string{api.ConfigsAnnotation, api.HookStepAnnotation, api.HooksFirstAnnotation, api.AdmittedAnnotation, api.DependentsAnnotation} {
		delete(meta.Annotations, ours)
	}
	revision, step, begun := strings.Cut(addon.Annotations[api.HookStepAnnotation], "/")
	return Input{
		HookRevision:   revision,
		HooksPending:   begun && step != api.HookStepsDone && !strings.HasPrefix(step, api.HookStepsPreDelete),
		AddOn:          &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: meta, Spec: addon.Spec},
		Cluster:        stableCluster(cluster),
		HostingCluster: stableCluster(hosting),
		Configs:        configs,
		Deployed:       func(context.Context) ([]*workv1.ManifestWork, error) { return nil, nil },
	}
}

func stableCluster(cluster *clusterv1.ManagedCluster) *clusterv1.ManagedCluster {
	if cluster == nil {
		return nil
	}
	stable := &clusterv1.ManagedCluster{ObjectMeta: stableMeta(cluster.ObjectMeta)}
	maps.DeleteFunc(stable.Labels, func(key, _ string) bool { return strings.HasPrefix(key, HealthLabelPrefix) })
	stable.Status.Version = cluster.Status.Version
	stable.Status.ClusterClaims = cluster.Status.ClusterClaims
	return stable
}

func stableMeta(meta metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:        meta.Name,
		Namespace:   meta.Namespace,
		UID:         meta.UID,
		Labels:      maps.Clone(meta.Labels),
		Annotations: maps.Clone(meta.Annotations),
	}
}
