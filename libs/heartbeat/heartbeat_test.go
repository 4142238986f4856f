package heartbeat

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

func TestGrace(t *testing.T) {
	for seconds, want := range map[int32]time.Duration{
		-1:            5 * time.Minute,
		0:             5 * time.Minute,
		1:             5 * time.Second,
		math.MaxInt32: 5 * maxPeriod,
	} {
		cluster := &clusterv1.ManagedCluster{Spec: clusterv1.ManagedClusterSpec{LeaseDurationSeconds: seconds}}
		if got := Grace(cluster); got != want {
			t.Errorf("leaseDurationSeconds %d: grace = %v, want %v", seconds, got, want)
		}
	}
}

func TestLastRenewalIgnoresWritesToOtherFields(t *testing.T) {
	claimed, stored := time.Unix(100, 0), time.Unix(700, 0)
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{
			{Time: &metav1.Time{Time: stored}, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:renewTime":{}}}`)},
			{Time: &metav1.Time{Time: stored.Add(time.Hour)}, FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:labels":{}}}`)},
			{},
		}},
		Spec: coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: claimed}},
	}
	if diff := cmp.Diff(Renewal{Claimed: claimed, Stored: stored}, LastRenewal(lease)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
