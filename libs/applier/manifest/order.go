package manifest

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// stages lists kinds so that what an object needs comes before it. All other
// kinds come last.
var stages = [...][]string{
	{"PriorityClass", "Namespace", "CustomResourceDefinition", "StorageClass", "PersistentVolume", "PodSecurityPolicy"},
	{"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"},
	{"NetworkPolicy", "ResourceQuota", "LimitRange", "PodDisruptionBudget", "ServiceAccount"},
	{"Secret", "ConfigMap", "PersistentVolumeClaim"},
	{"Service"},
	WorkloadStage: {"DaemonSet", "Pod", "ReplicationController", "ReplicaSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob"},
	{
		"APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	},
}

// WorkloadStage is the stage of what runs pods.
const WorkloadStage = 5

// CustomStage is the stage of custom resources, and of other kinds that nothing needs.
const CustomStage = len(stages)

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
	return CustomStage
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
