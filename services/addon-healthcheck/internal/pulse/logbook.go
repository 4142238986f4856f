package pulse

import (
	"sync"
	"time"

	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/shard"
)

// maxTickGap is the longest time between two of our own Lease renewals that
// still shows the hub at work. It is below the shortest grace less one period,
// so an outage that could cost a cluster its heartbeat never goes unnoticed.
const maxTickGap = shard.RenewInterval + time.Second

// logbook records, on the local clock, when each cluster was last heard and when
// the hub could not have heard it. Every replica records every cluster, so one
// that gains a cluster knows as much as the one that lost it.
type logbook struct {
	mu       sync.Mutex
	clusters map[string]entry

	lastTick  time.Time     // The last proof that the hub takes and reports writes.
	deafSince time.Time     // Zero while the watch on heartbeats works.
	backAt    time.Time     // When the last outage ended.
	downtime  time.Duration // Of all outages that have ended.
}

type entry struct {
	renewTime time.Time
	heardAt   time.Time
	downtime  time.Duration // The logbook's, at heardAt.
	skew      *time.Duration
}

func newLogbook() *logbook { return &logbook{clusters: map[string]entry{}} }

// heard records a cluster's Lease, and reports whether that was a new renewal.
// Only a renewal that we watched says anything about the cluster's clock.
func (l *logbook) heard(cluster string, renewal heartbeat.Renewal, watched bool, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.clusters[cluster]
	if renewal.Claimed.IsZero() || renewal.Claimed.Equal(e.renewTime) {
		return false
	}
	e.renewTime, e.heardAt, e.downtime = renewal.Claimed, now, l.downtime
	if watched {
		// Unlike our own clock, the API server's stamp is right for a late event too.
		written := now
		if !renewal.Stored.IsZero() {
			written = renewal.Stored
		}
		e.skew = new(renewal.Claimed.Sub(written))
	}
	l.clusters[cluster] = e
	return true
}

// restart gives a cluster a whole grace from now.
func (l *logbook) restart(cluster string, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.clusters[cluster]
	e.heardAt, e.downtime = now, l.downtime
	l.clusters[cluster] = e
}

func (l *logbook) forget(cluster string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.clusters, cluster)
}

// tick records that a write of ours went through the hub and came back. A long
// gap shows the outages that break no watch: a hub that hangs, or our own freeze.
func (l *logbook) tick(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lastTick.IsZero() {
		l.backAt = now // Nobody may have been listening before we started.
	} else if now.Sub(l.lastTick) > maxTickGap {
		l.endOutage(l.lastTick.Add(shard.RenewInterval), now) // Or a slow hub would never count as listening.
	}
	l.lastTick = now
}

// listening records whether the watch on heartbeats works.
func (l *logbook) listening(works bool, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch deaf := !l.deafSince.IsZero(); {
	case works && deaf:
		l.endOutage(l.deafSince, now)
		l.deafSince = time.Time{}
	case !works && !deaf:
		l.deafSince = now
	}
}

func (l *logbook) endOutage(start, end time.Time) {
	if start.Before(l.backAt) {
		start = l.backAt
	}
	l.downtime += end.Sub(start)
	l.backAt = end
}

// evidence returns what is known of a cluster, apart from whether it has a Lease.
func (l *logbook) evidence(cluster string, grace time.Duration, now time.Time) evidence {
	l.mu.Lock()
	defer l.mu.Unlock()
	e, known := l.clusters[cluster]
	if !known || !l.deafSince.IsZero() || now.Sub(l.lastTick) > maxTickGap {
		return evidence{silentSince: now, skew: e.skew}
	}
	// An outage restarts the grace. But a hub that stumbles again and again must
	// not hide a dead cluster for ever: two graces of listening are enough.
	since := e.heardAt
	if l.backAt.After(since) {
		since = since.Add(min(l.backAt.Sub(since), l.downtime-e.downtime+grace))
	}
	return evidence{silentSince: since, skew: e.skew}
}
