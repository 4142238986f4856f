package decide

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// collectorsTurn is how long the works of a foreground deletion are left to the garbage collector.
const collectorsTurn = 30 * time.Second

// uncollected deletes the works that the garbage collector should have. The collector can miss a
// foreground deletion if the add-on was replaced and deleted again while its watch was down.
func (s Seen) uncollected(now time.Time) (changes Changes) {
	if !s.deleting() || !s.foreground() {
		return changes
	}
	due := s.AddOn.DeletionTimestamp.Add(collectorsTurn)
	for _, work := range s.Works {
		switch {
		case work.DeletionTimestamp != nil || !metav1.IsControlledBy(work, s.AddOn):
		case now.Before(due):
			changes.RecheckAt = due
		default:
			changes.Prunes = append(changes.Prunes, work)
		}
	}
	return changes
}
