package works

import (
	"slices"

	"pennant.dev/pennant/libs/lineage"
)

// Unwritten returns what the works themselves say is left to write, for when there is no
// rendering to plan from. Its writes have no content.
func Unwritten(existing []*Work) (plan Plan) {
	sides := map[Slot][]*Work{}
	for _, work := range existing {
		if !work.Hook && work.DeletionTimestamp == nil {
			side := Slot{Cluster: work.Cluster, Side: work.Side}
			sides[side] = append(sides[side], work)
		}
	}
	for slot, side := range sides {
		for _, slot.Index = range lineage.Unwritten(side) {
			write := Write{Slot: slot}
			if i := slices.IndexFunc(side, func(w *Work) bool { return w.Slot == slot }); i >= 0 {
				write.Existing = side[i]
			}
			plan.Later = append(plan.Later, write)
		}
	}
	return plan
}

// generations returns the least that a bin's work needs to hold its manifests, and the most that it will then have.
func (b *bin) generations() (least, most int64) {
	switch work := b.existing; {
	case work == nil || work.DeletionTimestamp != nil:
		return 1, 1
	case work.hasManifests(b.manifests):
		return 1, work.Generation
	default:
		return work.Generation + 1, work.Generation + 1
	}
}

// nameParts has each work of a side name the others, and calls stamp in between. A work
// that is not written anyway keeps what it names, as long as that will come true.
func nameParts(bins []*bin, stamp func()) {
	put := func(c *bin) {
		parts := lineage.Parts{}
		for _, other := range bins {
			if other != c && other.built != nil {
				parts[other.slot.Index], _ = other.generations()
			}
		}
		parts.Put(&c.next.ObjectMeta)
	}
	writable := slices.DeleteFunc(slices.Clone(bins), func(c *bin) bool { return c.next == nil })
	for _, c := range writable {
		if c.existing == nil {
			continue // It is written anyway.
		}
		if named := lineage.PartsOn(c.existing); comeTrue(named, bins) {
			named.Put(&c.next.ObjectMeta)
		} else {
			put(c)
		}
	}
	stamp()
	for _, c := range writable {
		if c.differs() {
			put(c)
		}
	}
}

func comeTrue(parts lineage.Parts, bins []*bin) bool {
	for index, generation := range parts {
		i := slices.IndexFunc(bins, func(c *bin) bool { return c.slot.Index == index && c.built != nil })
		if i < 0 {
			return false
		}
		if _, most := bins[i].generations(); most < generation {
			return false
		}
	}
	return true
}
