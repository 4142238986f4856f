package fleet

import (
	"slices"
	"time"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/install"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Judge gives the verdict that "status" and "why" both show. It is that on the
// add-on, unless some of its works are stuck in deletion or are all that is left
// of it. addon is then nil.
func Judge(addon *hub.AddOn, cluster *hub.Cluster, all []*hub.Work, now time.Time) verdict.Verdict {
	var v verdict.Verdict
	if addon != nil {
		v = verdict.OfAddOn(addon, cluster, now)
	}
	var removal verdict.Verdict
	for _, work := range all {
		if work.DeletionTimestamp == nil {
			continue
		}
		blocker := ""
		if summary, ok := works.Summarize(work); ok {
			blocker = summary.Blocker()
		}
		// The longest message says the most.
		if next := verdict.OfRemoval(*work.DeletionTimestamp, blocker, now); next.Problem() && !removal.Problem() ||
			next.Problem() == removal.Problem() && len(next.Message) > len(removal.Message) {
			removal = next
		}
	}
	switch {
	case addon == nil:
		return removal
	case removal.Problem() && !v.OfCluster && v.Trouble != verdict.RolloutFailed && v.Trouble != verdict.Unavailable && v.Trouble != verdict.DeletionStuck:
		v.Trouble, v.Reason, v.Message, v.Since = removal.Trouble, removal.Reason, removal.Message, removal.Since
	}
	return v
}

// JudgeDefinition returns an add-on's troubles that concern no one cluster. It
// reads the selector itself, which needs no addon-deploy to run.
func JudgeDefinition(definition *hub.Definition, stock bool) []verdict.Verdict {
	const invalid = "InvalidSelector"
	found := slices.DeleteFunc(verdict.OfDefinition(definition, stock && hub.Adopted(definition)), func(v verdict.Verdict) bool { return v.Reason == invalid })
	if _, err := install.SelectorOf(definition); err != nil {
		found = append(found, verdict.Verdict{State: verdict.Failing, Trouble: verdict.SettingIgnored, Reason: invalid, Message: err.Error()})
	}
	return found
}
