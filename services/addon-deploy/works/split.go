package works

import (
	"cmp"
	"slices"

	workv1 "open-cluster-management.io/api/work/v1"
)

// bin is a deploy work, existing or new, and the manifests that it should hold.
type bin struct {
	slot      Slot
	existing  *Work
	manifests []manifest
	size      int
	// giving lists the objects that the work holds now and that go to another.
	giving []ID
	// abandoned is true on a cluster that no longer hosts the add-on.
	abandoned bool
	// built is the work with these manifests, if there are any.
	built *workv1.ManifestWork
	// next is what the work should be now, or nil if it stays as it is or goes. With later,
	// it is not its turn yet.
	next  *workv1.ManifestWork
	later bool
}

func (b *bin) put(m manifest) {
	b.manifests = append(b.manifests, m)
	b.size += m.size
}

func (b *bin) take(m manifest) {
	b.manifests = slices.DeleteFunc(b.manifests, func(other manifest) bool { return other.ID == m.ID })
	b.size -= m.size
}

// open reports whether the work may take new objects. One that gives some away
// waits for them to arrive, so if it took any, two works could wait for each other.
func (b *bin) open() bool {
	return len(b.giving) == 0 && (b.existing == nil || b.existing.DeletionTimestamp == nil)
}

// keep leaves in each work the wanted objects that it holds, as far as they fit.
func keep(bins []*bin, wanted []manifest, limit int) {
	byID := make(map[ID]manifest, len(wanted))
	for _, m := range wanted {
		byID[m.ID] = m
	}
	homes := homesOf(bins, byID, limit)
	housed := make(map[ID]bool, len(wanted))
	for _, b := range bins {
		changed := map[ID]bool{}
		for _, object := range b.existing.Objects {
			if m := byID[object.ID]; homes[object.ID] == b && !housed[m.ID] {
				b.put(m)
				housed[m.ID], changed[m.ID] = true, m.digest != object.digest
			}
		}
		for b.size > limit {
			// Untouched objects stay; of the others, the largest makes most room.
			b.take(slices.MaxFunc(b.manifests, func(x, y manifest) int {
				return cmp.Or(compareBools(changed[x.ID], changed[y.ID]), cmp.Compare(x.size, y.size))
			}))
		}
	}
}

// homeless returns the wanted objects that no bin has.
func homeless(bins []*bin, wanted []manifest) []manifest {
	housed := make(map[ID]bool, len(wanted))
	for _, b := range bins {
		for _, m := range b.manifests {
			housed[m.ID] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(wanted), func(m manifest) bool { return housed[m.ID] })
}

// homesOf says which work keeps each wanted object. During a move two works hold
// it, and no note says which is the new one: that is the one that has it up to
// date, or failing that, the one that it belongs in, or the one with room for it.
func homesOf(bins []*bin, wanted map[ID]manifest, limit int) map[ID]*bin {
	homes, best := map[ID]*bin{}, map[ID]int{}
	for _, b := range bins {
		var load []manifest
		for _, object := range b.existing.Objects {
			if m, ok := wanted[object.ID]; ok {
				load = append(load, m)
			}
		}
		roomy := sizeOf(load) <= limit && !crowded(b.slot, load)
		for _, object := range b.existing.Objects {
			m, ok := wanted[object.ID]
			if !ok {
				continue
			}
			rank := 1
			for _, merit := range []bool{b.existing.DeletionTimestamp == nil, m.digest == object.digest, m.tier == b.slot.tier(), roomy} {
				rank *= 2
				if merit {
					rank++
				}
			}
			if rank > best[m.ID] {
				homes[m.ID], best[m.ID] = b, rank
			}
		}
	}
	return homes
}

// place finds a work for each object, and returns the bins with the new ones. Those get the
// lowest free index of their tier on first's side. usable says which of the others may take any.
func place(bins []*bin, homeless []manifest, first Slot, fill int, usable func(*bin) bool) []*bin {
	// The bulk goes largest first. The others go in order, so that a change of size seldom
	// makes a new hub lay them out otherwise.
	bulk := func(m manifest) int {
		if m.tier.small() {
			return 0
		}
		return m.size
	}
	queue := slices.Clone(homeless)
	slices.SortStableFunc(queue, func(x, y manifest) int { return cmp.Compare(bulk(y), bulk(x)) })
	position := make(map[ID]int, len(homeless))
	for i, m := range homeless {
		position[m.ID] = i + 1
	}
	for _, m := range queue {
		var home *bin
		for _, b := range bins {
			if (b.existing == nil || usable(b)) && b.fits(m, fill) && (home == nil || !m.tier.small() && b.size < home.size) {
				home = b
			}
		}
		if home == nil {
			home = &bin{slot: first}
			home.slot.Index = int(m.tier) * tierWorks
			for slices.ContainsFunc(bins, func(b *bin) bool { return b.slot == home.slot }) {
				home.slot = home.slot.next()
			}
			bins = append(bins, home)
		}
		home.put(m)
	}
	// Within a work, new objects come last, in the order that their author gave them.
	for _, b := range bins {
		slices.SortStableFunc(b.manifests, func(x, y manifest) int { return cmp.Compare(position[x.ID], position[y.ID]) })
	}
	return bins
}

func (b *bin) fits(m manifest, fill int) bool {
	return m.tier == b.slot.tier() &&
		(b.size == 0 || b.size+m.size < fill && (!m.tier.small() || weightOf(b.manifests)+m.weight() <= smallWork/4*3))
}

func compareBools(x, y bool) int {
	switch {
	case x == y:
		return 0
	case x:
		return 1
	default:
		return -1
	}
}
