package applier

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"pennant.dev/pennant/libs/applier/internal/drift"
	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/applier/manifest"
)

// establishTimeout is how long a set's own CRD may take to be served before its
// custom resources count as failing.
const establishTimeout = 5 * time.Second

// Apply brings the cluster to a set, and prunes what the set no longer has. One
// manifest's failure is its outcome, and stops no other. An error is worth a
// retry; if the result has no outcomes, the error cut the whole pass short.
func (a *Applier) Apply(ctx context.Context, set Set) (Result, error) {
	a.Resolve(ctx, set.Manifests)
	tasks, unknown := tasksOf(set), unknownGroups(set)
	leftovers := inventory.Leftovers(set.Inventory, set.Manifests)
	if set.Spare != nil {
		leftovers = slices.DeleteFunc(leftovers, func(entry Entry) bool { return set.Spare(entry.ID) })
	}
	unknownSince := a.memory.begin(set, idsOf(tasks), unknown, time.Now())
	if err := a.watch(ctx, set.Key, tasks, leftovers); err != nil {
		return Result{}, err
	}

	p := a.newPass(set)
	visits, err := p.visitAll(ctx, tasks)
	if err != nil {
		return Result{}, err
	}
	result := summarize(set, tasks, visits, unknownSince)
	if len(unknown) > 0 {
		result.recheckAt(drift.Backoff(unknownSince, time.Now()))
		result.establishing = time.Since(unknownSince) < establishTimeout && (definesAny(visits, unknown) || set.siblings(ctx).defineAny(unknown))
	}

	removal, pruneErr := p.prune(ctx, leftovers, result.Outcomes)
	if err := p.books.save(ctx); err != nil {
		return Result{}, err
	}
	result.Done, result.Notes = removal.Done, removal.Notes
	result.recheckAt(removal.RecheckAt)
	result.recheckAt(p.pacer.recheckAt())
	return result, pruneErr
}

// pass is one Apply or Remove.
type pass struct {
	*Applier
	set   Set
	books *books
	pacer *pacer
}

func (a *Applier) newPass(set Set) pass {
	stored := inventory.IndexOf(set.Inventory)
	return pass{Applier: a, set: set, pacer: a.newPacer(), books: &books{entries: inventory.IndexOf(set.Inventory), stored: stored.Sorted(), store: set.Save}}
}

// books is a set's inventory as a pass changes it.
type books struct {
	entries inventory.Index
	stored  []Entry
	store   func(context.Context, []Entry) error
}

func (b *books) save(ctx context.Context) error {
	entries := b.entries.Sorted()
	if reflect.DeepEqual(entries, b.stored) {
		return nil
	}
	err := b.store(ctx, entries)
	if err == nil {
		b.stored = entries
	}
	return err
}

// visitAll lists the objects that may be about to exist, and then applies each
// manifest that is due.
func (p pass) visitAll(ctx context.Context, tasks []task) (map[manifest.ID]visited, error) {
	for _, t := range tasks {
		if _, listed := p.books.entries[t.ID()]; !listed && !t.readOnly() {
			p.books.entries[t.ID()] = inventory.For(t.Manifest)
		}
	}
	if err := p.books.save(ctx); err != nil {
		return nil, err
	}
	visits, pending := make(map[manifest.ID]visited, len(tasks)), map[manifest.ID]bool{}
	for _, t := range tasks {
		// A pod must not start ahead of its configuration just because that is slow.
		early := len(pending) > 0 && slices.ContainsFunc(t.Needs(), func(id manifest.ID) bool { return pending[id] })
		v, err := p.visit(ctx, t, early)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if visits[t.ID()] = v; v.Pending {
			pending[t.ID()] = true
		}
	}
	return visits, nil
}

func summarize(set Set, tasks []task, visits map[manifest.ID]visited, unknownSince time.Time) Result {
	result := Result{Outcomes: make([]Outcome, len(set.Manifests))}
	for i, m := range set.Manifests {
		if result.Outcomes[i] = visits[m.ID()].Outcome; m.Err != nil {
			result.Outcomes[i] = Outcome{Err: m.Err}
			if awaitsKind(set, m) {
				result.Outcomes[i].doubt(time.Since(unknownSince))
			}
		}
	}
	for _, t := range tasks {
		result.recheckAt(visits[t.ID()].recheckAt)
		if visits[t.ID()].slowed {
			result.Slowed = append(result.Slowed, t.ID())
		}
	}
	return result
}

func idsOf(tasks []task) []manifest.ID {
	ids := make([]manifest.ID, len(tasks))
	for i, t := range tasks {
		ids[i] = t.ID()
	}
	return ids
}

// definesAny reports whether a CRD in one of the API groups is applied, or about to be.
func definesAny(visits map[manifest.ID]visited, groups []string) bool {
	for id, v := range visits {
		if v.Err == nil && defines(id, groups) {
			return true
		}
	}
	return false
}

func (s Siblings) defineAny(groups []string) bool {
	return slices.ContainsFunc(s.Manifests, func(m *manifest.Manifest) bool { return defines(m.ID(), groups) })
}

func defines(id manifest.ID, groups []string) bool {
	_, group, _ := strings.Cut(id.Name, ".")
	return id.Group == crdResource.Group && id.Resource == crdResource.Resource && slices.Contains(groups, group)
}
