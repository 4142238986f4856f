package applier

import (
	"context"
	"maps"
	"slices"

	"pennant.dev/pennant/libs/applier/internal/pruning"
	"pennant.dev/pennant/libs/applier/manifest"
)

// prune removes the objects that have left the set, as far as that is safe.
func (p pass) prune(ctx context.Context, leftovers []Entry, outcomes []Outcome) (Removal, error) {
	leftovers = p.withoutMoved(leftovers)
	if len(leftovers) == 0 {
		return Removal{Done: true}, nil
	}
	siblings := p.set.siblings(ctx)
	version := pruning.Version{Manifests: slices.Concat(p.set.Manifests, siblings.Manifests), Refusals: siblings.Refusals, Postpone: p.set.Postpone}
	for i, outcome := range outcomes {
		switch m := p.set.Manifests[i]; {
		case outcome.Pending:
			version.Postpone = "the new version is still being applied"
		case outcome.Err != nil && !policyOf(p.set, m).Done:
			version.Refusals = append(version.Refusals, pruning.Refusal{Object: m.ID(), Message: outcome.Err.Error()})
		}
	}
	plan := version.Plan(leftovers, p.set.keeps)
	if len(plan.Steps) > 0 && p.set.Confirm != nil {
		if err := p.set.Confirm(ctx); err != nil {
			return Removal{}, err
		}
	}
	return p.removeAll(ctx, plan, true)
}

// withoutMoved forgets the leftovers that the set still has under another name:
// some objects are served by two API groups.
func (p pass) withoutMoved(leftovers []Entry) []Entry {
	if len(leftovers) == 0 {
		return nil
	}
	wanted := maps.Clone(p.books.entries)
	for _, entry := range leftovers {
		delete(wanted, entry.ID)
	}
	current := slices.Collect(maps.Values(wanted))
	var rest []Entry
	for _, entry := range leftovers {
		if entry.UID != "" && slices.ContainsFunc(current, func(other Entry) bool { return other.UID == entry.UID }) {
			delete(p.books.entries, entry.ID)
		} else {
			rest = append(rest, entry)
		}
	}
	return rest
}

func (s Set) siblings(ctx context.Context) Siblings {
	if s.Siblings == nil {
		return Siblings{}
	}
	return s.Siblings(ctx)
}

func isAutoscaler(id manifest.ID) bool {
	return id.Group == "autoscaling" && id.Resource == "horizontalpodautoscalers"
}
