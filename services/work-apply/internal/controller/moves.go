package controller

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier"
	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/lineage"
	"pennant.dev/pennant/services/work-apply/internal/applied"
)

// A hub adds an object to its new work before it takes it out of the old. One that was
// rebuilt cannot, since it does not know where the cluster has the object.

// unwritten returns the numbers of the works that the hub has yet to write for the version that it has begun.
func (c *controller) unwritten(work *workv1.ManifestWork) []int {
	return lineage.Unwritten(append(c.siblingsOf(work), work))
}

// awaitedElsewhere returns the objects of the add-on's other works that are not applied yet.
func (c *controller) awaitedElsewhere(ctx context.Context, work *workv1.ManifestWork) map[manifest.ID]bool {
	awaited := map[manifest.ID]bool{}
	for _, other := range c.siblingsOf(work) {
		state := conditions.Get(other.Status.Conditions, workv1.WorkApplied)
		if other.DeletionTimestamp == nil && (state.Status != metav1.ConditionTrue || state.ObservedGeneration != other.Generation) {
			for _, m := range c.manifestsOf(ctx, other) {
				awaited[m.ID()] = true
			}
		}
	}
	return awaited
}

// inheritRuns lists in a set the runs of the Jobs that come to it from another work, so
// that one which has ended and is gone does not run again.
func inheritRuns(ctx context.Context, set *applier.Set, f family) error {
	own, inherited := inventory.IndexOf(set.Inventory), false
	for _, m := range f {
		for _, entry := range applied.Inventory(m.AppliedManifestWork) {
			if mine := own[entry.ID]; entry.Run.Version != "" && mine.Run.Version == "" && mine.UID == "" &&
				slices.ContainsFunc(set.Manifests, func(m *manifest.Manifest) bool { return m.ID() == entry.ID }) {
				own[entry.ID], inherited = entry, true
			}
		}
	}
	if !inherited {
		return nil
	}
	set.Inventory = own.Sorted()
	return set.Save(ctx, set.Inventory)
}
