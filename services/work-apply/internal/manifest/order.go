package manifest

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// stages lists kinds so that what an object needs comes before it. All other
// kinds come last.
var stages = [][]string{
	{"PriorityClass", "Namespace", "CustomResourceDefinition", "StorageClass", "PersistentVolume", "PodSecurityPolicy"},
	{"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"},
	{"NetworkPolicy", "ResourceQuota", "LimitRange", "PodDisruptionBudget", "ServiceAccount"},
	{"Secret", "ConfigMap", "PersistentVolumeClaim"},
	{"Service"},
	{"DaemonSet", "Pod", "ReplicationController", "ReplicaSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob"},
	{
		"APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	},
}

var stageOfResource = func() map[string]int {
	index := map[string]int{}
	for stage, kinds := range stages {
		for _, kind := range kinds {
			index[plural(kind)] = stage
		}
	}
	return index
}()

// Stage says when objects of a resource are applied; lower goes first. They
// are removed in the opposite order.
func Stage(resource string) int {
	if stage, ok := stageOfResource[resource]; ok {
		return stage
	}
	return len(stages)
}

// InApplyOrder returns the manifests by stage, and within a stage in spec order.
func InApplyOrder(manifests []*Manifest) []*Manifest {
	return slices.SortedStableFunc(slices.Values(manifests), func(a, b *Manifest) int {
		return cmp.Compare(Stage(a.Meta.Resource), Stage(b.Meta.Resource))
	})
}

// plural guesses a kind's resource. It is right for every kind in stages.
func plural(kind string) string {
	resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	return resource.Resource
}
