package shard

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	coordinationv1 "k8s.io/api/coordination/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"pennant.dev/pennant/libs/informer"
)

const (
	leaseDuration = 10 * time.Second
	// RenewInterval is how often a replica renews its Lease.
	RenewInterval = 3 * time.Second
	// overdueAfter stops a replica's writes before the others take its keys.
	overdueAfter = 8 * time.Second
)

var (
	membersGauge = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "pennant_shard_members", Help: "Live replicas of this service, as this one sees them.",
	})
	activeGauge = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "pennant_shard_active", Help: "1 while this replica holds its Lease and may work.",
	})
)

// Member is this process's place in a group.
//
// A renewal counts when it comes back through the watch. That proves the roster
// current, so it is also the only moment at which others are found expired: a
// replica that is cut off keeps its last view, and stops.
type Member struct {
	// Roster's Leases must be run before the member is.
	Roster *Roster

	id     string
	group  Group
	leases coordinationclient.LeaseInterface
	state  atomic.Pointer[state]
	failed atomic.Pointer[error] // Of the last renewal.

	abilities []string
	catchUp   func(context.Context) <-chan struct{}
	caches    []dividedCache
	// news has a value while the Lease has something new to say.
	news chan struct{}

	mu          sync.Mutex // Orders changes of state, and their delivery.
	overdue     *time.Timer
	subscribers []func(before, after View)
	started     bool
	standing    standing
	// awaitsHeirs says that it serves buckets which others could take over.
	awaitsHeirs bool
}

type state struct {
	view      View
	confirmed time.Time // When the last confirmed renewal was sent.
}

// NewID returns a replica ID that is unique to this process.
func NewID(service string) string { return service + "-" + strings.ToLower(rand.Text()[:10]) }

// IDAt returns the ID of the replica in a seat: a place that only one process can have at a
// time. One that is restarted there renews its predecessor's Lease, and so has its keys at once.
func IDAt(service string, seat ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(seat, "\x00")))
	return service + "-" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:10])
}

// NewMember returns a member that owns nothing until it is run.
func NewMember(leases coordinationclient.LeaseInterface, group Group, id string) *Member {
	m := &Member{Roster: NewRoster(leases, group), id: id, group: group, leases: leases, news: make(chan struct{}, 1)}
	m.state.Store(&state{view: View{Self: id}})
	m.Roster.Leases.OnChange(func(change informer.Change[*coordinationv1.Lease]) { m.observe(change, time.Now()) })
	return m
}

// View returns who owns what, now.
func (m *Member) View() View {
	s := m.state.Load()
	view := s.view
	// A process that wakes from a freeze gets here before its timer fires.
	view.Active = view.Active && time.Since(s.confirmed) < overdueAfter
	return view
}

// OnChange calls handle, in order, each time that ownership may have moved.
func (m *Member) OnChange(handle func(before, after View)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.subscribers = append(m.subscribers, handle)
}

// Err says why the member is not working, or is nil.
func (m *Member) Err() error {
	if m.View().Active {
		return m.fillErr()
	}
	if err := m.failed.Load(); err != nil {
		return *err
	}
	return errors.Join(errors.New("waiting for this replica's Lease"), m.fillErr())
}

func (m *Member) observe(change informer.Change[*coordinationv1.Lease], now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lapseIfOverdue(now)
	next := *m.state.Load()
	if lease := change.New; lease != nil && lease.Name == m.id && age(lease, now) < overdueAfter {
		if !next.confirmed.IsZero() && now.Sub(next.confirmed) > 2*RenewInterval {
			m.Roster.pardon(next.confirmed, now)
		}
		next.confirmed, next.view.Active = now.Add(-age(lease, now)), true
		m.watchForLapse(next.confirmed.Add(overdueAfter).Sub(now))
	}
	if next.confirmed.IsZero() {
		return
	}
	next.view.Members = m.Roster.live(next.confirmed)
	m.advance(next)
}

func (m *Member) watchForLapse(in time.Duration) {
	if m.overdue != nil {
		m.overdue.Stop()
	}
	m.overdue = time.AfterFunc(in, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.lapseIfOverdue(time.Now())
	})
}

func (m *Member) lapseIfOverdue(now time.Time) {
	if s := *m.state.Load(); s.view.Active && now.Sub(s.confirmed) >= overdueAfter {
		s.view.Active = false
		m.publish(s)
	}
}

func (m *Member) publish(next state) {
	before, after := m.state.Swap(&next).view, next.view
	regrouped := before.Active != after.Active || !slices.Equal(before.Members, after.Members)
	if regrouped {
		m.report(after)
	}
	if regrouped || after.Share != nil && *before.Share != *after.Share {
		for _, handle := range m.subscribers {
			handle(before, after)
		}
	}
}

func (m *Member) report(view View) {
	membersGauge.Set(float64(len(view.Members)))
	if view.Active {
		activeGauge.Set(1)
		slog.Info("replicas changed", "replica", m.id, "members", view.Members)
	} else {
		activeGauge.Set(0)
		slog.Warn("this replica's Lease is overdue, so it stops writing", "replica", m.id)
	}
}
