package heartbeat

import (
	"bytes"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Renewal is a Lease's latest renewal as two clocks saw it.
type Renewal struct {
	// Claimed is spec.renewTime, from the holder's clock. It is zero if the
	// Lease was never renewed.
	Claimed time.Time
	// Stored is when the API server took that write, on its own clock and cut
	// to the second. It is zero if the Lease has no managed fields.
	Stored time.Time
}

// LastRenewal reads the latest renewal from a Lease.
func LastRenewal(lease *coordinationv1.Lease) Renewal {
	if lease.Spec.RenewTime == nil {
		return Renewal{}
	}
	renewal := Renewal{Claimed: lease.Spec.RenewTime.Time}
	for _, entry := range lease.ManagedFields {
		if ownsRenewTime(entry) && entry.Time.After(renewal.Stored) {
			renewal.Stored = entry.Time.Time
		}
	}
	return renewal
}

func ownsRenewTime(entry metav1.ManagedFieldsEntry) bool {
	return entry.Time != nil && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:renewTime"`))
}
