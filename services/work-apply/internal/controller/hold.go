package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/work-apply/internal/applied"
	"pennant.dev/pennant/services/work-apply/internal/copies"
	"pennant.dev/pennant/services/work-apply/internal/hold"
	"pennant.dev/pennant/services/work-apply/internal/report"
)

// valuesRetry is how often a work asks again for values that the hub has yet to let it read.
const valuesRetry = 2 * time.Second

// ruling is whether a work may be applied, and how.
type ruling struct {
	// reason is that of a hold, or "". answer is for the hub meanwhile.
	reason string
	answer lineage.Answer
	// doubted says that the work came from a hub that has lost its past, and chosen that
	// somebody has settled for the hub's version.
	doubted, chosen bool
	// continued says that it is what the lost hub was about to send.
	continued bool
	// inForce says that the cluster has taken up this very generation, so that the doubt is of its family.
	inForce bool
	// leftOut is as in [hold.Doubt].
	leftOut []string
}

// rule costs no request unless the work is in doubt.
func (c *controller) rule(ctx context.Context, work *workv1.ManifestWork, f family) (ruling, error) {
	own, known := f.find(work.Name)
	r := ruling{chosen: own.header.Settled == api.UseHub}
	switch {
	case isComplete(work):
	case c.isHook(work.Name):
		r.doubted = c.doubtsHook(work, f)
	case len(f) == 0:
		return c.ruleOnNew(ctx, work)
	default:
		r.doubted = f.inDoubt() || !known && f.keepsAny(c.manifestsOf(ctx, work))
	}
	if !r.doubted {
		return r, nil
	}
	// After a slow write, the status still tells of a hold that has ended, and only the copy knows better.
	r.inForce = known && applied.Follows(own.AppliedManifestWork, work.UID, work.Generation) && (own.inForce() || own.header.Runs(c.versionInDoubt(work)))
	// Far more often than the hub, it is our cache that is behind.
	if err := c.confirmFamily(ctx, work, f); err != nil {
		return r, err
	}
	doubt, err := c.examine(ctx, work, f)
	if r.reason, r.continued, r.leftOut = doubt.Decide(), doubt.Continues(), doubt.LeftOut; errors.Is(err, errValuesUnread) {
		c.queue.AddAfter(work.Name, valuesRetry, telemetry.Because("the values could not be read"))
		r.reason, err = api.ReasonAwaitingResumption, nil
	}
	if doubt.Runs.ID != "" && doubt.Memo.ID != "" {
		r.answer = lineage.Answer{Runs: doubt.Runs, Step: doubt.Reached}
	}
	return r, err
}

// doubtsHook never doubts a pre-delete hook, which has no memo: nothing may keep an add-on from going.
func (c *controller) doubtsHook(work *workv1.ManifestWork, f family) bool {
	memo := lineage.MemoOn(work)
	if a := c.attemptOf(work.Name, f); memo.ID != "" && a != nil && a.lost() {
		return true
	}
	// A hook that has a status and no applied work has been here, and was cleared away.
	returned := conditions.Get(work.Status.Conditions, workv1.WorkApplied).Type != "" && c.agent.Pick(c.appliedWorks.ByIndex(byWork, work.Name)) == nil
	// One that was held stays so when the family is in force again: the hub is about to withdraw it.
	return memo.ID != "" && len(f) > 0 && (f.inDoubt() || hold.Reason(work) != "" || slices.ContainsFunc(f, func(m member) bool {
		return m.header.Revives(work) || returned && m.header.Revision == memo.ID
	}))
}

// ruleOnNew holds a chart that the hub takes to be installed, so that its install hooks run first.
func (c *controller) ruleOnNew(ctx context.Context, work *workv1.ManifestWork) (ruling, error) {
	lacks := hold.Lacks(c.withNewestMemo(work))
	if lacks == "" || len(c.appliedWorks.ByIndex(byWork, work.Name)) > 0 {
		return ruling{}, nil
	}
	appliedWorks, err := c.managed.Work.WorkV1().AppliedManifestWorks().List(ctx, metav1.ListOptions{})
	if err != nil {
		return ruling{}, fmt.Errorf("listing the AppliedManifestWorks: %w", err)
	}
	for _, aw := range appliedWorks.Items {
		if _, cached := c.appliedWorks.Get("", aw.Name); !cached && c.familyOf(aw.Spec.ManifestWorkName) == c.familyOf(work.Name) {
			return ruling{}, behind(work.Name)
		}
	}
	return ruling{reason: api.ReasonAwaitingResumption, answer: lineage.Answer{Lacks: lacks}}, nil
}

// examine compares a work with the family's copies.
func (c *controller) examine(ctx context.Context, work *workv1.ManifestWork, f family) (d hold.Doubt, err error) {
	d.Version, d.Hook = c.versionInDoubt(work), c.isHook(work.Name)
	d.Step, _ = d.Memo.StepAt(work.Annotations[api.HookStepAnnotation])
	var running []workv1.Manifest
	var leftOut []string
	for _, m := range f.byTrust() {
		if m.header.Settled != "" && (m.work != nil || !m.header.Shelved) {
			d.Settled, d.Declined = m.header.Settled, m.header.Declined
		}
		kept, err := c.copies.Read(ctx, m.AppliedManifestWork)
		if err != nil {
			return d, err
		}
		own := m.Spec.ManifestWorkName == work.Name
		if kept == nil {
			if !own && m.inForce() && m.header.Work != "" && m.header.UID != m.work.UID {
				return d, behind(m.work.Name) // It has just been taken up, and its copy is about to follow.
			}
			continue
		}
		running, leftOut = append(running, kept.Spec.Workload.Manifests...), append(leftOut, m.header.LeftOut...)
		if own {
			d.LeftOut = digestsLeftOut(kept.Spec.Workload.Manifests, work.Spec.Workload.Manifests)
		}
		if memo := lineage.MemoOn(kept); !d.Attempted {
			d.Runs, d.Attempted = memo, f.owes(memo.ID)
			d.Reached = hold.NextStep(memo, f.finished(memo.ID), c.hookPosition(work.Name))
		}
	}
	if a := c.attemptOf(work.Name, f); a != nil {
		if err := c.resumeFrom(ctx, a, f, &d); err != nil {
			return d, err
		}
	}
	for _, other := range c.worksOf(work.Name) {
		if other.Name == work.Name || !d.Hook && !c.isHook(other.Name) {
			d.Digests = append(d.Digests, hold.VersionOf(other).Digest)
		}
	}
	d.Known, err = c.runsAll(ctx, work.Spec.Workload.Manifests, running, leftOut)
	return d, err
}

