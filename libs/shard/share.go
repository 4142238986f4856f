package shard

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// handOverTimeout leaves a third of the charts' grace period for the rest of a shutdown.
	handOverTimeout = 20 * time.Second
	sharePoll       = 20 * time.Millisecond
)

var bucketsGauge = promauto.NewGauge(prometheus.GaugeOpts{
	Name: "pennant_shard_buckets", Help: "Buckets of clusters, out of 128, whose objects this replica caches.",
})

// Share is what a replica with divided caches may act on.
type Share struct {
	byBucket bool
	serves   buckets
	// drops counts how often each bucket has left the caches.
	drops [bucketCount]uint32
}

// reconsider follows a change in what the caches have.
func (m *Member) reconsider() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.advance(*m.state.Load())
}

// advance publishes a state, with the share that follows from it, and then fits the
// caches to that. In this order, a key is given up before its objects are.
func (m *Member) advance(next state) {
	if !m.standing.divides || !m.started {
		m.publish(next)
		return
	}
	peers := m.Roster.peers(next.view.Members)
	if next.confirmed.IsZero() {
		peers = m.Roster.peers(m.Roster.live(time.Now()))
	}
	if !slices.ContainsFunc(peers, func(p peer) bool { return p.id == m.id }) {
		peers = append(peers, peer{m.id, standing{divides: true}}) // It is about to join.
	}
	d := dutyOf(m.id, peers)
	filled := d.wants
	for _, cache := range m.caches {
		filled = filled.and(cache.filled())
	}
	share := Share{byBucket: d.byBucket, serves: d.serves.and(filled), drops: next.view.Share.drops}
	for b := range m.standing.filled.without(filled).each() {
		share.drops[b]++
	}
	next.view.Share = &share
	m.publish(next)

	for _, cache := range m.caches {
		cache.fit(d.wants)
	}
	m.awaitsHeirs = d.byBucket && share.serves != noBuckets && slices.ContainsFunc(peers, func(p peer) bool { return p.id != m.id && !p.leaving })
	if filled != m.standing.filled {
		m.standing.filled = filled
		bucketsGauge.Set(float64(len(slices.Collect(filled.each()))))
		m.announce()
	}
}

// announce has the Lease renewed at once.
func (m *Member) announce() {
	select {
	case m.news <- struct{}{}:
	default:
	}
}

// fillErr says why the replica does not yet serve what is meant for it.
func (m *Member) fillErr() (err error) {
	if len(m.caches) == 0 {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, cache := range m.caches {
		err = errors.Join(err, cache.err())
	}
	if err == nil && m.Roster.peers([]string{m.id})[0].filled != m.standing.filled {
		return errors.New("waiting for this replica's Lease to show its share")
	}
	return err
}

// prepare begins to fill the caches. Among replicas that know of no buckets it waits for
// that, since they give up keys as soon as they see a new Lease.
func (m *Member) prepare(ctx context.Context) {
	m.mu.Lock()
	m.started = true
	m.mu.Unlock()
	m.await(ctx, func() bool {
		m.advance(*m.state.Load())
		return !m.standing.divides || m.View().Share.byBucket || m.standing.filled == allBuckets
	})
}

// HandOver returns once the replicas that stay have this one's objects cached, and
// serve its keys. The controllers must go on working until then.
func (m *Member) HandOver(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handOverTimeout)
	defer cancel()
	m.mu.Lock()
	m.standing.leaving = true
	if m.awaitsHeirs {
		m.announce()
	}
	m.mu.Unlock()
	if !m.await(ctx, func() bool { return !m.awaitsHeirs || !m.View().Active || m.failed.Load() != nil }) {
		slog.Warn("the other replicas have yet to list this one's share, so its keys pause until they have")
	}
}

// await reports whether done, which runs under the lock, became true before ctx ended.
func (m *Member) await(ctx context.Context, done func() bool) bool {
	return wait.PollUntilContextCancel(ctx, sharePoll, true, func(context.Context) (bool, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		return done(), nil
	}) == nil
}
