package hub

import (
	"cmp"
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/heartbeat"
)

// The services that run on the hub.
const (
	Deployer    = "addon-deploy"
	Healthcheck = "addon-healthcheck"
	Pacer       = "addon-rollout"
)

// Lease is a heartbeat, or a replica's sign of life.
type Lease = coordinationv1.Lease

// ServiceLeases selects the Leases of the hub services' replicas.
var ServiceLeases = Labelled(api.ServiceLabel + " in (" + Deployer + "," + Healthcheck + "," + Pacer + ")")

// Replicas counts the live replicas of each service. It is nil for a reader who
// may not list Leases, and so cannot know.
type Replicas map[string]int

// Down reports whether a service is known to have no live replica.
func (r Replicas) Down(service string) bool { return r != nil && r[service] == 0 }

// Replicas reads which of the hub's services run.
func (h *Hub) Replicas(ctx context.Context) (Replicas, error) {
	leases, err := List[*Lease](ctx, h.Leases(""), ServiceLeases)
	if apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return CountReplicas(leases, h.Now()), nil
}

// CountReplicas counts the Leases that have not run out.
func CountReplicas(leases []*Lease, now time.Time) Replicas {
	replicas := Replicas{}
	for _, lease := range leases {
		if seconds := lease.Spec.LeaseDurationSeconds; seconds != nil && now.Sub(Renewed(lease)) <= time.Duration(*seconds)*time.Second {
			replicas[lease.Labels[api.ServiceLabel]]++
		}
	}
	return replicas
}

// Renewed returns when a Lease was last renewed, on the hub's clock if it can.
func Renewed(lease *Lease) time.Time {
	renewal := heartbeat.LastRenewal(lease)
	return cmp.Or(renewal.Stored, renewal.Claimed)
}
