// Package hooks runs the hooks of one event of a release as Helm does, but once: each
// step is stored before the next is taken, and each object is marked with the run that
// made it, so a process that was killed is followed by one that carries on.
package hooks

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/dynamic"

	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/helmrelease"
	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/render"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/chart-release/internal/state"
)

// Runner runs one event's hooks.
type Runner struct {
	AddOn    string
	Revision state.Revision
	Event    helmrelease.Event
	Hooks    []render.Hook
	// Skip and TakeOver are as in the spec.
	Skip     []string
	TakeOver bool

	Client dynamic.Interface
	// Resolve finds the resources of manifests.
	Resolve func(context.Context, []*manifest.Manifest)
	// Judge follows one object from now on, and says how it stands, having run since a time.
	Judge func(context.Context, *manifest.Manifest, time.Time) Sighting
	// Save stores progress.
	Save func(context.Context, state.Progress) error
}

// Sighting is how a hook's object stands. It has a report only if it exists.
type Sighting struct {
	objectwatch.State
	Report    readiness.Report
	RecheckAt time.Time
}

// succeeded is false of a Job that is only suspended.
func (s Sighting) succeeded() bool {
	return s.Report.Progress == readiness.Arrived && s.Report.ProgressCause.Message == ""
}

// failed is false of a run that is only overdue, and may yet succeed.
func (s Sighting) failed() bool {
	return s.Report.Progress == readiness.Failed && s.Report.Health != readiness.Serving
}

// Result is how an event's hooks stand.
type Result struct {
	// Failed says that there will be no more progress until another attempt. Overdue says
	// that the running hook has passed its deadline.
	Done, Failed, Overdue bool
	Message               string
	RecheckAt             time.Time
}

// Run goes as far as it can without waiting. An error is worth a retry.
func (r Runner) Run(ctx context.Context, p state.Progress) (Result, error) {
	for p.Failure == "" && p.Next < len(r.Hooks) {
		next, waiting, err := r.step(ctx, p)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return Result{}, fmt.Errorf("%s: %w", r.name(p), err)
		} else if waiting.Message != "" {
			waiting.Message = r.name(p) + ": " + waiting.Message
			return waiting, nil
		}
		if p.Started {
			r.trace(ctx, p, next.Failure != "")
		}
		p = next
		if err := r.Save(ctx, p); err != nil {
			return Result{}, err
		}
	}
	if err := r.tidy(ctx, p); err != nil {
		return Result{}, fmt.Errorf("cleaning up after the %s hooks: %w", r.Event, err)
	}
	if p.Failure == "" {
		return Result{Done: true}, nil
	}
	p.Tidied = true
	return Result{Failed: true, Message: p.Failure}, r.Save(ctx, p)
}

// step returns the progress after the next change, or else what that waits for.
func (r Runner) step(ctx context.Context, p state.Progress) (next state.Progress, waiting Result, err error) {
	h, after := r.Hooks[p.Next], state.Progress{Next: p.Next + 1, Passed: p.Passed, Attempt: p.Attempt}
	if helmrelease.Skipped(h, r.Event, r.Skip) || helmrelease.Runs(h) && p.Next < p.Passed {
		return after, waiting, nil
	}
	m, err := r.manifest(ctx, p.Next, p.Attempt)
	if err != nil {
		return p, waiting, err
	}
	if !p.Started {
		if created, err := r.create(ctx, h, m); !created {
			return p, Result{Message: "the one before it has yet to be deleted"}, err
		} else if !helmrelease.Runs(h) && !render.IsCRD(h.Object) {
			return after, waiting, nil
		}
		p.Started, p.Since = true, time.Now()
		return p, waiting, nil
	}
	switch seen := r.Judge(ctx, m, p.Since); {
	case seen.Err != nil:
		return p, waiting, seen.Err
	case !seen.Exists:
		p.Failure = r.name(p) + ": it was deleted before it was seen to finish"
	case seen.succeeded():
		return after, waiting, nil
	case seen.failed():
		p.Failure = r.name(p) + ": " + seen.Report.ProgressCause.Message
	default:
		message := cmp.Or(seen.Report.ProgressCause.Message, "it has not finished")
		return p, Result{Message: message, Overdue: seen.Report.Progress == readiness.Failed, RecheckAt: seen.RecheckAt}, nil
	}
	p.Since = time.Now()
	return p, waiting, nil
}

// Activity is what the hook whose turn it is does.
type Activity int

const (
	// Idle means that none is running.
	Idle Activity = iota
	// AtWork means that it may be changing things.
	AtWork
	// Stuck means that its pods cannot start.
	Stuck
)

// Activity looks at the hook whose turn it is, and changes nothing.
func (r Runner) Activity(ctx context.Context, p state.Progress) (Activity, error) {
	if !p.Started || helmrelease.Skipped(r.Hooks[p.Next], r.Event, r.Skip) {
		return Idle, nil
	}
	m, err := r.manifest(ctx, p.Next, p.Attempt)
	if err != nil {
		return Idle, err
	}
	switch seen := r.Judge(ctx, m, p.Since); {
	case !seen.Exists, seen.succeeded(), seen.failed(), !helmrelease.Runs(r.Hooks[p.Next]):
		return Idle, seen.Err
	case seen.Report.Progress == readiness.Failed, seen.Report.ProgressCause.Reason.KeepsPodsFromStarting():
		return Stuck, nil
	}
	return AtWork, nil
}

// Drop deletes the hook whose turn it is.
func (r Runner) Drop(ctx context.Context, p state.Progress) error {
	m, err := r.manifest(ctx, p.Next, p.Attempt)
	if err != nil {
		return err
	}
	live, err := r.get(ctx, m)
	if live == nil || !r.made(live, p.Next) {
		return err
	}
	return r.remove(ctx, m, live.GetUID())
}

// trace shows a hook that has ended, from when it was started.
func (r Runner) trace(ctx context.Context, p state.Progress, failed bool) {
	object := r.Hooks[p.Next].Object
	telemetry.Record(ctx, telemetry.Span{
		Name: "wait: " + string(r.Event) + " hook", Start: p.Since, Failed: failed,
		Attributes: map[string]string{"pennant.addon": r.AddOn, "pennant.hook": object.GetKind() + " " + cmp.Or(object.GetName(), object.GetGenerateName())},
	})
}

func (r Runner) name(p state.Progress) string {
	object := r.Hooks[p.Next].Object
	return fmt.Sprintf("the %s hook %s %s", r.Event, object.GetKind(), cmp.Or(object.GetName(), object.GetGenerateName()))
}
