package works

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	order "pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/readiness"
)

// The hub stores a whole work again for each change of its status. So unless an add-on is
// small, the objects whose status changes travel in small works, apart from the bulk. That
// parts the others into those that are applied before them and those that come after.

// tier is what a deploy work is for. Its index tells, in blocks of tierWorks.
type tier int

const (
	// basis is what workloads need, or all of an add-on that is not laid out in tiers.
	basis tier = iota
	workloads
	// watched and rest are what needs workloads, with a status that is judged and without.
	watched
	rest
	tiers

	tierWorks = 100
)

// Bytes that the hub stores, about.
const (
	// smallWork bounds the weight of a work whose status changes. New objects fill it to three quarters.
	smallWork = 18_000
	// An object weighs its manifest and its status, and one that is judged also its rules and feedback.
	statusWeight, feedbackWeight = 700, 2000
)

func (s Slot) tier() tier { return tier(s.Index/tierWorks) % tiers }

// next returns the slot that follows in the same tier.
func (s Slot) next() Slot {
	if s.Index++; s.Index%tierWorks == 0 {
		s.Index += int(tiers-1) * tierWorks
	}
	return s
}

func (t tier) small() bool { return t == workloads || t == watched }

// precedes reports whether the works of a tier are applied before those of another.
func (t tier) precedes(other tier) bool { return t < other && t < watched }

// tierOf follows the order in which an agent applies the objects of one work.
func (b *Bundle) tierOf(id ID) tier {
	switch stage := order.Stage(guessIdentifier(id).Resource); {
	case stage < order.WorkloadStage, id.GroupKind == readiness.ChartRelease: // That ends up alone in its work.
		return basis
	case stage == order.WorkloadStage:
		return workloads
	case id.Kind == "APIService", readiness.Custom(id.GroupKind) && !b.kinds[id.GroupKind].mute:
		return watched
	}
	return rest
}

// isMute reports whether a CRD's objects can have no conditions.
func isMute(crd *unstructured.Unstructured) bool {
	value, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := value.([]any)
	return !slices.ContainsFunc(versions, func(value any) bool {
		version, _ := value.(map[string]any)
		has := func(path ...string) bool {
			_, found, _ := unstructured.NestedFieldNoCopy(version, append([]string{"schema", "openAPIV3Schema"}, path...)...)
			return found
		}
		const open = "x-kubernetes-preserve-unknown-fields"
		return has(open) || has("properties", "status", open) || has("properties", "status", "properties", "conditions")
	})
}

func (m manifest) weight() int {
	if m.tier.small() {
		return m.size + statusWeight + feedbackWeight
	}
	return m.size + statusWeight
}

func weightOf(manifests []manifest) (weight int) {
	for _, m := range manifests {
		weight += m.weight()
	}
	return weight
}

// tiered reports whether a side is laid out in tiers. One that has been stays so.
func (b *Bundle) tiered(bins []*bin, wanted []manifest) bool {
	return slices.ContainsFunc(bins, func(b *bin) bool { return b.slot.tier() != basis }) ||
		len(wanted) > 1 && weightOf(wanted)+len(b.memo) > smallWork && slices.ContainsFunc(wanted, func(m manifest) bool { return m.tier.small() })
}

// crowded reports whether a work that should be small could be smaller.
func crowded(slot Slot, manifests []manifest) bool {
	return slot.tier().small() && len(manifests) > 1 && weightOf(manifests) > smallWork
}
