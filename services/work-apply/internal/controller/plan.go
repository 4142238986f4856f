package controller

import (
	"context"
	"slices"
	"time"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/manifestconfig"
	"pennant.dev/pennant/services/work-apply/internal/drift"
	"pennant.dev/pennant/services/work-apply/internal/manifest"
	"pennant.dev/pennant/services/work-apply/internal/object"
	"pennant.dev/pennant/services/work-apply/internal/record"
	"pennant.dev/pennant/services/work-apply/internal/report"
)

// resolve decodes the work's manifests and finds their resources. It also
// returns the API groups in which it failed to.
func (c *controller) resolve(ctx context.Context, work *workv1.ManifestWork) (manifests []*manifest.Manifest, unknownGroups []string) {
	began := time.Now()
	manifests = manifest.Decode(work)
	// One API that hangs must not be waited for once per manifest.
	ctx, cancel := context.WithTimeout(ctx, visitTimeout)
	defer cancel()
	for _, m := range manifests {
		if m.Err != nil {
			continue
		}
		resource, err := c.kinds.Find(ctx, m.Kind(), began)
		if m.Err = err; err == nil {
			m.Place(resource.Name, resource.Namespaced)
		} else {
			unknownGroups = append(unknownGroups, m.Meta.Group)
		}
	}
	manifest.RefuseDuplicates(manifests)
	return manifests, unknownGroups
}

// task is a valid manifest and what its work asks for it.
type task struct {
	*manifest.Manifest
	strategy  workv1.UpdateStrategy
	ownership object.Ownership
	orphaned  bool
	// finished says that the manifest or its work is Complete, and completes that a rule may yet say so.
	finished, completes bool
	// settled says that the status shows this generation of the manifest as applied.
	settled bool
	inputs  drift.Digest
}

// plan returns the work's tasks in the order to do them.
func plan(work *workv1.ManifestWork, manifests []*manifest.Manifest, r *record.Record) []task {
	previous := report.Previous(work)
	var tasks []task
	for _, m := range manifest.InApplyOrder(manifests) {
		if m.Err != nil {
			continue
		}
		config, status := manifestconfig.For(work.Spec.ManifestConfigs, m.Meta), previous.For(m.Meta).Conditions
		t := task{
			Manifest:  m,
			ownership: object.Ownership{Record: record.Owner(r), Owns: !leftBehind(work, m.ID())},
			orphaned:  manifestconfig.Orphaned(work.Spec.DeleteOption, m.ID()),
			finished:  isComplete(work) || conditions.IsTrue(status, workv1.ManifestComplete),
			completes: slices.ContainsFunc(config.ConditionRules, func(rule workv1.ConditionRule) bool { return rule.Condition == workv1.ManifestComplete }),
			settled:   conditions.IsTrue(status, workv1.ManifestApplied) && conditions.Get(status, workv1.ManifestApplied).ObservedGeneration == work.Generation,
		}
		switch {
		case t.finished:
			t.strategy.Type = workv1.UpdateStrategyTypeReadOnly
		case config.UpdateStrategy == nil || config.UpdateStrategy.Type == "":
			t.strategy.Type = workv1.UpdateStrategyTypeUpdate
		default:
			t.strategy = *config.UpdateStrategy
		}
		t.inputs = drift.DigestOf(work.Spec.Workload.Manifests[m.Meta.Ordinal].Raw, t.strategy, t.ownership, t.orphaned, t.finished, work.Spec.Executor)
		tasks = append(tasks, t)
	}
	return tasks
}

func isComplete(work *workv1.ManifestWork) bool {
	return conditions.IsTrue(work.Status.Conditions, workv1.WorkComplete)
}

// leftBehind reports whether the work, which may be nil, says that an object is not ours to delete.
func leftBehind(work *workv1.ManifestWork, id workv1.ResourceIdentifier) bool {
	if work == nil {
		return false
	}
	meta := workv1.ManifestResourceMeta{Group: id.Group, Resource: id.Resource, Namespace: id.Namespace, Name: id.Name}
	strategy := manifestconfig.For(work.Spec.ManifestConfigs, meta).UpdateStrategy
	return manifestconfig.Orphaned(work.Spec.DeleteOption, id) || strategy != nil && strategy.Type == workv1.UpdateStrategyTypeReadOnly
}
