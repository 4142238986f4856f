package controller

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/clusterset-member/internal/leader"
	"pennant.dev/pennant/services/clusterset-member/internal/membership"
	"pennant.dev/pennant/services/clusterset-member/internal/report"
)

// session is what runs for one ClusterSet while this replica owns it. Losing it
// loses nothing that the ClusterSet does not record. Only the worker that holds
// the set's key touches it.
type session struct {
	name   string
	uid    types.UID
	ctx    context.Context
	cancel context.CancelFunc
	guard  func() error
	notify func(telemetry.Cause)

	links   map[membership.Place]*link
	claims  *claimWatch
	metrics *metrics
}

// link is this replica's work on one announce.
type link struct {
	// last is the latest task, running or not. The next one waits for it.
	last leader.Task
	// connection is set while the announce is kept alive, and departure while it is withdrawn.
	connection *leader.Connection
	dialled    time.Time
	departure  *departure
	// proven is the last route that worked. It can withdraw the announce after
	// the Secret has gone, as it does when both are deleted from one file.
	proven *leader.Route
}

func newSession(ctx context.Context, set *v1alpha2.ClusterSet, guard func() error, notify func(telemetry.Cause)) *session {
	s := &session{
		name: set.Name, uid: set.UID, guard: guard, notify: notify,
		links: map[membership.Place]*link{}, metrics: newMetrics(set.Name),
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	return s
}

func (s *session) close() {
	s.cancel()
	s.metrics.drop()
}

func (s *session) link(place membership.Place) *link {
	if s.links[place] == nil {
		s.links[place] = &link{}
	}
	return s.links[place]
}

func (s *session) target(place membership.Place) leader.Target {
	return leader.Target{Namespace: place.Namespace, ClusterSet: s.name, Member: place.Member}
}

// keepOnly stops announcing whatever is not wanted, and forgets the links that
// are not to be withdrawn either.
func (s *session) keepOnly(wanted, unwanted []membership.Announce) {
	for place, l := range s.links {
		here := func(a membership.Announce) bool { return a.Place == place }
		if l.connection != nil && l.connection.State().Connected() {
			l.proven = new(l.connection.Route())
		}
		switch {
		case slices.ContainsFunc(wanted, here):
			l.stopWithdrawing()
		case slices.ContainsFunc(unwanted, here):
			l.stopAnnouncing()
		default:
			l.stopWithdrawing()
			l.stopAnnouncing()
			delete(s.links, place)
		}
	}
}

func (l *link) stopAnnouncing() {
	if l.connection != nil {
		l.connection.Stop()
		l.connection = nil
	}
}

// connect starts or replaces the connections whose route is new, and returns
// what is known of each leader.
func (s *session) connect(dials []dial, elected *string) []report.Leader {
	leaders := make([]report.Leader, len(dials))
	for i, d := range dials {
		l := s.link(d.Place)
		if d.err != nil {
			l.stopAnnouncing()
			leaders[i] = report.Leader{ID: d.Leader, Err: d.err}
			continue
		}
		if l.connection == nil || l.connection.Route() != d.route {
			l.connection = leader.Connect(s.ctx, l.last, leader.ConnectionOptions{
				Route:      d.route,
				Target:     s.target(d.Place),
				LeaderID:   d.Leader,
				Elected:    elected,
				Guard:      s.guard,
				OnAnnounce: s.metrics.announceCounter(d.Leader),
				OnChange:   func(state leader.State) { s.changed(d.Leader, state) },
			})
			l.last, l.dialled = l.connection, time.Now()
		}
		state := l.connection.State()
		leaders[i] = report.Leader{ID: d.Leader, Dialled: l.dialled, Connected: state.Connected(), Err: state.Err}
	}
	return leaders
}

// changed runs on a connection's goroutine.
func (s *session) changed(id string, state leader.State) {
	if state.Connected() {
		slog.Info("connected to a leader", "clusterset", s.name, "leader", id)
		s.notify(telemetry.Because(fmt.Sprintf("leader %s connected", id)))
		return
	}
	slog.Warn("cannot announce to a leader", "clusterset", s.name, "leader", id, "error", state.Err)
	s.notify(telemetry.Because(fmt.Sprintf("leader %s lost", id)))
}

func (s *session) setElected(id string) {
	for _, l := range s.links {
		if l.connection != nil {
			l.connection.SetElected(id)
		}
	}
}
