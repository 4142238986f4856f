package controller

import (
	"cmp"
	"context"
	"slices"
	"strings"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/work-apply/internal/applied"
	"pennant.dev/pennant/services/work-apply/internal/copies"
	"pennant.dev/pennant/services/work-apply/internal/hold"
)

// A family is the works that stand or fall together: those of one add-on, or one plain work.

// familyOf goes by a work's name alone, which is all that a stock agent's applied work has.
func (c *controller) familyOf(work string) string {
	return cmp.Or(c.applier.AddOnOfWork(work), "work/"+work)
}

// isHook reports whether a work has the name of one that runs its add-on's hooks.
func (c *controller) isHook(work string) bool {
	addOn, _, _ := strings.Cut(c.applier.AddOnOfWork(work), "@")
	return addOn != "" && !strings.HasPrefix(work, "addon-"+addOn+"-deploy-")
}

// member is an applied work of a family, with its work, which is nil if the hub has none.
type member struct {
	*workv1.AppliedManifestWork
	header copies.Header
	work   *workv1.ManifestWork
	// doubted says that the work may be behind the applied work.
	doubted bool
}

func (m member) inForce() bool { return m.work != nil && !m.doubted }

// family is sorted by name. It leaves out hooks, and whatever is being removed.
type family []member

func (c *controller) family(work string) (f family) {
	for _, aw := range c.appliedWorks.ByIndex(byFamily, c.familyOf(work)) {
		name := aw.Spec.ManifestWorkName
		m := member{AppliedManifestWork: aw, header: c.copies.Header(aw)}
		m.work, _ = c.hub.work(name)
		leaving := aw.DeletionTimestamp != nil || m.work != nil && m.work.DeletionTimestamp != nil
		if !leaving && !c.isHook(name) && c.agent.MayAdopt(aw) {
			m.doubted = m.work != nil && c.doubts(m)
			f = append(f, m)
		}
	}
	slices.SortFunc(f, func(a, b member) int { return strings.Compare(a.Spec.ManifestWorkName, b.Spec.ManifestWorkName) })
	return f
}

func (c *controller) doubts(m member) bool {
	switch {
	case !applied.Stamped(m.AppliedManifestWork):
		return false // Nothing says what another agent has applied.
	case c.agent.Doubts(m.AppliedManifestWork, m.work):
		return true
	case !applied.Follows(m.AppliedManifestWork, m.header.UID, m.header.Generation):
		// The applied work has moved on from its copy, and was adopted for a work that had passed.
		return hold.Reason(m.work) != "" && !applied.Follows(m.AppliedManifestWork, m.work.UID, m.work.Generation)
	}
	// Reporting a hold overwrites the status that gave the hub away, and so stands in for it.
	return hold.Reason(m.work) != "" || m.header.Contradicts(c.withNewestMemo(m.work))
}

func (f family) find(work string) (member, bool) {
	if i := slices.IndexFunc(f, func(m member) bool { return m.Spec.ManifestWorkName == work }); i >= 0 {
		return f[i], true
	}
	return member{}, false
}

// byTrust puts last the members whose copies say best what the cluster runs. A shelved one may be
// older than the others, and that of a work in force may have the memo of a hub that is behind.
func (f family) byTrust() family {
	trust := func(m member) int {
		switch {
		case m.header.Shelved && m.work == nil:
			return 0
		case m.inForce():
			return 1
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(f), func(a, b member) int { return cmp.Compare(trust(a), trust(b)) })
}

// keepsAny reports whether one of the manifests is for an object that a member has kept on doubt.
// A new hub may put it in another work than the old one did.
func (f family) keepsAny(manifests []*manifest.Manifest) bool {
	return slices.ContainsFunc(f, func(m member) bool {
		_, kept := applied.Leftovers(m.AppliedManifestWork, nil)
		return len(inventory.Leftovers(kept, manifests)) < len(kept)
	})
}

func (f family) unshelved() family {
	return slices.DeleteFunc(slices.Clone(f), func(m member) bool { return m.header.Shelved })
}

// lost reports whether the hub knows none of the family's works as the cluster has them.
func (f family) lost() bool { return len(f) > 0 && !slices.ContainsFunc(f, member.inForce) }

// inDoubt reports whether any work of the family, or one that is new to it, may belong to an older version.
func (f family) inDoubt() bool {
	return f.lost() && slices.ContainsFunc(f, func(m member) bool { return applied.Stamped(m.AppliedManifestWork) }) ||
		slices.ContainsFunc(f, func(m member) bool { return m.doubted })
}

// worksOf returns the works that the hub has of a work's family, hooks included.
func (c *controller) worksOf(work string) []*workv1.ManifestWork {
	return slices.DeleteFunc(c.hub.works.ByIndex(byFamily, c.familyOf(work)), func(w *workv1.ManifestWork) bool { return w.DeletionTimestamp != nil })
}

// wakeFamily enqueues the others of a family whose fate depends on this work's: those that
// are held, and the applied works that have no work.
func (c *controller) wakeFamily(work string, cause telemetry.Cause) {
	for _, other := range c.worksOf(work) {
		if other.Name != work && hold.Reason(other) != "" {
			c.queue.Add(other.Name, cause)
		}
	}
	for _, aw := range c.appliedWorks.ByIndex(byFamily, c.familyOf(work)) {
		if _, found := c.hub.work(aw.Spec.ManifestWorkName); !found && aw.Spec.ManifestWorkName != work {
			c.queue.Add(aw.Spec.ManifestWorkName, cause)
		}
	}
}

// confirmFamily fails unless the hub still has what the cache does of a family's works.
func (c *controller) confirmFamily(ctx context.Context, work *workv1.ManifestWork, f family) error {
	for _, m := range f {
		if m.work != nil && m.work.Name != work.Name {
			if err := c.hub.confirm(ctx, m.work); err != nil {
				return err
			}
		} else if m.work == nil {
			if live, err := c.hub.read(ctx, m.Spec.ManifestWorkName); err != nil || live != nil {
				return cmp.Or(err, behind(m.Spec.ManifestWorkName))
			}
		}
	}
	return c.hub.confirm(ctx, work)
}
