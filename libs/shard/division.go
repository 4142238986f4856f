package shard

import (
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"

	"pennant.dev/pennant/libs/api"
)

// The annotations in which a Lease says how its replica stands.
const (
	filledAnnotation  = api.Group + "/buckets"
	leavingAnnotation = api.Group + "/leaving"
)

// standing is what a replica with divided caches tells the others.
type standing struct {
	// divides is false for a replica that caches everything, and knows of no buckets.
	divides bool
	// filled are the buckets that its caches have.
	filled  buckets
	leaving bool
}

func standingIn(lease *coordinationv1.Lease) standing {
	filled, divides := lease.Annotations[filledAnnotation]
	return standing{divides: divides, filled: parseBuckets(filled), leaving: lease.Annotations[leavingAnnotation] == "true"}
}

func (s standing) annotations() map[string]string {
	if !s.divides {
		return nil
	}
	annotations := map[string]string{filledAnnotation: s.filled.String()}
	if s.leaving {
		annotations[leavingAnnotation] = "true"
	}
	return annotations
}

// peer is a live replica.
type peer struct {
	id string
	standing
}

// duty is one replica's part in a division.
type duty struct {
	// byBucket is false while some replica knows of no buckets. Each key then has its
	// own owner, as that replica expects, and so every cache needs every bucket.
	byBucket bool
	// serves are the buckets that it may act on, and wants those that it is to cache.
	serves, wants buckets
}

// dutyOf divides the buckets. Each is meant for one replica, but stays with one that has
// it cached until that replica has filled its own caches. So no key waits for a list,
// unless its replica died.
func dutyOf(self string, peers []peer) duty {
	if slices.ContainsFunc(peers, func(p peer) bool { return !p.divides }) {
		return duty{serves: allBuckets, wants: allBuckets}
	}
	d := duty{byBucket: true}
	staying := slices.DeleteFunc(slices.Clone(peers), func(p peer) bool { return p.leaving })
	if len(staying) == 0 {
		staying = peers
	}
	for b, heir := range heirs(staying) {
		b, server := bucket(b), heir.id
		if !heir.filled.has(b) {
			server = favourite(peers, b, func(p peer) bool { return p.filled.has(b) }).id
		}
		if server == self {
			d.serves = d.serves.with(b)
		}
		if server == self || heir.id == self {
			d.wants = d.wants.with(b)
		}
	}
	return d
}

// heirs returns the replica that each bucket is meant for: the one with the highest hash
// of those that have room. So the shares are even, and few buckets move with a replica.
func heirs(peers []peer) (all [bucketCount]peer) {
	load := map[string]int{}
	for b := range allBuckets.each() {
		all[b] = favourite(peers, b, func(p peer) bool { return load[p.id]*len(peers) < bucketCount })
		load[all[b].id]++
	}
	return all
}

// favourite returns the zero peer if none is eligible.
func favourite(peers []peer, b bucket, eligible func(peer) bool) (chosen peer) {
	var highest uint64
	for _, p := range peers {
		if w := weight(p.id, b.String()); w >= highest && eligible(p) {
			chosen, highest = p, w
		}
	}
	return chosen
}
