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

// awaitGroup waits until the replicas are working, see each other and no one else, and
// have handed over what they are to.
func awaitGroup(t *testing.T, replicas ...*harness.Service) {
	t.Helper()
	harness.Eventually(t, func() error {
		var buckets float64
		for _, replica := range replicas {
			if members := replica.Metric(t, "pennant_shard_members"); int(members) != len(replicas) {
				return fmt.Errorf("%s sees %v members", replica.Name, members)
			}
			if _, err := replica.Fetch(t.Context(), "/readyz"); err != nil {
				return err
			}
			buckets += replica.Metric(t, "pennant_shard_buckets")
		}
		if buckets > 128 {
			return fmt.Errorf("%v buckets are cached", buckets)
		}
		return nil
	})
}

// members returns the replica IDs in the hub's Leases, sorted.
func members(t *testing.T, server *harness.Server) (ids []string) {
	t.Helper()
	leases, err := server.Kube.CoordinationV1().Leases("pennant").List(t.Context(), metav1.ListOptions{})
	harness.Check(t, err)
	for _, lease := range leases.Items {
		ids = append(ids, lease.Name)
	}
	slices.Sort(ids)
	return ids
}
