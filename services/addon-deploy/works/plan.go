package works

import (
	"cmp"
	"slices"

	workv1 "open-cluster-management.io/api/work/v1"
)

// Plan is the next step from the deploy works that exist toward a bundle. A plan
// with nothing in it means that they match.
type Plan struct {
	// Writes come before Deletes.
	Writes  []Write
	Deletes []*Work
	// Waiting are works that must change but cannot yet: they are being deleted,
	// or an object that leaves them has not been applied by its new work.
	Waiting []*Work
}

// Write is a work to create, or to put in the place of Existing.
type Write struct {
	Slot
	Work     *workv1.ManifestWork
	Existing *Work
}

// Plan compares the bundle with the add-on's works. Objects stay in their work
// unless it outgrows the limit; one that moves leaves its old work only after
// the new one has applied it, so that it is never deleted in passing. If hosting
// is false, the hosting cluster cannot be used, and gets no works.
func (b *Bundle) Plan(existing []*Work, hosting bool) Plan {
	var plan Plan
	wanted := [2][]manifest{Managed: b.sides[Managed].deploy}
	if hosting {
		wanted[Hosting] = b.sides[Hosting].deploy
	}
	var all []*bin
	var sides [2][]*bin
	for _, work := range sorted(existing) {
		if work.Hook {
			continue
		}
		candidate := &bin{slot: work.Slot, existing: work}
		if work.Cluster == b.sides[work.Side].cluster {
			sides[work.Side] = append(sides[work.Side], candidate)
		} else {
			// It is on a former hosting cluster, and keeps nothing.
			b.markGiving(candidate, wanted)
			all = append(all, candidate)
		}
	}
	for s, bins := range sides {
		homeless := keep(bins, wanted[s], b.options.SizeLimit)
		for _, candidate := range bins {
			b.markGiving(candidate, wanted)
		}
		all = append(all, place(bins, homeless, Slot{Cluster: b.sides[s].cluster, Side: Side(s)}, b.options.SizeLimit/5*4)...)
	}
	for _, candidate := range all {
		b.decide(&plan, candidate, all, existing)
	}
	return plan
}

// markGiving notes the objects that leave a work but stay on its cluster.
func (b *Bundle) markGiving(from *bin, wanted [2][]manifest) {
	kept := make(map[ID]bool, len(from.manifests))
	for _, m := range from.manifests {
		kept[m.ID] = true
	}
	for _, object := range from.existing.Objects {
		for s, manifests := range wanted {
			if !kept[object.ID] && b.sides[s].cluster == from.slot.Cluster && holds(manifests, object.ID) {
				from.giving = append(from.giving, object.ID)
			}
		}
	}
}

func (b *Bundle) decide(plan *Plan, target *bin, all []*bin, existing []*Work) {
	work := target.existing
	switch {
	case work != nil && work.DeletionTimestamp != nil:
		if len(target.manifests) > 0 {
			plan.Waiting = append(plan.Waiting, work)
		}
	case slices.ContainsFunc(target.giving, func(id ID) bool { return !arrived(id, target.slot.Cluster, all) }):
		plan.Waiting = append(plan.Waiting, work)
	case len(target.manifests) == 0:
		plan.Deletes = append(plan.Deletes, work)
	default:
		built := b.build(target.slot, target.manifests, existing)
		if work == nil || !work.matches(built, target.manifests) {
			plan.Writes = append(plan.Writes, Write{Slot: target.slot, Work: built, Existing: work})
		}
	}
}

// arrived reports whether the work that keeps an object has applied it.
func arrived(id ID, cluster string, all []*bin) bool {
	return slices.ContainsFunc(all, func(home *bin) bool {
		return home.slot.Cluster == cluster && home.existing != nil && home.existing.DeletionTimestamp == nil &&
			holds(home.manifests, id) &&
			slices.ContainsFunc(home.existing.Objects, func(o Object) bool { return o.ID == id && o.Applied })
	})
}

func holds(manifests []manifest, id ID) bool {
	return slices.ContainsFunc(manifests, func(m manifest) bool { return m.ID == id })
}

func sorted(existing []*Work) []*Work {
	return slices.SortedFunc(slices.Values(existing), func(x, y *Work) int {
		return cmp.Or(cmp.Compare(x.Cluster, y.Cluster), cmp.Compare(x.Index, y.Index))
	})
}
