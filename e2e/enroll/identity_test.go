// Package enroll_test checks what a managed cluster's identity may do on the hub.
package enroll_test

import (
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/enroll"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestClusterHasOnlyItsOwnRights(t *testing.T) {
	t.Parallel()
	hub := harness.Hub(t)
	c, other := hub.Join(t, nil), hub.Join(t, nil)
	client, err := devfleet.NewClient(c.Identity)
	harness.Check(t, err)

	type call func(ref.Object) error
	ctx := t.Context()
	get := func(o ref.Object) error { _, err := client.Get(ctx, o); return err }
	patch := func(o ref.Object) error { return client.Patch(ctx, o, "metadata: {labels: {tier: gold}}") }
	patchStatus := func(o ref.Object) error { return client.Patch(ctx, o, "status: {}", "status") }
	remove := func(o ref.Object) error { return client.Delete(ctx, o) }
	create := func(o ref.Object) error {
		return client.ApplyYAML(ctx, "apiVersion: "+o.APIVersion+"\nkind: "+o.Kind+"\nmetadata: {namespace: "+o.Namespace+", name: "+o.Name+"}")
	}
	calls := map[string]call{"get": get, "patch": patch, "status": patchStatus, "delete": remove, "create": create}

	for object, allowed := range map[ref.Object]string{
		ref.Cluster(c.Name):                            "get status",
		ref.Work(c.Name, "a"):                          "get patch status",
		ref.Addon(c.Name, "a"):                         "get status",
		ref.Lease(c.Name, "managed-cluster-lease"):     "get",
		ref.Lease(c.Name, "a"):                         "",
		ref.To("v1", "Secret", c.Name, "a"):            "",
		ref.Cluster(other.Name):                        "",
		ref.Work(other.Name, "a"):                      "",
		ref.Addon(other.Name, "a"):                     "",
		ref.Lease(other.Name, "managed-cluster-lease"): "",
	} {
		for name, call := range calls {
			err := call(object)
			if want := strings.Contains(allowed, name); want && err != nil && !apierrors.IsNotFound(err) || !want && !apierrors.IsForbidden(err) {
				t.Errorf("%s of %s gave %v, want allowed: %t", name, object, err, want)
			}
		}
	}

	clusters := client.Clusters.ClusterV1().ManagedClusters()
	if _, err := clusters.List(ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("listing all clusters gave %v, want Forbidden", err)
	}
	if _, err := clusters.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + c.Name}); err != nil {
		t.Errorf("listing itself: %v", err)
	}
	harness.Check(t, client.Patch(ctx, ref.Cluster(c.Name), "metadata: {labels: {tier: gold}}", "status"))
	if labels := harness.Get[clusterv1.ManagedCluster](t, hub, ref.Cluster(c.Name)).Labels; labels["tier"] != "" {
		t.Errorf("the cluster labelled itself through its status: %v", labels)
	}
}

func TestJoiningAgainKeepsWhatWasAdded(t *testing.T) {
	t.Parallel()
	hub := harness.Hub(t)
	c := hub.Join(t, nil)
	hub.Patch(t, ref.Cluster(c.Name), "{metadata: {labels: {tier: gold}}, spec: {leaseDurationSeconds: 7}}")
	before := harness.Get[clusterv1.ManagedCluster](t, hub, ref.Cluster(c.Name))

	hub.JoinAs(t, c.Name, nil)

	if after := harness.Get[clusterv1.ManagedCluster](t, hub, ref.Cluster(c.Name)); after.ResourceVersion != before.ResourceVersion {
		t.Errorf("joining again changed the cluster to %+v", after)
	}
	credential, err := enroll.Hub{Core: hub.Kube.CoreV1()}.Issue(t.Context(), c.Name, time.Hour)
	harness.Check(t, err)
	if left := time.Until(credential.Expires); left < 50*time.Minute || left > time.Hour {
		t.Errorf("a credential for an hour expires in %s", left)
	}
}

func TestUnfitNameIsRefused(t *testing.T) {
	t.Parallel()
	hub := harness.Hub(t)
	for name, want := range map[string]string{
		"kube-system": "already has a namespace",
		"East_1":      "fit for a namespace",
		"":            "fit for a namespace",
	} {
		if _, err := hub.Server.Join(t.Context(), name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("joining %q gave %v, want %q", name, err, want)
		}
	}
	harness.Check(t, hub.CheckGone(t.Context(), ref.To("v1", "ServiceAccount", "kube-system", enroll.ServiceAccount)))
}
