package fleet

import (
	"encoding/json"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/install"
)

const (
	// removalDelay lets a change that arrives cluster by cluster, such as
	// "kubectl label --all", be counted whole before anything is removed.
	removalDelay = 2 * time.Second
	// removalBatch is how many add-ons go before the selector is read again.
	removalBatch = 256
	// maxRemembered keeps the annotation of recent removals within its size limit.
	maxRemembered = 2000
)

// removal decides whether the add-ons that are leaving may go now. Those that went
// lately count too, or a slow relabelling would empty the fleet one by one.
func (p Selecting) removal(seen Seen, now time.Time) (Plan, *metav1.Condition) {
	cma, leaving := seen.Definition, sets.New[string]()
	for _, addon := range seen.Leaving {
		leaving.Insert(addon.Namespace)
	}
	recent := p.recentRemovals(seen, leaving, now)
	earlier := sets.KeySet(recent).Difference(leaving).Len()
	if why := install.Unconfirmed(cma, leaving.Len(), earlier, p.MaxRemovals); why != "" {
		return Plan{}, new(conditions.False(selectorApplied, removalHeld, why))
	}

	plan := Plan{Annotations: map[string]string{}}
	switch due := seen.LeavingSince.Add(removalDelay); {
	case leaving.Len() == 0:
		plan.Annotations[api.ConfirmRemovalAnnotation] = "" // A confirmation is good for one change.
	case now.Before(due):
		plan.RecheckAt = due
	default:
		plan.Remove, plan.RecheckAt = seen.Leaving[:min(len(seen.Leaving), removalBatch)], now
	}
	for _, addon := range plan.Remove {
		if _, recorded := recent[addon.Namespace]; !recorded && len(recent) < maxRemembered && p.RemovalWindow > 0 {
			recent[addon.Namespace] = now.UTC().Truncate(time.Second)
		}
	}
	if len(plan.Remove) > 0 && leaving.Len()+earlier > p.MaxRemovals {
		clear(recent) // Somebody has confirmed it, so the count starts again.
	}
	plan.Annotations[api.RecentRemovalsAnnotation] = encode(recent)
	return plan, new(conditions.True(selectorApplied, "SelectorApplied", "the add-on follows its cluster selector"))
}

// recentRemovals returns the clusters that the add-on has left within the window,
// and not come back to. Time alone does not end a hold.
func (p Selecting) recentRemovals(seen Seen, leaving sets.Set[string], now time.Time) map[string]time.Time {
	var recorded map[string]time.Time
	_ = json.Unmarshal([]byte(seen.Definition.Annotations[api.RecentRemovalsAnnotation]), &recorded) // Absent, as a rule.
	recent, held := map[string]time.Time{}, selectorCondition(seen.Definition).Reason == removalHeld && leaving.Len() > 0
	maps.Copy(recent, recorded)
	maps.DeleteFunc(recent, func(cluster string, at time.Time) bool {
		return now.Sub(at) >= p.RemovalWindow && !held || seen.Installed(cluster) && !leaving.Has(cluster)
	})
	return recent
}

func encode(recent map[string]time.Time) string {
	if len(recent) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(recent) // Times that were parsed, or are now, always encode.
	return string(encoded)
}
