package controller

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/services/chart-release/internal/plan"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

// run repairs what is running before anything that may be slow, then makes a revision
// if the spec calls for one, and takes the latest through its stages. A revision that
// cannot be made stops neither of the others.
func (r release) run(ctx context.Context) (standing, error) {
	r.state.Removal = state.Removal{}
	repairErr := r.repair(ctx)
	if errors.Is(repairErr, state.ErrUnsaved) {
		return standing{}, repairErr
	}
	blocked, err := r.revise(ctx)
	if err != nil || !r.state.Latest.Exists() {
		return blocked, errors.Join(err, repairErr)
	}
	now, err := r.advance(ctx)
	if err == nil {
		err = errors.Join(r.record(ctx, now), r.confirmHandover(ctx))
	}
	if plan.Repairs(r.state) {
		now = now.by(r.applied.recheckAt)
	}
	// A hook that the next revision waits for is better told of by its own name.
	if blocked.progress != "" && blocked.cause.Reason != now.cause.Reason {
		now = blocked.by(now.recheckAt)
	}
	return now, errors.Join(err, repairErr)
}

func (r release) repair(ctx context.Context) error {
	if !plan.Repairs(r.state) {
		return nil
	}
	return r.apply(ctx, r.state.Running(), false)
}

// advance takes the latest revision through its stages until it has to wait.
func (r release) advance(ctx context.Context) (standing, error) {
	latest := &r.state.Latest
	before, after := helmrelease.Events(latest.Upgrade)
	if err := r.retry(ctx); err != nil {
		return standing{}, err
	}
	for {
		var now standing
		var err error
		next := latest.Stage
		switch latest.Stage {
		case state.Preparing:
			next, err = state.PreHooks, r.apply(ctx, *latest, true)
			now = r.applied.standing
		case state.PreHooks:
			next = state.Applying
			now, err = r.runHooks(ctx, *latest, before, &latest.Hooks)
		case state.Applying:
			next, err = state.PostHooks, r.apply(ctx, *latest, false)
			now = r.applied.standing
		case state.PostHooks:
			next = state.Deployed
			now, err = r.runHooks(ctx, *latest, after, &latest.Hooks)
		case state.Deployed:
			return r.applied.standing, nil
		}
		if err != nil || now.progress != "" {
			// Hooks that have failed, or cannot be created, end the pause in repairs.
			if latest.Stage == state.PreHooks && (err != nil || latest.Hooks.Failure != "") && r.state.Previous.Exists() && !errors.Is(err, state.ErrUnsaved) {
				err = errors.Join(err, r.apply(ctx, r.state.Previous, false))
			}
			return now, err
		}
		if latest.Stage, latest.Hooks = next, (state.Progress{}); next == state.Applying {
			r.state.Previous = state.Revision{}
		}
		if err := r.save(ctx); err != nil {
			return standing{}, err
		}
	}
}

// retry starts another attempt at the latest revision's hooks, if the spec asks for one.
func (r release) retry(ctx context.Context) error {
	if r.Spec.Retry == r.state.Retry {
		return nil
	}
	hooks := &r.state.Latest.Hooks
	stuck, err := r.dropStuckHook(ctx)
	if err != nil {
		return err
	}
	if r.state.Retry = r.Spec.Retry; hooks.Failure != "" || stuck {
		*hooks = hooks.Again()
	}
	return r.save(ctx)
}

// record brings Helm's history up to date with the latest revision.
func (r release) record(ctx context.Context, now standing) error {
	latest := &r.state.Latest
	status := plan.Status(*latest, now.progress == readiness.Failed)
	if status == latest.Recorded {
		return nil
	}
	record, err := r.store.Record(ctx, latest.ID)
	if err != nil {
		return err
	}
	description := map[bool]string{false: "Install complete", true: "Upgrade complete"}[latest.Upgrade]
	if status == helmrelease.Failed {
		description = now.cause.Message
	}
	if err := r.cluster.History(latest.Release).Write(ctx, record, status, description); err != nil {
		return err
	}
	if status == helmrelease.Deployed {
		if err := r.clearHistory(ctx, r.state.Retired...); err != nil {
			return err
		}
		r.state.Retired = nil
	}
	slog.InfoContext(ctx, "recorded", "revision", latest.Number, "status", status)
	latest.Recorded = status
	if err := r.save(ctx); err != nil {
		return err
	}
	r.recorded(ctx)
	return r.store.Sweep(ctx, r.state)
}

// recorded follows the record of a deployed revision, and returns its status, or "" if it
// is gone. Only somebody who runs Helm by hand changes it.
func (r release) recorded(ctx context.Context) helmrelease.Status {
	latest, owner := r.state.Latest, r.Name+recordOwner
	if latest.Recorded != helmrelease.Deployed {
		r.watches.Forget(owner)
		return latest.Recorded
	}
	ref := objectwatch.Ref{Resource: helmrelease.Secrets, Namespace: latest.Release.Namespace, Name: helmrelease.SecretName(latest.Release.Name, latest.Number)}
	_ = r.watches.Track(ctx, owner, map[objectwatch.Ref]objectwatch.Fields{ref: {{"metadata", "labels", helmrelease.StatusLabel}}}) // It fails only if ctx ends.
	statusOf := func(seen objectwatch.State) helmrelease.Status {
		content, err := seen.Content()
		if cmp.Or(seen.Err, err) != nil {
			return latest.Recorded
		}
		status, _, _ := unstructured.NestedString(content, "metadata", "labels", helmrelease.StatusLabel)
		return helmrelease.Status(status)
	}
	if statusOf(r.watches.Get(ctx, owner, ref)) == latest.Recorded {
		return latest.Recorded
	}
	return statusOf(r.watches.Read(ctx, owner, ref)) // The watch may be behind our own write.
}
