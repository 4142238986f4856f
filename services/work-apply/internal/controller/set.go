package controller

import (
	"context"
	"fmt"
	"slices"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/libs/manifestconfig"
	"pennant.dev/pennant/services/work-apply/internal/applied"
	"pennant.dev/pennant/services/work-apply/internal/executor"
	"pennant.dev/pennant/services/work-apply/internal/report"
)

// wishes are what a work's annotations ask of the applier.
type wishes struct {
	takeOver, recreate, holdPruning bool
	settle                          api.Choice
	memo, answer, parts             string
}

func wishesOf(work *workv1.ManifestWork) wishes {
	on := func(key string) bool { return work.Annotations[key] == "true" }
	return wishes{
		takeOver: on(api.TakeOverAnnotation), recreate: on(api.RecreateAnnotation), holdPruning: on(api.HoldPruningAnnotation),
		settle: api.Choice(work.Annotations[api.SettleAnnotation]), memo: work.Annotations[lineage.MemoAnnotation], answer: work.Annotations[lineage.AnswerAnnotation],
		parts: work.Annotations[lineage.PartsAnnotation],
	}
}

// setOf describes an applied work's objects to the applier, without their manifests.
// The work is nil if the hub does not have it.
func (c *controller) setOf(work *workv1.ManifestWork, aw *applied.Work) applier.Set {
	set := applier.Set{
		Key:       aw.Spec.ManifestWorkName,
		Owner:     applier.Owner{AddOn: c.addOnOf(aw.Spec.ManifestWorkName, aw.Labels), AppliedWork: new(applied.Owner(aw))},
		Inventory: applied.Inventory(aw),
		// Memos go first: a Job that is listed without its run could run again.
		Save: func(ctx context.Context, entries []applier.Entry) (err error) {
			if aw, err = c.patchApplied.Patch(ctx, aw, func(aw *applied.Work) { applied.Remember(aw, entries) }); err == nil {
				aw, err = c.patchApplied.Status(ctx, aw, func(aw *applied.Work) { applied.List(aw, entries) })
			}
			return err
		},
	}
	if work == nil {
		return set
	}
	set.Edition = fmt.Sprint(work.UID, work.Generation, work.Labels)
	set.Owner.AddOn, set.Owner.TakeOver = c.addOnOf(work.Name, work.Labels), wishesOf(work).takeOver
	set.Keep = func(id manifest.ID) bool { return leftBehind(work, id) }
	// Only a chart has a memo, and its Namespaces and CRDs are kept unless deleteKinds says otherwise.
	set.DeletesContents = wishesOf(work).memo != ""
	set.Siblings = func(ctx context.Context) applier.Siblings { return c.siblings(ctx, work) }
	if wishesOf(work).holdPruning {
		set.Postpone = "the add-on's other works are not applied yet"
	}
	return set
}

// policiesOf returns what a work asks for each of its manifests.
func (c *controller) policiesOf(work *workv1.ManifestWork) func(*manifest.Manifest) applier.Policy {
	previous := report.Previous(work)
	return func(m *manifest.Manifest) applier.Policy {
		config, status := manifestconfig.For(work.Spec.ManifestConfigs, m.Meta), previous.For(m.Meta).Conditions
		policy := applier.Policy{
			Settled:  conditions.IsTrue(status, workv1.ManifestApplied) && conditions.Get(status, workv1.ManifestApplied).ObservedGeneration == work.Generation,
			Done:     isComplete(work) || conditions.IsTrue(status, workv1.ManifestComplete),
			Recreate: wishesOf(work).recreate,
		}
		if config.UpdateStrategy != nil {
			policy.Strategy = *config.UpdateStrategy
		}
		switch {
		case slices.ContainsFunc(config.ConditionRules, func(rule workv1.ConditionRule) bool { return rule.Condition == workv1.ManifestComplete }):
			policy.Rerun = applier.RerunUnfinished
		case c.runsHooks(work):
			policy.Rerun = applier.RerunAlways // The hub waits to hear how the Job ends.
		}
		if work.Spec.Executor != nil {
			policy.CheckKey = fmt.Sprint(work.UID, work.Generation)
			policy.Check = func(ctx context.Context) error {
				return executor.Check(ctx, c.managed.Kube, work.Spec.Executor, m, manifestconfig.Orphaned(work.Spec.DeleteOption, m.ID()))
			}
		}
		return policy
	}
}

func isComplete(work *workv1.ManifestWork) bool {
	return conditions.IsTrue(work.Status.Conditions, workv1.WorkComplete)
}

// leftBehind reports whether the work says that an object is not ours to delete.
func leftBehind(work *workv1.ManifestWork, id manifest.ID) bool {
	meta := workv1.ManifestResourceMeta{Group: id.Group, Resource: id.Resource, Namespace: id.Namespace, Name: id.Name}
	strategy := manifestconfig.For(work.Spec.ManifestConfigs, meta).UpdateStrategy
	return manifestconfig.Orphaned(work.Spec.DeleteOption, id) || strategy != nil && strategy.Type == workv1.UpdateStrategyTypeReadOnly
}
