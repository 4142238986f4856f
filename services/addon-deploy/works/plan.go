package works

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
)

// Plan is the next step from the deploy works that exist toward a bundle. A plan
// with nothing in it means that they match.
type Plan struct {
	// Writes come before Deletes.
	Writes  []Write
	Deletes []*Work
	// Waiting are works that must change but cannot yet: they are being deleted,
	// an object that leaves them has not been applied by its new work, or they
	// keep old objects until the other works are applied.
	Waiting []*Work
	// Later are the writes that wait until the cluster has answered for the works before them.
	Later []Write

	tidies bool
}

// Empty reports whether nothing is left to do or to wait for.
func (p Plan) Empty() bool { return len(p.Writes)+len(p.Deletes)+len(p.Waiting)+len(p.Later) == 0 }

// AllWrites returns the writes whose turn it is, and then the later ones.
func (p Plan) AllWrites() []Write { return slices.Concat(p.Writes, p.Later) }

// Lacks reports whether some objects of a side have no live work.
func (p Plan) Lacks(s Side) bool {
	return !p.tidies && slices.ContainsFunc(p.AllWrites(), func(w Write) bool { return w.Side == s && w.Existing == nil }) ||
		slices.ContainsFunc(p.Waiting, func(w *Work) bool { return w.Side == s && w.DeletionTimestamp != nil })
}

// Outdates reports whether a work's status is about manifests that a later write replaces.
func (p Plan) Outdates(work *Work) bool {
	return slices.ContainsFunc(p.Later, func(w Write) bool { return w.Slot == work.Slot })
}

// Write is a work to create, or to put in the place of Existing.
type Write struct {
	Slot
	Work     *workv1.ManifestWork
	Existing *Work
}

// Plan compares the bundle with the add-on's works. Objects stay in their work
// unless it outgrows the limit; one that moves leaves its old work only after
// the new one has applied it, so that it is never deleted in passing. One that
// is dropped stays on the cluster until every work is applied. If hosting
// is false, the hosting cluster cannot be used, and gets no works.
func (b *Bundle) Plan(existing []*Work, hosting bool) Plan { return b.plan(existing, hosting, false) }

func (b *Bundle) plan(existing []*Work, hosting, tidy bool) Plan {
	plan := Plan{tidies: tidy}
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
			candidate.abandoned = true
			all = append(all, candidate)
		}
	}
	for s := range sides {
		sides[s] = b.layOut(Side(s), sides[s], wanted, tidy)
		for _, candidate := range sides[s] {
			candidate.abandoned = Side(s) == Hosting && !hosting
		}
		all = append(all, sides[s]...)
	}
	for _, candidate := range all {
		if len(candidate.manifests) > 0 {
			candidate.built = b.build(candidate.slot, candidate.manifests, existing)
		}
	}
	for _, candidate := range all {
		b.decide(&plan, candidate, all, existing)
		candidate.later = candidate.next != nil && !tidy && candidate.awaitsTurn(all)
	}
	hashes := b.hashes
	if !b.options.SpareUnchanged && !tidy && incomplete(all) {
		hashes = "" // Stock's manager would take the works that exist for all of them.
	}
	for _, bins := range sides {
		nameParts(bins, func() { b.stampAll(bins, b.stampFor(bins, hashes)) })
	}
	for _, candidate := range all {
		plan.write(candidate)
	}
	return plan
}

// layOut fills the bins of a side, and returns them with any new ones.
func (b *Bundle) layOut(s Side, bins []*bin, wanted [2][]manifest, tidy bool) []*bin {
	manifests := wanted[s]
	if !b.tiered(bins, manifests) {
		manifests = slices.Clone(manifests)
		for i := range manifests {
			manifests[i].tier = basis
		}
	}
	keep(bins, manifests, b.options.SizeLimit)
	for _, candidate := range bins {
		if tidy {
			candidate.evictMisfits()
		}
		b.markGiving(candidate, wanted)
	}
	// Only a work's first report shows that the objects which have moved there are judged.
	usable := func(candidate *bin) bool { return !tidy && candidate.open() }
	return place(bins, homeless(bins, manifests), Slot{Cluster: b.sides[s].cluster, Side: s}, b.options.SizeLimit/5*4, usable)
}

// markGiving notes the objects that leave a work but stay on its cluster.
func (b *Bundle) markGiving(from *bin, wanted [2][]manifest) {
	kept := make(map[ID]bool, len(from.manifests))
	for _, m := range from.manifests {
		kept[m.ID] = true
	}
	for _, object := range from.existing.Objects {
		for s, manifests := range wanted {
			if !kept[object.ID] && b.sides[s].cluster == from.slot.Cluster && hasObject(manifests, object.ID) {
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
	case slices.ContainsFunc(target.giving, func(id ID) bool { return !arrived(id, work, all) }):
		plan.Waiting = append(plan.Waiting, work)
	case !target.mustPostponePruning(all) && len(target.manifests) == 0:
		plan.Deletes = append(plan.Deletes, work)
	case !target.mustPostponePruning(all):
		target.next = target.built
	default:
		plan.Waiting = append(plan.Waiting, work)
		// An emptied work is left as it is, which keeps its objects under any agent.
		if len(target.manifests) > 0 || target.mayBeInTheWay(all) {
			target.next = b.build(target.slot, target.manifests, existing)
			metav1.SetMetaDataAnnotation(&target.next.ObjectMeta, api.HoldPruningAnnotation, "true")
		}
	}
}

// differs reports whether the work is not yet what it should be now.
func (b *bin) differs() bool {
	return b.next != nil && (b.existing == nil || !b.existing.matches(b.next, b.manifests))
}

func (p *Plan) write(target *bin) {
	switch write := (Write{Slot: target.slot, Work: target.next, Existing: target.existing}); {
	case target.later:
		p.Later = append(p.Later, write)
	case target.differs():
		p.Writes = append(p.Writes, write)
	}
}

// arrived reports whether the work that keeps an object has applied it, and tells of its
// health if the work that it comes from does.
func arrived(id ID, from *Work, all []*bin) bool {
	home, object := homeOf(id, from.Cluster, all)
	return home != nil && object.Applied && (home.Available != nil || from.Available == nil)
}

// homeOf returns the work that keeps an object, or nil if that does not hold it yet.
func homeOf(id ID, cluster string, all []*bin) (*Work, Object) {
	for _, home := range all {
		if work := home.existing; work != nil && work.Cluster == cluster && work.DeletionTimestamp == nil && hasObject(home.manifests, id) {
			if i := slices.IndexFunc(work.Objects, func(o Object) bool { return o.ID == id }); i >= 0 {
				return work, work.Objects[i]
			}
		}
	}
	return nil, Object{}
}

func hasObject(manifests []manifest, id ID) bool {
	return slices.ContainsFunc(manifests, func(m manifest) bool { return m.ID == id })
}

func sorted(existing []*Work) []*Work {
	return slices.SortedFunc(slices.Values(existing), func(x, y *Work) int {
		return cmp.Or(cmp.Compare(x.Cluster, y.Cluster), cmp.Compare(x.Index, y.Index))
	})
}
