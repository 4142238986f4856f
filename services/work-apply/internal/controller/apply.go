package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/libs/queue"
	"pennant.dev/pennant/services/work-apply/internal/applied"
	"pennant.dev/pennant/services/work-apply/internal/hold"
	"pennant.dev/pennant/services/work-apply/internal/report"
)

// follow applies a work, unless it may be behind the cluster. What runs is then repaired
// from its copy, as it is while the hub does not take our writes.
func (c *controller) follow(ctx context.Context, work *workv1.ManifestWork) (queue.Result, error) {
	work, err := c.hub.addFinalizer(ctx, work)
	if err == nil {
		work, err = c.settle(ctx, work)
	}
	f := c.family(work.Name)
	var how ruling
	if err == nil {
		how, err = c.rule(ctx, work, f)
	}
	switch {
	case err != nil:
	case how.reason != "":
		err = c.holdBack(ctx, work, f, how)
	default:
		// The answer goes first: while it is there, the hub takes the cluster to run what it says.
		if work, err = c.hub.annotate(ctx, work, lineage.AnswerAnnotation, ""); err == nil {
			return c.apply(ctx, work, how)
		}
	}
	if own, known := f.find(work.Name); known && !apierrors.IsConflict(err) {
		err = errors.Join(err, c.repair(ctx, own.AppliedManifestWork))
	}
	return queue.Done, err
}

// apply adopts a work's AppliedManifestWork, has the applier do the rest, and reports how that went.
func (c *controller) apply(ctx context.Context, work *workv1.ManifestWork, how ruling) (queue.Result, error) {
	manifests := c.manifestsOf(ctx, work)
	aw, err := c.adopt(ctx, work, manifests, how)
	if err == nil && aw.Status.EvictionStartTime != nil {
		aw, err = c.patchApplied.Status(ctx, aw, func(aw *applied.Work) { aw.Status.EvictionStartTime = nil })
	}
	if err == nil {
		err = c.keepAttempt(ctx, aw, work)
	}
	if err != nil {
		return queue.Done, c.refuse(ctx, work, err)
	}

	_, kept := applied.Leftovers(aw, manifests)
	set := c.setOf(work, aw)
	set.Manifests, set.Policy = manifests, c.policiesOf(work)
	if len(c.unwritten(work)) > 0 {
		set.Postpone = "the hub has yet to write the add-on's other works"
	}
	set.Confirm = func(ctx context.Context) error { return c.hub.confirm(ctx, work) }
	awaited := sync.OnceValue(func() map[manifest.ID]bool { return c.awaitedElsewhere(ctx, work) })
	set.Spare = func(id manifest.ID) bool {
		return isComplete(work) && !leftBehind(work, id) || awaited()[id] ||
			slices.ContainsFunc(kept, func(entry applier.Entry) bool { return entry.ID == id })
	}
	if !c.isHook(work.Name) {
		if err := inheritRuns(ctx, &set, c.family(work.Name)); err != nil {
			return queue.Done, c.refuse(ctx, work, err)
		}
	}
	result, err := c.applier.Apply(ctx, set)
	if err != nil && result.Outcomes == nil {
		return queue.Done, c.refuse(ctx, work, err)
	}
	pass := hold.Pass{Doubted: how.doubted, Repeated: reportedGeneration(work) == work.Generation, Keeps: len(kept) > 0, LeftOut: how.leftOut}
	work, reportErr := c.report(ctx, work, manifests, result, c.onlyLost(ctx, work, kept))
	return queue.At(result.RecheckAt), errors.Join(err, reportErr, c.keepCopy(ctx, aw, work, pass))
}

// onlyLost leaves out the kept objects that a new hub has put into another of the family's works.
func (c *controller) onlyLost(ctx context.Context, work *workv1.ManifestWork, kept []applier.Entry) []applier.Entry {
	if len(kept) == 0 {
		return nil
	}
	return inventory.Leftovers(kept, c.siblings(ctx, work).Manifests)
}

// manifestsOf returns a work's manifests in spec order, with their resources found.
func (c *controller) manifestsOf(ctx context.Context, work *workv1.ManifestWork) []*manifest.Manifest {
	manifests := make([]*manifest.Manifest, len(work.Spec.Workload.Manifests))
	for i, raw := range work.Spec.Workload.Manifests {
		manifests[i] = manifest.Decode(raw.Raw)
		manifests[i].Meta.Ordinal = int32(i)
	}
	c.applier.Resolve(ctx, manifests)
	return manifests
}

func (c *controller) report(ctx context.Context, work *workv1.ManifestWork, manifests []*manifest.Manifest, result applier.Result, kept []applier.Entry) (*workv1.ManifestWork, error) {
	for _, id := range result.Slowed {
		c.events.Warning(work, "RepairsSlowed", "Another writer keeps changing "+manifest.Describe(id)+", so it is repaired less and less often")
	}
	if isComplete(work) || result.Undecided() {
		return work, nil
	}
	outcomes := make([]report.Outcome, len(manifests))
	for i, m := range manifests {
		outcomes[i] = report.Outcome{Meta: m.Meta, Outcome: result.Outcomes[i]}
	}
	var lost []string
	for _, entry := range kept {
		lost = append(lost, manifest.Describe(entry.ID)+" is kept, because the work lost it when the hub was restored or replaced")
	}
	return c.hub.report(ctx, work, func(work *workv1.ManifestWork) {
		report.Applied(work, outcomes, slices.Concat(result.Notes, lost))
		report.Unknown(&work.Status.Conditions, work.Generation, lost)
	})
}

// raceTime is how long a cache whose watch seems sound may be behind before that is reported.
const raceTime = 30 * time.Second

// refuse reports what kept a whole work from being applied, unless that is
// only a race which the next attempt will not see, or an error that may pass.
func (c *controller) refuse(ctx context.Context, work *workv1.ManifestWork, cause error) error {
	lasted := c.queue.TryingFor(work.Name)
	uncached := apierrors.IsAlreadyExists(cause) && (lasted < raceTime || c.appliedWorks.Err() != nil)
	if uncached || apierrors.IsConflict(cause) || apierrors.IsNotFound(cause) || kubeclient.MayPass(cause, lasted) {
		return cause
	}
	var err error
	if !isComplete(work) {
		_, err = c.hub.report(ctx, work, func(work *workv1.ManifestWork) { report.Refused(work, cause) })
	}
	if _, final := errors.AsType[refusal](cause); final {
		return err
	}
	return errors.Join(cause, err)
}
