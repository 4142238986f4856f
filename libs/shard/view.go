// Package shard divides keys between the replicas of a service. There is no
// leader: each replica keeps a Lease, and a key belongs to the live replica with
// the highest rendezvous hash. Leases do not fence, so for a moment two replicas
// may both act on a key; writes under a resourceVersion make that harmless.
//
// A service can divide its caches too. Its keys then move in buckets, which its
// objects name in a label, and each Lease says which buckets its replica has cached.
package shard

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// View is one replica's belief about who owns what.
type View struct {
	// Self is this replica's ID.
	Self string
	// Members are the IDs of the live replicas, sorted.
	Members []string
	// Active is false before the replica has joined, and while its renewal is overdue.
	Active bool
	// Share is nil unless the service has divided caches.
	Share *Share
}

// Owns reports whether this replica may act on key.
func (v View) Owns(key string) bool { return v.Active && v.Assigned(key) }

// Assigned reports whether key falls to this replica, even if its renewal is overdue.
func (v View) Assigned(key string) bool { return v.assigned(key, bucketOf(key)) }

// Receives is Assigned for work on one object of a divided cache, which belongs to key.
// A [Stray] falls to the replica that it reaches.
func (v View) Receives(obj metav1.Object, key string) bool { return v.assigned(key, placeOf(obj, key)) }

func (v View) assigned(key string, b bucket) bool {
	if v.Share != nil && (v.Share.byBucket || !v.Share.serves.has(b)) {
		return v.Share.serves.has(b)
	}
	return len(v.Members) > 0 && Owner(v.Members, key) == v.Self
}

// CachedSince reports whether the objects of key have not left the caches since an earlier view.
func (v View) CachedSince(earlier View, key string) bool {
	b := bucketOf(key)
	return v.Share == nil || v.Share.drops[b] == earlier.Share.drops[b]
}

// Owner returns the member that key belongs to.
func Owner(members []string, key string) string {
	if len(members) == 1 {
		return members[0]
	}
	var owner string
	var highest uint64
	for _, member := range members {
		if w := weight(member, key); w >= highest {
			owner, highest = member, w
		}
	}
	return owner
}

// weight must never change: replicas of two versions share keys during an upgrade.
func weight(member, key string) uint64 {
	sum := sha256.Sum256([]byte(member + "\x00" + key))
	return binary.BigEndian.Uint64(sum[:8])
}

// ErrNotOwner refuses a write for a key that this replica has lost.
var ErrNotOwner = errors.New("this replica no longer owns the key")

type guardKey struct{}

// Guard returns a context under which writes go out only while owns is true.
func Guard(ctx context.Context, owns func() bool) context.Context {
	return context.WithValue(ctx, guardKey{}, owns)
}

// Check returns ErrNotOwner if the guard of ctx refuses. The clients of package
// kubeclient call it before every write.
func Check(ctx context.Context) error {
	if owns, ok := ctx.Value(guardKey{}).(func() bool); ok && !owns() {
		return ErrNotOwner
	}
	return nil
}
