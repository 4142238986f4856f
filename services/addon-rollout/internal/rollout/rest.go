package rollout

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

// A decision, and a write of the ledger, cost in proportion to the fleet. So after each,
// routine steps wait for a multiple of the time that it took.
const (
	afterDecision, afterWrite = 25, 5
	maxRest                   = 5 * time.Second
)

// rests has the end of each rollout's rest.
type rests struct{ ends sync.Map }

func (r *rests) begin(name string, rest time.Duration) {
	r.ends.Store(name, time.Now().Add(min(max(rest, r.left(name)), maxRest)))
}

func (r *rests) left(name string) time.Duration {
	if end, ok := r.ends.Load(name); ok {
		return time.Until(end.(time.Time))
	}
	return 0
}

// routine reports whether a step only moves clusters on, with none that fails or returns.
func routine(before, after v1alpha1.Ledger) bool {
	for _, ledger := range []*v1alpha1.Ledger{&before, &after} {
		ledger.Entries = slices.DeleteFunc(slices.Clone(ledger.Entries), func(entry v1alpha1.LedgerEntry) bool {
			return entry.State == v1alpha1.StateMoving || entry.State == v1alpha1.StateWaiting || entry.State == v1alpha1.StateArrived
		})
	}
	return equality.Semantic.DeepEqual(before, after)
}
