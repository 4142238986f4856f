// Command example is an add-on manager with one add-on compiled in. "backup" puts
// a Deployment on each cluster, with more replicas on those labelled tier=gold,
// and is available only where every replica is ready.
package main

import (
	"cmp"
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/deployer"
	"pennant.dev/pennant/services/addon-deploy/source"
)

func main() {
	deployer.Main("example-addon", backup{})
}

type backup struct{}

func (backup) Describe() source.Description {
	return source.Description{
		AddOn:      "backup",
		Configs:    []schema.GroupVersionResource{config.DeploymentConfigs},
		ClusterKey: func(cluster *clusterv1.ManagedCluster) string { return cluster.Labels["tier"] },
		Health: source.Prober{Type: source.ProbeWork, Probes: []source.Probe{{
			Objects: workv1.ResourceIdentifier{Group: "apps", Resource: "deployments", Namespace: "*", Name: "backup"},
			Rules: []workv1.FeedbackRule{{Type: workv1.JSONPathsType, JsonPaths: []workv1.JsonPath{
				{Name: "wanted", Path: ".spec.replicas"},
				{Name: "ready", Path: ".status.readyReplicas"},
			}}},
			Check: allReady,
		}}},
	}
}

func allReady(_ workv1.ResourceIdentifier, feedback source.Feedback) error {
	wanted, _ := feedback.Integer("wanted")
	if ready, _ := feedback.Integer("ready"); ready < wanted {
		return fmt.Errorf("%d of %d backup agents are ready", ready, wanted)
	}
	return nil
}

func (backup) Render(_ context.Context, in source.Input) (source.Output, error) {
	settings, err := in.Configs.Deployment()
	if err != nil {
		return source.Output{}, source.Permanent(err)
	}
	namespace := cmp.Or(settings.AgentInstallNamespace, in.AddOn.Spec.InstallNamespace)
	replicas := int32(1)
	if in.Cluster.Labels["tier"] == "gold" {
		replicas = 3
	}
	labels := map[string]string{"app": "backup"}
	agent, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "backup"},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{Containers: []corev1.Container{
					{Name: "backup", Image: "busybox:1.37", Command: []string{"sleep", "infinity"}},
				}},
			},
		},
	})
	return source.Output{Namespace: namespace, Objects: []*unstructured.Unstructured{{Object: agent}}}, err
}
