// Package sharding tests how replicas divide and hand over keys. How fast they do
// is measured by the benchmarks.
package sharding

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// awaitGroup waits until the replicas are working, and see each other and no one else.
func awaitGroup(t *testing.T, replicas ...*harness.Service) {
	t.Helper()
	harness.Eventually(t, func() error {
		for _, replica := range replicas {
			members, active := replica.Metric(t, "pennant_shard_members"), replica.Metric(t, "pennant_shard_active")
			if int(members) != len(replicas) || active != 1 {
				return fmt.Errorf("%s sees %v members, and is active: %v", replica.Name, members, active)
			}
		}
		return nil
	})
}

// members returns the replica IDs in a namespace's Leases, sorted.
func members(t *testing.T, server *harness.Server, namespace string) (ids []string) {
	t.Helper()
	leases, err := server.Kube.CoordinationV1().Leases(namespace).List(t.Context(), metav1.ListOptions{})
	harness.Check(t, err)
	for _, lease := range leases.Items {
		ids = append(ids, lease.Name)
	}
	slices.Sort(ids)
	return ids
}
