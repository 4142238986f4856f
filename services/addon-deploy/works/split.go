package works

import (
	"cmp"
	"slices"
)

// bin is a deploy work, existing or new, and the manifests that it should hold.
type bin struct {
	slot      Slot
	existing  *Work
	manifests []manifest
	size      int
	// giving lists the objects that the work holds now and that go to another.
	giving []ID
}

func (b *bin) put(m manifest) {
	b.manifests = append(b.manifests, m)
	b.size += m.size
}

// open reports whether the work may take new objects. One that gives some away
// waits for them to arrive, so if it took any, two works could wait for each other.
func (b *bin) open() bool {
	return len(b.giving) == 0 && (b.existing == nil || b.existing.DeletionTimestamp == nil)
}

// keep leaves in each work the wanted objects that it holds, as far as they fit.
// It returns the objects that have no work after that.
func keep(bins []*bin, wanted []manifest, limit int) []manifest {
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
			evicted := slices.MaxFunc(b.manifests, func(x, y manifest) int {
				return cmp.Or(compareBools(changed[x.ID], changed[y.ID]), cmp.Compare(x.size, y.size))
			})
			b.manifests = slices.DeleteFunc(b.manifests, func(m manifest) bool { return m.ID == evicted.ID })
			b.size -= evicted.size
			housed[evicted.ID] = false
		}
	}
	return slices.DeleteFunc(slices.Clone(wanted), func(m manifest) bool { return housed[m.ID] })
}

// homesOf says which work keeps each wanted object. During a move two works hold
// it, and no note says which is the new one: that is the one that has it up to
// date, or failing that, the one with room for it.
func homesOf(bins []*bin, wanted map[ID]manifest, limit int) map[ID]*bin {
	homes, best := map[ID]*bin{}, map[ID]int{}
	for _, b := range bins {
		load := 0
		for _, object := range b.existing.Objects {
			load += wanted[object.ID].size
		}
		for _, object := range b.existing.Objects {
			m, ok := wanted[object.ID]
			if !ok {
				continue
			}
			rank := 1
			for _, merit := range []bool{b.existing.DeletionTimestamp == nil, m.digest == object.digest, load <= limit} {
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

// place puts objects, largest first, into the roomiest work where they stay
// under fill, or else into a new work at the lowest free index on first's side.
func place(bins []*bin, homeless []manifest, first Slot, fill int) []*bin {
	bySize := slices.Clone(homeless)
	slices.SortStableFunc(bySize, func(x, y manifest) int { return cmp.Compare(y.size, x.size) })
	homes := make(map[ID]*bin, len(homeless))
	for _, m := range bySize {
		var home *bin
		for _, b := range bins {
			if b.open() && (b.size == 0 || b.size+m.size < fill) && (home == nil || b.size < home.size) {
				home = b
			}
		}
		if home == nil {
			home = &bin{slot: first}
			for slices.ContainsFunc(bins, func(b *bin) bool { return b.slot == home.slot }) {
				home.slot.Index++
			}
			bins = append(bins, home)
		}
		home.size += m.size
		homes[m.ID] = home
	}
	// Within a work, objects keep the order that their author gave them.
	for _, m := range homeless {
		homes[m.ID].manifests = append(homes[m.ID].manifests, m)
	}
	return bins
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
