package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/work-apply/internal/applied"
	"pennant.dev/pennant/services/work-apply/internal/copies"
	"pennant.dev/pennant/services/work-apply/internal/hold"
)

// attempt is a chart's revision whose hooks have begun on the cluster, and whose objects have
// not arrived. Its memo is in the copy of the hooks' work, so that a hub which is lost
// meanwhile can go on from there.
type attempt struct {
	*applied.Work
	header copies.Header
	step   int
	// hooks is their work, or nil if the hub does not have it as the cluster does.
	hooks *workv1.ManifestWork
}

func (a *attempt) lost() bool { return a.hooks == nil }

// attemptOf returns nil if a work's family has none. It reads only caches.
func (c *controller) attemptOf(work string, f family) *attempt {
	for _, aw := range c.appliedWorks.ByIndex(byFamily, c.familyOf(work)) {
		if !c.isHook(aw.Spec.ManifestWorkName) || aw.DeletionTimestamp != nil || !c.agent.Owns(aw) {
			continue
		}
		header := c.copies.Header(aw)
		revision := lineage.Memo{ID: header.Revision}
		step, ours := revision.StepAt(applied.Step(aw))
		if !ours || !f.stillRuns(header.Onto) {
			continue
		}
		a := &attempt{Work: aw, header: header, step: step}
		if hooks, found := c.hub.work(aw.Spec.ManifestWorkName); found && !c.agent.Doubts(aw, hooks) {
			if asked, same := revision.StepAt(hooks.Annotations[api.HookStepAnnotation]); same && asked >= step {
				a.hooks = hooks
			}
		}
		return a
	}
	return nil
}

func (f family) stillRuns(version string) bool {
	return len(f) == 0 && version == "" || slices.ContainsFunc(f.unshelved(), func(m member) bool { return m.header.Running() == version })
}

// owes reports whether the delivery of a revision has begun, and not reached all of the family.
func (f family) owes(revision string) bool {
	return revision != "" && slices.ContainsFunc(f, func(m member) bool { return m.header.Owed == revision })
}

// keepAttempt comes before the hooks are applied. The copy has no manifests: only the hub
// knows whether a hook has yet to run, so none is repaired.
func (c *controller) keepAttempt(ctx context.Context, aw *applied.Work, work *workv1.ManifestWork) error {
	if !hold.Prepares(work) {
		return nil
	}
	history := hold.History{}.After(hold.Pass{Version: hold.VersionOf(work)})
	for _, m := range c.family(work.Name).unshelved() {
		history.Onto = cmp.Or(history.Onto, m.header.Running())
	}
	return c.copies.Keep(ctx, aw, &workv1.ManifestWork{ObjectMeta: work.ObjectMeta}, func(hold.History) hold.History { return history })
}

// resumeFrom puts an attempt in the place of what the cluster runs, if the hub is to go on from it.
func (c *controller) resumeFrom(ctx context.Context, a *attempt, f family, d *hold.Doubt) (err error) {
	hooks := a.hooks
	wanted := slices.ContainsFunc(c.worksOf(a.Spec.ManifestWorkName), func(work *workv1.ManifestWork) bool {
		return lineage.MemoOn(work).Inputs == a.header.Current
	})
	switch {
	case !a.lost() && lineage.MemoOn(hooks).Base == a.header.Onto:
		return nil // The hub has gone on from what runs, and these are the hooks of a hold that was settled.
	case !a.lost():
	case !wanted && len(f) > 0:
		return nil // The hub has another version, which is compared with the one that runs.
	default:
		if live, err := c.readAppliedWork(ctx, a.Name); err != nil || live.ResourceVersion != a.ResourceVersion {
			return cmp.Or(err, behind(a.Spec.ManifestWorkName))
		}
		if hooks, err = c.copies.Read(ctx, a.Work); hooks == nil {
			return err
		}
	}
	d.Runs, d.Attempted, d.Reached = lineage.MemoOn(hooks), true, a.step
	if len(f) == 0 {
		d.Settled, d.Declined = a.header.Settled, a.header.Declined
	}
	return nil
}

// holdsOtherHooks reports whether a lost hub has left the hooks of another revision in a work's
// place. They must go first, or a Job of the same name would pass for the work's own.
func holdsOtherHooks(aw *applied.Work, work *workv1.ManifestWork) bool {
	_, same := lineage.MemoOn(work).StepAt(applied.Step(aw))
	return applied.Step(aw) != "" && !same
}

// awaitsDelivery reports whether a deleted work of hooks must stay, as the only trace of its
// revision, until the works that it has prepared for have been applied.
func (c *controller) awaitsDelivery(hooks *workv1.ManifestWork) bool {
	if !hold.Prepares(hooks) {
		return false
	}
	memo, f := lineage.MemoOn(hooks), c.family(hooks.Name)
	// A hold ends by itself only for a revision that was taken up from this cluster.
	resumed := memo.Base == memo.ID && c.attemptOf(hooks.Name, f) != nil
	return slices.ContainsFunc(c.worksOf(hooks.Name), func(work *workv1.ManifestWork) bool {
		own, _ := f.find(work.Name)
		due := reportedGeneration(work) < work.Generation || resumed && hold.Reason(work) != ""
		return due && !isComplete(work) && lineage.MemoOn(work).ID == memo.ID && own.header.Revision != memo.ID
	})
}

// noteOwed remembers, as the hooks before a delivery are cleared away, which works that has yet to reach.
func (c *controller) noteOwed(ctx context.Context, hooks *workv1.ManifestWork) (err error) {
	revision, f := lineage.MemoOn(hooks).ID, c.family(hooks.Name)
	if !hold.Prepares(hooks) || !slices.ContainsFunc(f, func(m member) bool { return m.header.Revision == revision }) {
		return nil
	}
	for _, m := range f { // A new hub has yet to write the works of those that are shelved.
		if m.header.Revision != revision {
			err = errors.Join(err, c.copies.Note(ctx, m.AppliedManifestWork, func(h *copies.Header) { h.Owed = revision }))
		}
	}
	return err
}

// wakeHooks enqueues the hooks that may wait for a work's delivery.
func (c *controller) wakeHooks(work string, cause telemetry.Cause) {
	for _, other := range c.hub.works.ByIndex(byFamily, c.familyOf(work)) {
		if other.DeletionTimestamp != nil && c.isHook(other.Name) {
			c.queue.Add(other.Name, cause)
		}
	}
}
