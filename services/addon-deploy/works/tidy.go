package works

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/readiness"
)

// Tidy begins to move the objects that are in the wrong tier or crowd a small work, as after an
// add-on has grown, or when an earlier version laid it out. [Bundle.Plan] ends those moves. The
// works must hold the bundle, so that both works have the same manifest while an object is in two.
func (b *Bundle) Tidy(existing []*Work, hosting bool) Plan {
	if !b.untidy(existing) || slices.ContainsFunc(existing, (*Work).restless) {
		return Plan{}
	}
	return b.plan(existing, hosting, true)
}

// untidy spares most add-ons the planning.
func (b *Bundle) untidy(existing []*Work) bool {
	return slices.ContainsFunc(b.sides[:], func(s side) bool { return b.tiered(nil, s.deploy) }) ||
		slices.ContainsFunc(existing, func(w *Work) bool { return w.tier() != basis })
}

// restless reports whether the cluster knows something of a work that would not follow its
// objects: a rollout under way, a truce, or a release that changes hands.
func (w *Work) restless() bool {
	isTrue := func(c *metav1.Condition) bool { return c != nil && c.Status == metav1.ConditionTrue }
	return w.Hook || w.DeletionTimestamp != nil || !w.Answered() || !isTrue(w.Applied) || !isTrue(w.Available) ||
		isTrue(w.Complete) || isTrue(w.Truce) || slices.ContainsFunc(w.Objects, func(o Object) bool {
		report := o.Report(false)
		serves := report.Health == readiness.Serving || report.Health == readiness.Degraded
		return !serves || report.Progress != readiness.Arrived || o.GroupKind == readiness.ChartRelease
	})
}

// evictMisfits takes out of a bin what belongs elsewhere. Jobs and Pods stay, as one that has
// run and is gone would run again.
func (b *bin) evictMisfits() {
	movable := slices.DeleteFunc(slices.Clone(b.manifests), func(m manifest) bool { return Runs(m.ID) })
	slices.SortStableFunc(movable, func(x, y manifest) int {
		return cmp.Or(compareBools(x.tier == b.slot.tier(), y.tier == b.slot.tier()), cmp.Compare(y.size, x.size))
	})
	for _, m := range movable {
		if m.tier != b.slot.tier() || crowded(b.slot, b.manifests) {
			b.take(m)
		}
	}
}
