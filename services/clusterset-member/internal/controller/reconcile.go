package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/clusterset-member/internal/leader"
	"pennant.dev/pennant/services/clusterset-member/internal/membership"
	"pennant.dev/pennant/services/clusterset-member/internal/report"
)

// dial is an announce with the route to its leader, or the reason why there is none.
type dial struct {
	membership.Announce
	route leader.Route
	err   error
}

func (c *controller) reconcile(ctx context.Context, name string) (queue.Result, error) {
	set, ok := c.sets.Get(c.namespace, name)
	if !ok {
		c.forget(name)
		return queue.Done, nil
	}
	s := c.sessionFor(set)
	claims, known := s.readClaims(set, c.claimClient)
	if !known {
		return queue.Done, nil
	}
	plan := membership.Decide(set, c.sets.List(), claims)
	ledger, err := membership.ReadLedger(set)
	if err != nil {
		slog.WarnContext(ctx, "starting a new record of announces", "error", err)
	}
	unwanted := ledger.Unwanted(plan)
	s.keepOnly(plan.Wanted, unwanted)

	dials := c.dials(plan.Wanted)
	set, ledger, errEnter := c.enter(ctx, set, ledger, dials)
	if apierrors.IsConflict(errEnter) {
		return queue.Done, errEnter
	}
	leaders := s.connect(dials, c.electedToAnnounce(set))
	leaving := c.withdraw(ctx, s, set, unwanted)

	status, recheckAt := c.status(set, plan, leaders, leaving)
	set, errStatus := c.publish(ctx, s, set, status)
	var errStrike error
	if len(leaving.settled) > 0 || len(ledger) == 0 {
		_, errStrike = c.record(ctx, set, ledger.Without(leaving.settled))
	}
	return queue.At(earliest(recheckAt, leaving.giveUpAt)), errors.Join(errEnter, errStatus, errStrike)
}

func (c *controller) dials(announces []membership.Announce) []dial {
	dials := make([]dial, len(announces))
	for i, announce := range announces {
		route, err := c.secrets.route(announce.Server, announce.Secret)
		dials[i] = dial{Announce: announce, route: route, err: err}
	}
	return dials
}

// enter records the announces that are about to be made. If it cannot, it
// fails the dials of those that nobody would know to withdraw.
func (c *controller) enter(ctx context.Context, set *v1alpha2.ClusterSet, ledger membership.Ledger, dials []dial) (*v1alpha2.ClusterSet, membership.Ledger, error) {
	var routed []membership.Announce
	for _, d := range dials {
		if d.err == nil {
			routed = append(routed, d.Announce)
		}
	}
	if len(routed) == 0 {
		return set, ledger, nil
	}
	entered := ledger.With(routed)
	set, err := c.record(ctx, set, entered)
	if err == nil {
		return set, entered, nil
	}
	for i, d := range dials {
		if d.err == nil && !slices.ContainsFunc(ledger, func(a membership.Announce) bool { return a.Place == d.Place }) {
			dials[i].err = fmt.Errorf("not announced until the ClusterSet takes its finalizer and annotation: %w", err)
		}
	}
	return set, ledger, err
}

func (c *controller) record(ctx context.Context, set *v1alpha2.ClusterSet, ledger membership.Ledger) (*v1alpha2.ClusterSet, error) {
	return c.writer.Patch(ctx, set, func(set *v1alpha2.ClusterSet) { ledger.WriteTo(&set.ObjectMeta) })
}

func (c *controller) electedToAnnounce(set *v1alpha2.ClusterSet) *string {
	if !c.options.AnnounceElected {
		return nil
	}
	return new(report.Elected(set.Status))
}

func (c *controller) status(set *v1alpha2.ClusterSet, plan membership.Plan, leaders []report.Leader, leaving progress) (v1alpha2.ClusterSetStatus, time.Time) {
	if plan.Problem == nil {
		return report.Joined(report.Observation{
			Set: set, Identity: plan.Identity, Leaders: leaders, Wording: c.options.Wording, Now: time.Now(),
		})
	}
	problem := *plan.Problem
	problem.Message = strings.Join(append([]string{problem.Message}, leaving.failures...), "; ")
	return report.Refused(set, problem, time.Now()), time.Time{}
}

// publish writes a status. An election counts only once it is written.
func (c *controller) publish(ctx context.Context, s *session, set *v1alpha2.ClusterSet, status v1alpha2.ClusterSetStatus) (*v1alpha2.ClusterSet, error) {
	former, elected := report.Elected(set.Status), report.Elected(status)
	set, err := c.writer.Status(ctx, set, func(set *v1alpha2.ClusterSet) { set.Status = status })
	if err != nil {
		return set, err
	}
	s.setElected(elected)
	s.metrics.export(status)
	if elected != former && elected != "" {
		s.metrics.elections.Inc()
		slog.InfoContext(ctx, "elected a leader", "leader", elected, "former", former)
		c.events.Normal(c.withKind(set), "LeaderElected", fmt.Sprintf("Elected leader %q", elected))
	}
	return set, nil
}

// withKind restores, for an Event, the kind that the typed client cleared.
func (c *controller) withKind(set *v1alpha2.ClusterSet) *v1alpha2.ClusterSet {
	set = &v1alpha2.ClusterSet{ObjectMeta: set.ObjectMeta}
	set.SetGroupVersionKind(c.setClient.GroupVersion().WithKind("ClusterSet"))
	return set
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
