package harness_test

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/e2e/harness"
)

func TestServiceHasItsChartsRights(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	access, err := c.Managed.Grant(t.Context(), devfleet.ServiceOptions{
		Name: "work-status", Namespace: c.AgentNamespace, Mode: "standalone", Cluster: c.Name,
	})
	harness.Check(t, err)
	access.URL = c.Managed.NewProxy(t).URL
	client, err := devfleet.NewClient(access)
	harness.Check(t, err)

	configMaps := client.Kube.CoreV1().ConfigMaps(c.Name)
	if _, err := configMaps.List(t.Context(), metav1.ListOptions{}); err != nil {
		t.Errorf("work-status cannot read: %v", err)
	}
	if err := configMaps.Delete(t.Context(), "any", metav1.DeleteOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("a delete by work-status gave %v, want Forbidden", err)
	}
}
