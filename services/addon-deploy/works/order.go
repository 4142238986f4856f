package works

import "slices"

// An agent applies each work by itself. So the hub keeps the order between tiers, and a pod
// does not start ahead of its configuration under any agent.

// awaitsTurn reports whether a work's new manifests have to wait for a work of an earlier tier.
func (b *bin) awaitsTurn(all []*bin) bool {
	if b.existing != nil && b.existing.hasManifests(b.manifests) {
		return false
	}
	return slices.ContainsFunc(all, func(other *bin) bool { return other.precedes(b) && other.underWay(all) })
}

func (b *bin) precedes(other *bin) bool {
	return b.slot.Cluster == other.slot.Cluster && b.slot.Side == other.slot.Side && b.slot.tier().precedes(other.slot.tier())
}

// underWay reports whether the cluster has yet to answer for what the bin should hold. A refusal
// is an answer, as one object that fails stops no other. A work that itself waits for the write
// of another is not under way, or the two would wait for each other.
func (b *bin) underWay(all []*bin) bool {
	switch work := b.existing; {
	case b.built == nil:
		return false
	case work == nil:
		return true
	case work.DeletionTimestamp != nil, slices.ContainsFunc(b.giving, func(id ID) bool { return !sent(id, b.slot.Cluster, all) }):
		return false
	default:
		return !work.hasSpec(b.built, b.manifests) || !work.Current(work.Applied) && !work.accepted()
	}
}

// sent reports whether the work that keeps an object has it, and was not refused it.
func sent(id ID, cluster string, all []*bin) bool {
	home, object := homeOf(id, cluster, all)
	return home != nil && (object.Applied || !home.Current(home.Applied))
}

// incomplete reports whether some of the add-on's works are created only after others.
func incomplete(all []*bin) bool {
	return slices.ContainsFunc(all, func(b *bin) bool {
		return b.existing == nil && slices.ContainsFunc(all, func(other *bin) bool { return other.built != nil && other.precedes(b) })
	})
}
