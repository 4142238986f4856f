package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/work-apply/internal/applied"
	"pennant.dev/pennant/services/work-apply/internal/copies"
	"pennant.dev/pennant/services/work-apply/internal/hold"
)

// keepCopy comes last, so that it delays no object and no status. For hooks, see keepAttempt.
func (c *controller) keepCopy(ctx context.Context, aw *applied.Work, work *workv1.ManifestWork, pass hold.Pass) error {
	if c.runsHooks(work) {
		return nil
	}
	if h := c.copies.Header(aw); h.UID == work.UID && h.Generation == work.Generation && slices.Contains(c.unwritten(work), lineage.Number(work)) {
		return nil // The newest memo is of a revision that has yet to reach this work.
	}
	work = c.withNewestMemo(work)
	pass.Version, pass.Reported = hold.VersionOf(work), reportedGeneration(work)
	pass.Finished = c.family(work.Name).finished(pass.Memo.ID)
	history := c.copies.Header(aw).History
	pass.Contested = slices.ContainsFunc(c.worksOf(work.Name), func(other *workv1.ManifestWork) bool {
		return c.isHook(other.Name) && (hold.Reason(other) != "" || history.Revives(other))
	})
	err := c.copies.Keep(ctx, aw, work, func(h hold.History) hold.History { return h.After(pass) })
	if errors.Is(err, copies.ErrTooLarge) {
		c.events.Warning(work, "NoCopyKept", "It is not repaired if work-apply starts while the hub is down: "+err.Error())
		return nil
	}
	return err
}

func reportedGeneration(work *workv1.ManifestWork) int64 {
	return conditions.Get(work.Status.Conditions, workv1.WorkApplied).ObservedGeneration
}

// shelve ends the repairs from an applied work's copy, until its work is applied again.
func (c *controller) shelve(ctx context.Context, aw *applied.Work) error {
	if aw == nil || c.isHook(aw.Spec.ManifestWorkName) || c.copies.Header(aw).Work == "" {
		return nil
	}
	return c.copies.Note(ctx, aw, func(h *copies.Header) { h.Shelved = true })
}

// unshelve resumes the repairs from the copy of a work that the hub has again, but that is held.
// A new hub creates an add-on's works one after another. It does nothing if another has its objects.
func (c *controller) unshelve(ctx context.Context, own member, f family) error {
	taken := f.unshelved().objects()
	if !own.header.Shelved || slices.ContainsFunc(applied.Inventory(own.AppliedManifestWork), func(entry applier.Entry) bool { return taken[entry.ID] }) {
		return nil
	}
	return c.copies.Note(ctx, own.AppliedManifestWork, func(h *copies.Header) { h.Shelved = false })
}

// repair keeps an applied work's objects as its copy has them. It removes nothing, and tells the hub nothing.
func (c *controller) repair(ctx context.Context, aw *applied.Work) error {
	name := aw.Spec.ManifestWorkName
	var work *workv1.ManifestWork
	var err error
	if !c.copies.Header(aw).Shelved && !c.isHook(name) {
		work, err = c.copies.Read(ctx, aw)
	}
	if work == nil {
		c.applier.Forget(name)
		return err
	}
	set := c.setOf(work, aw)
	set.Manifests, set.Policy = c.manifestsOf(ctx, work), c.policiesOf(work)
	set.Spare = func(manifest.ID) bool { return true }
	set.Confirm = func(context.Context) error { return errors.New("the work is repaired from its copy") }
	result, err := c.applier.Apply(ctx, set)
	if !result.RecheckAt.IsZero() {
		c.queue.AddAfter(name, time.Until(result.RecheckAt), telemetry.Because("a repair waited"))
	}
	return err
}
