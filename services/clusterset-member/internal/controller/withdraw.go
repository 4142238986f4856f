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
)

// departure is the effort to withdraw one announce.
type departure struct {
	// giveUpAt counts from this replica's first try, so that downtime uses up none of the wait.
	giveUpAt   time.Time
	withdrawal *leader.Withdrawal
	settled    bool
}

func (l *link) stopWithdrawing() {
	if l.departure != nil && l.departure.withdrawal != nil {
		l.departure.withdrawal.Stop()
	}
	l.departure = nil
}

// progress is how far a ClusterSet's withdrawals have come.
type progress struct {
	// settled are withdrawn or given up.
	settled []membership.Place
	// failures are those still being retried, until giveUpAt at the earliest.
	failures []string
	giveUpAt time.Time
}

func (c *controller) withdraw(ctx context.Context, s *session, set *v1alpha2.ClusterSet, unwanted []membership.Announce) (p progress) {
	for _, d := range c.dials(unwanted) {
		l := s.link(d.Place)
		if l.departure == nil {
			l.departure = &departure{giveUpAt: time.Now().Add(c.options.LeaveTimeout)}
		}
		if !l.departure.settled {
			gone, err := s.pursue(l, d)
			// With no route there is nothing to wait for, unless the Secret is only unseen.
			hopeless := d.err != nil && l.proven == nil && c.secrets.err() == nil
			switch {
			case gone:
				c.settle(ctx, set, l.departure, d, nil)
			case err != nil && (hopeless || time.Now().After(l.departure.giveUpAt)):
				c.settle(ctx, set, l.departure, d, err)
			case err != nil:
				p.failures = append(p.failures, fmt.Sprintf("cannot withdraw from leader %q yet: %v", d.Leader, err))
				p.giveUpAt = earliest(p.giveUpAt, l.departure.giveUpAt)
			}
		}
		if l.departure.settled {
			p.settled = append(p.settled, d.Place)
		}
	}
	return p
}

// pursue keeps a withdrawal running over the best routes there are, and returns its outcome so far.
func (s *session) pursue(l *link, d dial) (gone bool, err error) {
	var routes []leader.Route
	if d.err == nil {
		routes = append(routes, d.route)
	}
	if l.proven != nil && !slices.Contains(routes, *l.proven) {
		routes = append(routes, *l.proven)
	}
	if len(routes) == 0 {
		return false, d.err
	}
	if running := l.departure.withdrawal; running != nil && slices.Equal(running.Routes(), routes) {
		return running.Outcome()
	}
	if inUse, known := s.announcesInUse(d.Place); known {
		l.departure.withdrawal = leader.Withdraw(s.ctx, l.last, leader.WithdrawalOptions{
			Routes:   routes,
			Target:   s.target(d.Place),
			Spare:    inUse,
			Guard:    s.guard,
			OnChange: func() { s.notify(telemetry.Because("withdrawal from leader " + d.Leader)) },
		})
		l.last = l.departure.withdrawal
	}
	return false, nil
}

// announcesInUse finds the live announces that could be the very object at
// place, because a leader has a new ID and a new address but is the same cluster.
func (s *session) announcesInUse(place membership.Place) (inUse []types.UID, known bool) {
	for other, l := range s.links {
		if l.connection == nil || s.target(other) != s.target(place) {
			continue
		}
		state := l.connection.State()
		if state.Pending() {
			return nil, false
		}
		inUse = append(inUse, state.UID)
	}
	return inUse, true
}

// settle ends a departure, which has been given up if err is set.
func (c *controller) settle(ctx context.Context, set *v1alpha2.ClusterSet, departure *departure, d dial, err error) {
	departure.settled = true
	if departure.withdrawal != nil {
		departure.withdrawal.Stop()
	}
	if err == nil {
		withdrawals.WithLabelValues("withdrawn").Inc()
		slog.InfoContext(ctx, "withdrew from a leader", "leader", d.Leader, "namespace", d.Namespace)
		return
	}
	withdrawals.WithLabelValues("abandoned").Inc()
	slog.WarnContext(ctx, "gave up withdrawing from a leader", "leader", d.Leader, "namespace", d.Namespace, "error", err)
	c.events.Warning(c.withKind(set), "AnnounceAbandoned", fmt.Sprintf(
		"The announce of cluster %q may remain in namespace %q on leader %q; delete it there. %v", d.Member, d.Namespace, d.Leader, err))
}