// finished reports whether all of a revision's hooks have ended. A work that came later may not know.
func (f family) finished(revision string) bool {
	return slices.ContainsFunc(f, func(m member) bool { return m.header.Finished == revision })
}

// hookPosition returns where the hooks of a work's add-on stand that are still on the cluster, or "".
func (c *controller) hookPosition(work string) (position string) {
	for _, aw := range c.appliedWorks.ByIndex(byFamily, c.familyOf(work)) {
		if aw.DeletionTimestamp == nil {
			position = cmp.Or(position, applied.Step(aw))
		}
	}
	return position
}

// holdBack tells the hub that a work is not applied, and what the cluster has instead.
func (c *controller) holdBack(ctx context.Context, work *workv1.ManifestWork, f family, r ruling) (err error) {
	if own, known := f.find(work.Name); known {
		if err := c.unshelve(ctx, own, f); err != nil {
			return err
		}
	}
	answer := ""
	if r.answer.Runs.ID != "" || r.answer.Lacks != "" {
		answer = lineage.Encode(r.answer)
	}
	if work, err = c.hub.annotate(ctx, work, lineage.AnswerAnnotation, answer); err != nil {
		return err
	}
	if r.reason != hold.Reason(work) {
		slog.WarnContext(ctx, "the work is held back, and what the cluster runs stays", "reason", r.reason)
	}
	// Listing the objects that both versions have keeps their health in sight.
	var shared []workv1.ManifestResourceMeta
	listed := f.objects()
	for _, m := range c.manifestsOf(ctx, work) {
		if listed[m.ID()] && !c.isHook(work.Name) {
			shared = append(shared, m.Meta)
		}
	}
	_, err = c.hub.report(ctx, work, func(work *workv1.ManifestWork) { report.Held(work, shared, r.reason, c.explain(work, r.reason)) })
	return err
}

func (f family) objects() map[manifest.ID]bool {
	listed := map[manifest.ID]bool{}
	for _, m := range f {
		for _, entry := range applied.Inventory(m.AppliedManifestWork) {
			listed[entry.ID] = true
		}
	}
	return listed
}

func (c *controller) explain(work *workv1.ManifestWork, reason string) string {
	settle := fmt.Sprintf("annotate the work with %s=", api.SettleAnnotation)
	if addOn := c.addOnOf(work.Name, work.Labels); addOn != "" {
		name, guest, _ := strings.Cut(addOn, "@")
		settle = fmt.Sprintf("run kubectl pennant settle %s/%s --use ", cmp.Or(guest, work.Namespace), name)
	}
	switch reason {
	case api.ReasonHubBehind:
		return "The hub was restored or replaced, and would change what the cluster runs, so that stays as it is. " +
			"Give the hub the version that the cluster has, or " + settle + "hub or cluster"
	case api.ReasonClusterVersionKept:
		return "The cluster keeps its own version until the hub's next changes. To apply the hub's now, " + settle + "hub"
	}
	return "The hub was restored or replaced, and addon-deploy has yet to take up what the cluster has"
}

// settle passes a choice from a work to all of its family's copies, where it outlasts that work.
func (c *controller) settle(ctx context.Context, work *workv1.ManifestWork) (*workv1.ManifestWork, error) {
	choice := wishesOf(work).settle
	switch choice {
	case "":
		return work, nil
	case api.UseHub, api.UseCluster:
	default:
		c.events.Warning(work, "InvalidChoice", fmt.Sprintf("%s cannot be %.32q: use %s or %s", api.SettleAnnotation, choice, api.UseHub, api.UseCluster))
		return c.hub.annotate(ctx, work, api.SettleAnnotation, "")
	}
	var declined []string
	for _, other := range c.worksOf(work.Name) {
		declined = append(declined, hold.VersionOf(other).Digest)
	}
	slices.Sort(declined)
	f := c.family(work.Name)
	if a := c.attemptOf(work.Name, f); a != nil && len(f) == 0 {
		f = family{{AppliedManifestWork: a.Work}} // The cluster has nothing else of an install.
	}
	for _, m := range f {
		if err := c.copies.Note(ctx, m.AppliedManifestWork, func(h *copies.Header) { h.Settled, h.Declined = choice, declined }); err != nil {
			return work, err
		}
	}
	slog.InfoContext(ctx, "settled", "use", choice)
	return c.hub.annotate(ctx, work, api.SettleAnnotation, "")
}

// noteFinishedHooks remembers, as a revision's last hook is cleared away, that none is owed.
func (c *controller) noteFinishedHooks(ctx context.Context, work *workv1.ManifestWork) (err error) {
	if revision, last := hold.Finishes(work); last {
		for _, m := range c.family(work.Name) {
			err = errors.Join(err, c.copies.Note(ctx, m.AppliedManifestWork, func(h *copies.Header) { h.Finished = revision }))
		}
	}
	return err
}
