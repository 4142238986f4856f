package shard

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"pennant.dev/pennant/libs/api"
)

// abilityPrefix starts the labels in which a Lease says what its replica can do.
const abilityPrefix = "ability." + api.Group + "/"

// Declare tells other services, on this replica's Lease, of something that older
// versions cannot do. Call it before the member is run.
func (m *Member) Declare(ability string) { m.abilities = append(m.abilities, ability) }

// Declares reports whether a Lease says that its replica has an ability.
func Declares(lease *coordinationv1.Lease, ability string) bool {
	return lease.Labels[abilityPrefix+ability] == "true"
}

// Lacking returns the IDs of the live replicas that have not declared an ability.
func (r *Roster) Lacking(ability string, now time.Time) []string {
	return slices.DeleteFunc(r.live(now), func(id string) bool {
		return slices.ContainsFunc(r.Leases.List(), func(lease *coordinationv1.Lease) bool {
			return lease.Name == id && Declares(lease, ability)
		})
	})
}
