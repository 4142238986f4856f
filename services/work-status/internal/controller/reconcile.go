package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/objectwatch"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/work-status/internal/report"
)

// ruleTimeLimit bounds all the rules of one work. Their cost does not: a work has
// any number of manifests, and some cheap calls are slow on long lists.
const ruleTimeLimit = 10 * time.Second

var errRuleTimeLimit = fmt.Errorf("the work's condition rules took longer than %s", ruleTimeLimit)

func (c *controller) reconcile(ctx context.Context, name string) (queue.Result, error) {
	work, ok := c.works.Get(c.cluster, name)
	if !ok || !report.Due(work) {
		c.forget(name)
		return queue.Done, nil
	}
	if report.AwaitsApply(work) {
		return queue.Done, nil
	}
	mem := c.memoryOf(work)
	if wait := mem.untilNextWrite(); wait > 0 {
		return queue.After(wait), nil
	}

	targets := c.Reporter.Targets(work)
	if err := c.track(ctx, name, targets); err != nil {
		return queue.Done, err
	}
	// The watch may not have delivered what the applier has just written.
	fresh := mem.readFor != revisionOf(work)
	states := c.observe(ctx, name, targets, func(int) bool { return fresh })
	if mem.agrees(work, states) {
		return queue.At(mem.recheckAt), nil
	}
	status, err := c.decide(ctx, mem, work, targets, states)
	if err != nil {
		return queue.Done, err
	}
	mem.readFor = revisionOf(work)

	if c.ConfirmOverwrites && !fresh && mem.agreedAt != work.ResourceVersion && !equality.Semantic.DeepEqual(status, work.Status) {
		states = c.observe(ctx, name, targets, func(i int) bool {
			return !equality.Semantic.DeepEqual(status.ResourceStatus.Manifests[i], work.Status.ResourceStatus.Manifests[i])
		})
		if status, err = c.decide(ctx, mem, work, targets, states); err != nil {
			return queue.Done, err
		}
	}
	return c.write(ctx, mem, work, status, states)
}

func (c *controller) track(ctx context.Context, work string, targets []report.Target) error {
	objects := make(map[objectwatch.Ref]objectwatch.Fields, len(targets))
	for _, t := range targets {
		if t.Readable() {
			objects[t.Ref] = append(objects[t.Ref], t.Fields...)
		}
	}
	return c.objects.Track(ctx, work, objects)
}

// observe returns each target's state: from the API server where live says so,
// and otherwise from the watch.
func (c *controller) observe(ctx context.Context, work string, targets []report.Target, live func(i int) bool) []objectwatch.State {
	states := make([]objectwatch.State, len(targets))
	for i, t := range targets {
		switch {
		case !t.Readable():
		case live(i):
			states[i] = c.objects.Read(ctx, work, t.Ref)
		default:
			states[i] = c.objects.Get(ctx, work, t.Ref)
		}
	}
	return states
}

func (c *controller) decide(
	ctx context.Context, mem *memory, work *workv1.ManifestWork, targets []report.Target, states []objectwatch.State,
) (workv1.ManifestWorkStatus, error) {
	observed := make([]report.Observation, len(states))
	for i, state := range states {
		content, errContent := state.Content()
		final, errFinal := state.Final()
		if err := errors.Join(errContent, errFinal); err != nil {
			return workv1.ManifestWorkStatus{}, fmt.Errorf("reading %s: %w", targets[i].Ref, err)
		}
		observed[i] = report.Observation{Err: state.Err, Exists: state.Exists, Content: content, Final: final}
	}
	limited, cancel := context.WithTimeoutCause(ctx, ruleTimeLimit, errRuleTimeLimit)
	defer cancel()
	status := c.Reporter.Status(limited, work, targets, observed, time.Now())
	overran := limited.Err() != nil
	c.judgeReadiness(ctx, mem, work, &status, targets, observed)

	// A read or rule that we cut short says nothing about its object. Nor does a
	// first overrun, which may be a pause of this process.
	wasSlow := mem.slow
	mem.slow = overran
	if ctx.Err() != nil || mem.slow && !wasSlow {
		return workv1.ManifestWorkStatus{}, fmt.Errorf("judging the objects of %s: %w", work.Name, context.Cause(limited))
	}
	return status, nil
}

func (c *controller) judgeReadiness(
	ctx context.Context, mem *memory, work *workv1.ManifestWork, status *workv1.ManifestWorkStatus, targets []report.Target, observed []report.Observation,
) {
	now := time.Now()
	subjects, entries := report.Subjects(*status, targets, observed, report.Edited(work))
	reports, recheckAt := c.assessor.Assess(ctx, work.Name, subjects, now)
	byEntry := make(map[int]readiness.Report, len(reports))
	for i, entry := range entries {
		byEntry[entry] = reports[i]
	}
	report.WriteReadiness(status, targets, observed, byEntry, now)
	telemetry.Awaits(ctx, awaited(reports))
	mem.recheckAt = recheckAt
}

// write makes status the work's, unless another writer keeps undoing it.
func (c *controller) write(
	ctx context.Context, mem *memory, work *workv1.ManifestWork, status workv1.ManifestWorkStatus, states []objectwatch.State,
) (queue.Result, error) {
	// Returning to a value is no contest if the objects left it in between.
	if digest := report.Digest(status); digest != mem.digest {
		mem.digest = digest
		c.contest.Forget(work.Name)
	}
	if !equality.Semantic.DeepEqual(status, work.Status) {
		if yield := c.contest.Check(work.Name, mem.digest, time.Now()); yield.Active() {
			if yield.First {
				c.events.Warning(work, "StatusContested", "Another writer keeps undoing this work's status, so work-status is yielding. "+
					"If a stock work agent runs on this cluster, check that --mode and the raw feedback settings match it.")
			}
			return queue.At(yield.Until), nil
		}
		var err error
		if work, err = c.patcher.Status(ctx, work, func(w *workv1.ManifestWork) { w.Status = status }); err != nil {
			// No condition can tell of a status that cannot be written.
			if apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err) {
				c.events.Warning(work, "StatusRefused", err.Error())
			}
			return queue.Done, err
		}
		mem.writes.Allow()
		c.contest.Wrote(work.Name, mem.digest, time.Now())
	}
	mem.agreedAt, mem.states = work.ResourceVersion, states
	return queue.At(mem.recheckAt), nil
}
