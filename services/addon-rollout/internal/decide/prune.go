package decide

import (
	"cmp"
	"slices"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/waves"
)

const (
	// defaultHistory is the CRD's default too.
	defaultHistory = 10
	// maxAttempts bounds the history against endless retries.
	maxAttempts = 100
)

// prune returns the old revisions that nothing needs, and takes them out of the history.
// A cluster's word can keep one revision, and never costs one.
func (s *step) prune() (unused []int64) {
	l := &s.ledger
	digests := map[int64]string{}
	for _, r := range s.Revisions {
		digests[r.Number] = r.Digest
	}
	used := map[int64]bool{l.Target: true, l.Good: true, waves.Previous(l, digests): true}
	for _, c := range s.Clusters {
		used[c.Revision], used[s.standings[c.Name].Revision] = true, true
	}
	limit := int(cmp.Or(s.Rollout.Spec.RevisionHistoryLimit, defaultHistory))
	for _, r := range s.Revisions[:max(0, len(s.Revisions)-limit)] {
		if !used[r.Number] && r.Number < l.Target {
			unused = append(unused, r.Number)
		}
	}

	current := *s.attempt()
	surplus := len(l.History) - maxAttempts
	earlier := slices.DeleteFunc(l.History[:len(l.History)-1], func(r v1alpha1.Attempt) bool {
		if _, kept := digests[r.Revision]; !kept && !used[r.Revision] || slices.Contains(unused, r.Revision) {
			return true
		}
		// An attempt that ends a revision's being proven must outlive the one that began it.
		if surplus > 0 && r.Result != v1alpha1.StageComplete && r.Reason != v1alpha1.ReasonUndoRequested {
			surplus--
			return true
		}
		return false
	})
	l.History = slices.Concat(earlier, []v1alpha1.Attempt{current})
	return unused
}
