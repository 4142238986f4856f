package report

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/conditions"
)

// Entries is a work's status entries by object, whatever their place in the list.
type Entries map[workv1.ManifestResourceMeta][]workv1.ManifestCondition

// Previous indexes what the work's status says now.
func Previous(work *workv1.ManifestWork) Entries {
	entries := Entries{}
	for _, entry := range work.Status.ResourceStatus.Manifests {
		key := placeless(entry.ResourceMeta)
		entries[key] = append(entries[key], entry)
	}
	return entries
}

// placeless drops the resource too, which is blank while discovery fails. That
// must not lose Complete, or a finished Job would run again.
func placeless(meta workv1.ManifestResourceMeta) workv1.ManifestResourceMeta {
	meta.Ordinal, meta.Resource = 0, ""
	return meta
}

// For returns the entry that a manifest carries on from, or an empty one.
func (e Entries) For(meta workv1.ManifestResourceMeta) workv1.ManifestCondition {
	candidates := e[placeless(meta)]
	for _, entry := range candidates {
		if len(candidates) == 1 || entry.ResourceMeta.Ordinal == meta.Ordinal {
			return entry
		}
	}
	return workv1.ManifestCondition{}
}

// Concerns reports whether two statuses differ in what the applier reads or writes.
func Concerns(a, b *workv1.ManifestWorkStatus) bool {
	return !sameConditions(a.Conditions, b.Conditions) ||
		!slices.EqualFunc(a.ResourceStatus.Manifests, b.ResourceStatus.Manifests, func(x, y workv1.ManifestCondition) bool {
			return x.ResourceMeta == y.ResourceMeta && sameConditions(x.Conditions, y.Conditions)
		})
}

func sameConditions(a, b []metav1.Condition) bool {
	timeless := func(list []metav1.Condition) metav1.Condition {
		applied := conditions.Get(list, workv1.WorkApplied)
		applied.LastTransitionTime = metav1.Time{}
		return applied
	}
	return timeless(a) == timeless(b) && conditions.IsTrue(a, workv1.WorkComplete) == conditions.IsTrue(b, workv1.WorkComplete)
}
