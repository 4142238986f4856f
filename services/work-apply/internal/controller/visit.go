package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/work-apply/internal/drift"
	"pennant.dev/pennant/services/work-apply/internal/executor"
	"pennant.dev/pennant/services/work-apply/internal/ignorefields"
	"pennant.dev/pennant/services/work-apply/internal/manifest"
	"pennant.dev/pennant/services/work-apply/internal/object"
)

const (
	// visitTimeout is a little over the longest that an admission webhook may take.
	visitTimeout = 35 * time.Second
	// completionGrace gives work-status time to report that an object finished
	// before it was cleaned up, so that a Job does not run twice.
	completionGrace = 5 * time.Second
)

// interruption is a failure of the pass, and not of the manifest at hand.
type interruption struct{ error }

// visitIfDue applies a manifest unless the last outcome stands. The outcome goes
// into memory; an error means that the pass cannot go on.
func (p *pass) visitIfDue(ctx context.Context, t task) error {
	history := p.memory.history(p.work.Name, t.ID())
	visit := drift.Visit{Inputs: t.inputs, Began: time.Now()}
	why := history.Due(t.inputs, visit.Began)
	if why == drift.NotDue {
		p.recheckAt(history.RetryAt())
		return nil
	}
	repairing := why == drift.Drifted || why == drift.Vanished
	if repairing && p.postpone(ctx, t, why, history) {
		return nil
	}

	result, err := p.visit(ctx, t)
	if interrupted, is := errors.AsType[interruption](err); is {
		return interrupted.error
	}
	visit.At, visit.Err = time.Now(), redact(t.Manifest, err)
	if err != nil && (ctx.Err() != nil || errors.Is(err, shard.ErrNotOwner)) {
		return visit.Err
	}
	if result.Live != nil {
		visit.Left = drift.Sight(result.Live)
	}
	if _, denied := errors.AsType[*executor.Denied](err); denied {
		visit.RetryAfter = executor.RetryAfter
	}
	p.recheckAt(p.memory.finish(p.work.Name, t.ID(), visit))

	if repairing && (result.Changed || err != nil) {
		p.contests.Wrote(contested{p.work.Name, t.ID()}, string(t.inputs[:]), visit.At)
	}
	if result.Changed && why != drift.Edited && history.Last.Left.UID != visit.Left.UID {
		// A watch that polls would miss the object if it went again before the next poll.
		p.objectChanged(p.work.Name, t.ref(), p.objects.Read(ctx, p.work.Name, t.ref()))
	}
	switch what := manifest.Describe(t.ID()); {
	case result.Changed && repairing:
		repairs.Inc()
		telemetry.Changed(ctx, "repair", result.Live)
		slog.InfoContext(ctx, "repaired", "object", what)
	case result.Changed:
		telemetry.Changed(ctx, "apply", result.Live)
		slog.InfoContext(ctx, "applied", "object", what)
	case err != nil && (why == drift.Edited || history.Last.Err == nil):
		slog.WarnContext(ctx, "not applied", "object", what, "error", visit.Err)
	}
	return nil
}

// postpone reports whether a repair has to wait, and if so arranges for it.
func (p *pass) postpone(ctx context.Context, t task, why drift.Reason, history drift.History) bool {
	now := time.Now()
	if until := history.SeenAt.Add(completionGrace); why == drift.Vanished && t.completes && now.Before(until) {
		p.recheckAt(until)
		return true
	}
	hold := p.contests.Check(contested{p.work.Name, t.ID()}, string(t.inputs[:]), now)
	if hold.First {
		what := manifest.Describe(t.ID())
		slog.WarnContext(ctx, "another writer keeps changing the object, so repairs slow down", "object", what)
		p.events.Warning(p.work, "RepairsSlowed", "Another writer keeps changing "+what+", so it is repaired less and less often")
	}
	p.recheckAt(hold.Until)
	return hold.Active()
}

func (p *pass) visit(ctx context.Context, t task) (object.Result, error) {
	defer p.takeTurn(t.ID())()
	ctx, cancel := context.WithTimeout(ctx, visitTimeout)
	defer cancel()
	if !t.finished {
		if err := executor.Check(ctx, p.managed.Kube, p.work.Spec.Executor, t.Manifest, t.orphaned); err != nil {
			return object.Result{}, err
		}
	}
	return object.Apply(ctx, object.Request{
		Client:    p.managed.Dynamic.Resource(t.Resource()).Namespace(t.Meta.Namespace),
		Manifest:  t.Object,
		Strategy:  t.strategy,
		Ownership: t.ownership,
		Settled:   t.settled,
		New:       p.entries[t.ID()].UID == "",
		BeforeCreate: func(ctx context.Context) error {
			if p.entries[t.ID()].UID == "" {
				return nil
			}
			return p.beforeCreatingAgain(ctx, t)
		},
	})
}

// beforeCreatingAgain takes the old UID off the record, which would otherwise
// disown the new object if we stopped before recording that.
func (p *pass) beforeCreatingAgain(ctx context.Context, t task) error {
	if t.completes {
		if err := p.hub.confirm(ctx, p.work); apierrors.IsConflict(err) {
			return interruption{err}
		} else if err != nil {
			return fmt.Errorf("the object is gone, and only the hub knows whether it was %s: %w", workv1.ManifestComplete, err)
		}
	}
	p.entries.Set(t.Manifest, "")
	if err := p.save(ctx); err != nil {
		return interruption{err}
	}
	return nil
}

// redacted is an error whose text is safe to show.
type redacted struct {
	error
	text string
}

func (r redacted) Error() string { return r.text }
func (r redacted) Unwrap() error { return r.error }

func redact(m *manifest.Manifest, err error) error {
	if err == nil || !m.IsSecret() {
		return err
	}
	if bad, is := errors.AsType[*ignorefields.Error](err); is {
		// jq quotes values cut short, so they cannot be found and removed.
		return &ignorefields.Error{Language: bad.Language, Rule: bad.Rule, Cause: errors.New("the details are withheld for a Secret")}
	}
	return redacted{err, m.Redact(err.Error())}
}
