package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
)

const (
	managedName      = "managed"
	addonNamespace   = "open-cluster-management-agent-addon"
	clusterAvailable = clusterv1.ManagedClusterConditionAvailable
	addonAvailable   = addonv1alpha1.ManagedClusterAddOnConditionAvailable
)

func clusterName(i int) string { return fmt.Sprint("cluster", i+1) }

// numbered names n objects in the managed cluster's hub namespace.
func numbered(prefix string, n int) []cache.ObjectName {
	names := make([]cache.ObjectName, n)
	for i := range names {
		names[i] = cache.NewObjectName(managedName, fmt.Sprint(prefix, i+1))
	}
	return names
}

// manifests returns a Deployment and a ConfigMap, as every work and add-on here has.
func manifests(name, version, payload string) []workv1.Manifest {
	deployment := fmt.Appendf(nil, `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":%q,"namespace":%q},
"spec":{"replicas":1,"selector":{"matchLabels":{"app":%[1]q}},"template":{"metadata":{"labels":{"app":%[1]q}},
"spec":{"containers":[{"name":"agent","image":"localhost/agent:%[3]s"}]}}}}`, name, addonNamespace, version)
	configMap := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q,"namespace":%q},"data":{"config":%q}}`,
		name, addonNamespace, payload)
	return []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: deployment}}, {RawExtension: runtime.RawExtension{Raw: configMap}}}
}

// newWork returns a work that asks for the well-known status of its Deployment.
func newWork(namespace, name string, manifests []workv1.Manifest) *workv1.ManifestWork {
	return &workv1.ManifestWork{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: workv1.ManifestWorkSpec{
			Workload: workv1.ManifestsTemplate{Manifests: manifests},
			ManifestConfigs: []workv1.ManifestConfigOption{{
				ResourceIdentifier: workv1.ResourceIdentifier{Group: "apps", Resource: "deployments", Namespace: addonNamespace, Name: name},
				FeedbackRules:      []workv1.FeedbackRule{{Type: workv1.WellKnownStatusType}},
			}},
		},
	}
}

func (r *rig) createWork(ctx context.Context, work *workv1.ManifestWork) error {
	_, err := r.hub.Works.WorkV1().ManifestWorks(work.Namespace).Create(ctx, work, metav1.CreateOptions{})
	return err
}

// createCluster makes a cluster that exists only on the hub. An accepted one
// owes a heartbeat, but none within the time of a run.
func (r *rig) createCluster(ctx context.Context, name string, accepted bool) error {
	object := metav1.ObjectMeta{Name: name}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{clusterv1.ClusterNameLabelKey: name}}}
	if _, err := r.hub.Kube.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return err
	}
	cluster := &clusterv1.ManagedCluster{ObjectMeta: object, Spec: clusterv1.ManagedClusterSpec{HubAcceptsClient: accepted, LeaseDurationSeconds: 3600}}
	_, err := r.hub.Clusters.ClusterV1().ManagedClusters().Create(ctx, cluster, metav1.CreateOptions{})
	return err
}

func (r *rig) createAddon(ctx context.Context, cluster, name string) error {
	addon := &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := r.hub.Addons.AddonV1alpha1().ManagedClusterAddOns(cluster).Create(ctx, addon, metav1.CreateOptions{})
	return err
}

func conditionJSON(conditionType string, status metav1.ConditionStatus, reason string) string {
	return fmt.Sprintf(`{"type":%q,"status":%q,"reason":%q,"message":"Set by the benchmark.","lastTransitionTime":%q}`,
		conditionType, status, reason, time.Now().UTC().Format(time.RFC3339))
}

func conditionPatch(conditionType string, status metav1.ConditionStatus, reason string) []byte {
	return fmt.Appendf(nil, `{"status":{"conditions":[%s]}}`, conditionJSON(conditionType, status, reason))
}

func (r *rig) setCluster(ctx context.Context, name string, available metav1.ConditionStatus, reason string) error {
	_, err := r.hub.Clusters.ClusterV1().ManagedClusters().
		Patch(ctx, name, types.MergePatchType, conditionPatch(clusterAvailable, available, reason), metav1.PatchOptions{}, "status")
	return err
}

func (r *rig) setAddon(ctx context.Context, cluster, name string, available metav1.ConditionStatus, reason string) error {
	_, err := r.hub.Addons.AddonV1alpha1().ManagedClusterAddOns(cluster).
		Patch(ctx, name, types.MergePatchType, conditionPatch(addonAvailable, available, reason), metav1.PatchOptions{}, "status")
	return err
}

// observeAddons follows the reason of every add-on's Available condition.
func (r *rig) observeAddons(ctx context.Context) (*observer, error) {
	return observe(ctx, r.hub.Addons.AddonV1alpha1().ManagedClusterAddOns(""), func(addon *addonv1alpha1.ManagedClusterAddOn) string {
		if available := meta.FindStatusCondition(addon.Status.Conditions, addonAvailable); available != nil {
			return available.Reason
		}
		return ""
	})
}
