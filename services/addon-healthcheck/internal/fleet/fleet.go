// Package fleet holds the hub's clusters and add-ons for the controllers that
// share them, trimmed to what they read, and counts them for Prometheus.
package fleet

import (
	"context"
	"maps"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/shard"
)

// SkipClockCheckAnnotation declares a cluster's clock synced, if it is "true".
const SkipClockCheckAnnotation = "registration.open-cluster-management.io/skip-clock-sync-check"

// Fleet is every cluster on the hub, and the add-ons of this replica's clusters.
type Fleet struct {
	Clusters     *informer.Cache[*clusterv1.ManagedCluster]
	Addons       *informer.Cache[*addonv1alpha1.ManagedClusterAddOn]
	PatchCluster *patcher.Patcher[*clusterv1.ManagedCluster]
	PatchAddon   *patcher.Patcher[*addonv1alpha1.ManagedClusterAddOn]
}

// Watch registers the caches and the fleet's metrics.
func Watch(ctx context.Context, svc *app.Service) (*Fleet, error) {
	if err := svc.Require(ctx, svc.Hub, kubeclient.ManagedClusters, kubeclient.ManagedClusterAddOns); err != nil {
		return nil, err
	}
	clusters, addons := svc.Hub.Cluster.ClusterV1().ManagedClusters(), svc.Hub.Addon.AddonV1alpha1().ManagedClusterAddOns
	f := &Fleet{
		Clusters: informer.New(clusters, informer.Options[*clusterv1.ManagedCluster]{Trim: trimCluster}),
		Addons: shard.Divide(svc.Shard, addons(metav1.NamespaceAll), informer.Options[*addonv1alpha1.ManagedClusterAddOn]{Trim: trimAddon},
			(*addonv1alpha1.ManagedClusterAddOn).GetNamespace),
	}
	f.PatchCluster, f.PatchAddon = patcher.NewFixed(clusters, f.Clusters), patcher.New(addons, f.Addons)
	svc.Watch(f.Clusters, f.Addons)
	return f, prometheus.Register(census{fleet: f, shard: svc.Shard})
}

func trimCluster(cluster *clusterv1.ManagedCluster) {
	maps.DeleteFunc(cluster.Annotations, func(key, _ string) bool { return key != SkipClockCheckAnnotation })
	cluster.Finalizers, cluster.OwnerReferences = nil, nil
	cluster.Spec.ManagedClusterClientConfigs, cluster.Spec.Taints = nil, nil
	cluster.Status = clusterv1.ManagedClusterStatus{Conditions: cluster.Status.Conditions}
}

// trimAddon keeps every condition, because a patch replaces the whole list.
func trimAddon(addon *addonv1alpha1.ManagedClusterAddOn) {
	if !shard.Stray(addon, addon.Namespace) {
		addon.Labels = nil
	}
	addon.Annotations, addon.Finalizers, addon.OwnerReferences = nil, nil, nil
	addon.Spec = addonv1alpha1.ManagedClusterAddOnSpec{}
	addon.Status = addonv1alpha1.ManagedClusterAddOnStatus{Conditions: addon.Status.Conditions, HealthCheck: addon.Status.HealthCheck}
}
