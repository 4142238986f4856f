package controller

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/readiness/assess"
	"pennant.dev/pennant/services/chart-release/internal/hooks"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

// runHooks takes an event's hooks as far as they go. progress is a part of r.state.
func (r release) runHooks(ctx context.Context, revision state.Revision, event helmrelease.Event, progress *state.Progress) (standing, error) {
	deleting := event == helmrelease.PreDelete || event == helmrelease.PostDelete
	if revision.HooksRan && !deleting {
		return standing{}, nil
	}
	if progress.Tidied {
		return failed(v1alpha1.ReasonHookFailed, progress.Failure), nil
	}
	runner, err := r.runner(ctx, revision, event, progress)
	if err != nil {
		return standing{}, err
	}
	result, err := runner.Run(ctx, *progress)
	switch {
	case err != nil:
		return failed(v1alpha1.ReasonHookFailed, err.Error()), err
	case result.Failed:
		hookFailures.WithLabelValues(r.Name, string(event)).Inc()
		slog.WarnContext(ctx, "a hook has failed", "error", result.Message)
		r.unwatch(r.Name + hookOwner)
		return failed(v1alpha1.ReasonHookFailed, result.Message), nil
	case result.Done:
		r.unwatch(r.Name + hookOwner)
		return standing{}, nil
	case result.Overdue:
		return failed(v1alpha1.ReasonHookFailed, result.Message).by(result.RecheckAt), nil
	}
	return underWay(v1alpha1.ReasonHookRunning, result.Message).by(result.RecheckAt), nil
}

// current says how the latest revision's running hook stands, and how to stop it.
func (r release) current(ctx context.Context) (hooks.Runner, hooks.Activity, error) {
	latest := &r.state.Latest
	if !latest.Hooks.Started || latest.Hooks.Failure != "" {
		return hooks.Runner{}, hooks.Idle, nil
	}
	event, after := helmrelease.Events(latest.Upgrade)
	if latest.Stage == state.PostHooks {
		event = after
	}
	runner, err := r.runner(ctx, *latest, event, &latest.Hooks)
	if err != nil {
		return runner, hooks.Idle, err
	}
	activity, err := runner.Activity(ctx, latest.Hooks)
	return runner, activity, err
}

// hookAtWork reports whether something has to wait: a migration is not killed halfway.
func (r release) hookAtWork(ctx context.Context) (bool, error) {
	_, activity, err := r.current(ctx)
	return activity == hooks.AtWork, err
}

// dropStuckHook deletes the running hook if its pods cannot start, or they might start
// beside its successor's.
func (r release) dropStuckHook(ctx context.Context) (dropped bool, err error) {
	runner, activity, err := r.current(ctx)
	if activity != hooks.Stuck {
		return false, err
	}
	return true, runner.Drop(ctx, r.state.Latest.Hooks)
}

func (r release) vacateHooks(ctx context.Context) error {
	if !r.state.Latest.Exists() {
		return nil
	}
	content, err := r.store.Content(ctx, r.state.Latest.ID)
	if err != nil {
		return err
	}
	return hooks.Runner{AddOn: r.Name, Revision: r.state.Latest, Client: r.cluster.Dynamic, Resolve: r.applier.Resolve}.Vacate(ctx, content.Hooks)
}

func (r release) runner(ctx context.Context, revision state.Revision, event helmrelease.Event, progress *state.Progress) (hooks.Runner, error) {
	content, err := r.store.Content(ctx, revision.ID)
	return hooks.Runner{
		AddOn: r.Name, Revision: revision, Event: event, Hooks: helmrelease.HooksAt(event, content.Hooks), Skip: r.Spec.SkipHooks, TakeOver: r.Spec.TakeOver,
		Client: r.cluster.Dynamic, Resolve: r.applier.Resolve, Judge: r.judgeHook,
		Save: func(ctx context.Context, p state.Progress) error {
			*progress = p
			return r.save(ctx)
		},
	}, err
}

// judgeHook reads afresh, as the hook may have been created or deleted a moment ago.
func (r release) judgeHook(ctx context.Context, m *manifest.Manifest, since time.Time) hooks.Sighting {
	owner, kind := r.Name+hookOwner, m.Kind().GroupKind()
	ref := objectwatch.Ref{Resource: m.Resource(), Namespace: m.Meta.Namespace, Name: m.Meta.Name}
	_ = r.watches.Track(ctx, owner, map[objectwatch.Ref]objectwatch.Fields{ref: readiness.Fields(kind)}) // It fails only if ctx ends.
	seen := hooks.Sighting{State: r.watches.Read(ctx, owner, ref)}
	object, err := seen.Content()
	if seen.Err = errors.Join(seen.Err, err); seen.Err == nil && seen.Exists {
		// The annotations that steer an object's readiness must not end a hook early.
		unstructured.RemoveNestedField(object, "metadata", "annotations", readiness.IgnoreAnnotation)
		running := readiness.Report{Health: readiness.Serving, Progress: readiness.UnderWay, Generation: 1, Since: since}
		reports, recheckAt := r.assessor.Assess(ctx, owner, []assess.Subject{{Ref: ref, Kind: kind, Object: object, Previous: running}}, time.Now())
		seen.Report, seen.RecheckAt = reports[0], recheckAt
	}
	return seen
}
