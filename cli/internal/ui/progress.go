package ui

import (
	"context"
	"fmt"
	"strings"
	"time"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/cli/internal/preview"
	"pennant.dev/pennant/cli/internal/rollout"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/waves"
)

// progress is how far a rollout has come.
type progress struct {
	AddOn  string
	Status v1alpha1.AddOnRolloutStatus
	Tone   tone
	// Text says what it waits for, or why it has stopped.
	Text  string
	Waves []wave
}

type wave struct {
	Name           string
	Phase          v1alpha1.RolloutPhase
	Tone           tone
	Tally          tally
	Updated, Size  int
	Selector       string
	Rules, Remarks string
}

func progressOf(r *hub.Rollout, now time.Time) *progress {
	p := &progress{AddOn: r.Name, Status: r.Status, Tone: toneOfPhase(r.Status.Phase), Text: conditions.Get(r.Status.Conditions, v1alpha1.RolloutReady).Message}
	for _, status := range r.Status.Waves {
		w := wave{
			Name: status.Name, Phase: status.Phase, Tone: toneOfPhase(status.Phase),
			Updated: int(status.Updated), Size: int(status.Clusters), Remarks: rollout.Remarks(status, now, true),
		}
		w.Tally[available], w.Tally[updating] = w.Updated, int(status.Moving+status.Returning)
		w.Tally[failing], w.Tally[unknown] = int(status.Failed+status.Excused), int(status.Deferred)
		w.Tally[waiting] = max(w.Size-w.Tally.Total(), 0)
		for _, spec := range r.Spec.Waves {
			if spec.Name == w.Name {
				w.Selector, w.Rules = spec.ClusterSelector, strings.Join(preview.Rules(spec, w.Size), ", ")
			}
		}
		p.Waves = append(p.Waves, w)
	}
	return p
}

// history is that of "rollout history". It is read again when the rollout's course changes.
func (v *visit) history(r *hub.Rollout) (rollout.History, error) {
	version := fmt.Sprint(r.UID, r.Status.Phase, r.Status.Attempt, "/", r.Status.Revision, "/", r.Status.GoodRevision)
	return v.histories.get(v.patience, r.Name, version, func(ctx context.Context) (rollout.History, error) {
		return rollout.ReadHistory(ctx, v.hub.Waves, r.Name)
	})
}

// steering returns what is most likely to be wanted of a rollout as it stands.
func (v *visit) steering(r *hub.Rollout, history rollout.History) (offers []*offer) {
	if r.Status.Phase == v1alpha1.PhaseAwaitingApproval {
		offers = append(offers, v.approveOffer(r))
	}
	for _, request := range history.Open {
		if request.Action == waves.Retry && r.Status.Phase.Stopped() ||
			request.Action == waves.Undo && request.ToRevision == history.Previous && r.Status.Phase != v1alpha1.PhaseComplete {
			offers = append(offers, v.requestOffer(r, request))
		}
	}
	return offers
}
