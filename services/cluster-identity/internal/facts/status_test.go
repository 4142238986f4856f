package facts

import (
	"encoding/json"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1alpha1 "open-cluster-management.io/api/cluster/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
)

func TestClaims(t *testing.T) {
	claim := func(name, value string, labels map[string]string) *clusterv1alpha1.ClusterClaim {
		return &clusterv1alpha1.ClusterClaim{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Spec: clusterv1alpha1.ClusterClaimSpec{Value: value}}
	}
	all := []*clusterv1alpha1.ClusterClaim{
		claim("z", "1", nil), claim("id.k8s.io", "2", nil), claim("b", "3", nil), claim("a", "4", map[string]string{spokeOnlyLabel: ""}), claim("empty", "", nil),
	}
	status := clusterv1.ManagedClusterStatus{ClusterClaims: []clusterv1.ManagedClusterClaim{{Name: "by", Value: "hand"}}}
	for _, step := range []struct {
		claims []*clusterv1alpha1.ClusterClaim
		limit  int
		want   string
	}{
		{nil, 2, "[{by hand}] "},
		{all, 2, "[{id.k8s.io 2} {b 3} {z 1}] AllReported"},
		{all, 1, "[{id.k8s.io 2} {b 3}] TooManyClaims"},
		{nil, 1, "[] AllReported"},
	} {
		setClaims(&status, step.claims, step.limit)
		if got := fmt.Sprintf("%v %s", status.ClusterClaims, conditions.Get(status.Conditions, api.ClaimsReported).Reason); got != step.want {
			t.Errorf("got %q, want %q", got, step.want)
		}
	}
}

func TestResources(t *testing.T) {
	cpu := func(n string) corev1.ResourceList { return corev1.ResourceList{"cpu": resource.MustParse(n)} }
	one := resource.MustParse("1")
	status := clusterv1.ManagedClusterStatus{Capacity: clusterv1.ResourceList{"gpu": one, "sockets": one}, Allocatable: clusterv1.ResourceList{"gpu": one}}
	setResources(&status, []*corev1.Node{
		{Status: corev1.NodeStatus{Capacity: cpu("4"), Allocatable: cpu("3500m")}},
		{Spec: corev1.NodeSpec{Unschedulable: true}, Status: corev1.NodeStatus{Capacity: cpu("2"), Allocatable: cpu("2")}},
	})
	got, _ := json.Marshal([]clusterv1.ResourceList{status.Capacity, status.Allocatable})
	if want := `[{"cpu":"6","sockets":"1"},{"cpu":"3500m"}]`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
