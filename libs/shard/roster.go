package shard

import (
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/labels"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/informer"
)

// The labels that put a Lease in a group.
const (
	ServiceLabel = api.ServiceLabel
	ClusterLabel = api.Group + "/cluster"
)

// Group is a set of replicas that share keys: one service and, for an agent, one
// managed cluster.
type Group struct{ Service, Cluster string }

func (g Group) labels() labels.Set {
	return labels.Set{ServiceLabel: g.Service, ClusterLabel: g.Cluster}
}

// Roster follows the Leases of a group. It times renewals on the local clock, so
// that replicas' clocks need not agree.
type Roster struct {
	// Leases must be run. A handler that is added to it sees the roster updated.
	Leases *informer.Cache[*coordinationv1.Lease]

	mu        sync.Mutex
	sightings map[string]sighting
}

type sighting struct {
	seen    time.Time // When this process last saw the Lease change.
	expires time.Time
	standing
}

// NewRoster returns the roster of a group, whose Leases are in leases' namespace.
func NewRoster(leases coordinationclient.LeaseInterface, group Group) *Roster {
	r := &Roster{
		Leases: informer.New(leases, informer.Options[*coordinationv1.Lease]{
			Name: "the Leases of " + group.Service, LabelSelector: group.labels().String(),
		}),
		sightings: map[string]sighting{},
	}
	r.Leases.OnChange(func(change informer.Change[*coordinationv1.Lease]) { r.observe(change, time.Now()) })
	return r
}

// LiveUntil returns when the last replica's Lease expires, unless it is renewed.
// It is the zero time if the group has no Lease.
func (r *Roster) LiveUntil() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	var last time.Time
	for _, s := range r.sightings {
		if s.expires.After(last) {
			last = s.expires
		}
	}
	return last
}

func (r *Roster) observe(change informer.Change[*coordinationv1.Lease], now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lease := change.Object()
	if change.Deleted() {
		delete(r.sightings, lease.Name)
		return
	}
	renewed := now
	if change.Added() && change.Listed {
		// At first sight there is only its owner's word for its age. Taking it
		// spares a restarted service the wait for its dead predecessor.
		renewed = now.Add(-min(age(lease, now), time.Hour))
	}
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	r.sightings[lease.Name] = sighting{seen: now, expires: renewed.Add(duration), standing: standingIn(lease)}
}

// age returns how long ago a Lease says that it was renewed.
func age(lease *coordinationv1.Lease, now time.Time) time.Duration {
	if lease.Spec.RenewTime == nil {
		return leaseDuration
	}
	return max(now.Sub(lease.Spec.RenewTime.Time), 0)
}

// live returns the replicas whose Leases had not expired at a time, sorted.
func (r *Roster) live(at time.Time) []string {
	return r.names(func(s sighting) bool { return s.expires.After(at) })
}

// peers returns how some replicas stand. One whose Lease has just gone has nothing cached.
func (r *Roster) peers(ids []string) []peer {
	r.mu.Lock()
	defer r.mu.Unlock()
	peers := make([]peer, len(ids))
	for i, id := range ids {
		peers[i] = peer{id, standing{divides: true}}
		if s, ok := r.sightings[id]; ok {
			peers[i].standing = s.standing
		}
	}
	return peers
}

// abandoned returns the Leases that this process has itself seen run out.
func (r *Roster) abandoned(at time.Time) []string {
	return r.names(func(s sighting) bool { return !s.expires.After(at) && at.Sub(s.seen) > leaseDuration })
}

// pardon restarts the clock of the replicas that were live at since. Their
// silence after that may have been our own outage.
func (r *Roster) pardon(since, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, s := range r.sightings {
		if s.expires.After(since) {
			r.sightings[name] = sighting{seen: now, expires: now.Add(leaseDuration), standing: s.standing}
		}
	}
}

func (r *Roster) names(match func(sighting) bool) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var names []string
	for name, s := range r.sightings {
		if match(s) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
