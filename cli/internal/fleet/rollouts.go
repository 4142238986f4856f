package fleet

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/verdict"
)

// Pacing is what paces the add-ons in scope, for a reader who may see it.
type Pacing struct {
	Rollouts []*hub.Rollout
	ledgers  []*outline
}

func readPacing(ctx context.Context, h *hub.Hub, scope Scope) (p Pacing, err error) {
	var readable bool
	if p.Rollouts, readable, err = hub.ListOptional[*hub.Rollout](ctx, h.Waves.Rollouts, hub.Named(scope.AddOn)); readable {
		p.ledgers, _, err = hub.ListOptional[*outline](ctx, h.Metadata.Resource(v1alpha1.AddOnLedgers), hub.Named(scope.AddOn))
	}
	return p, err
}

func followPacing(ctx context.Context, f *hub.Follower, h *hub.Hub, scope Scope) (func() Pacing, error) {
	rollouts, err := hub.FollowOptional(ctx, f, &hub.Rollout{}, h.Waves.Rollouts, hub.Named(scope.AddOn))
	if err != nil {
		return nil, err
	}
	ledgers, err := hub.FollowOptional(ctx, f, &outline{}, h.Metadata.Resource(v1alpha1.AddOnLedgers), hub.Named(scope.AddOn))
	return func() Pacing { return Pacing{rollouts(), ledgers()} }, err
}

// RolloutOf returns the rollout of an add-on, or nil.
func (p Pacing) RolloutOf(addon string) *hub.Rollout {
	if i := slices.IndexFunc(p.Rollouts, func(r *hub.Rollout) bool { return r.Name == addon }); i >= 0 {
		return p.Rollouts[i]
	}
	return nil
}

// Trouble returns what is wrong with the pacing of an add-on, if anything.
func (p Pacing) Trouble(addon string) (verdict.Verdict, bool) {
	rollout := p.RolloutOf(addon)
	if rollout == nil {
		return verdict.Verdict{State: verdict.Failing, Trouble: verdict.RolloutFailed, Reason: "RolloutDeleted", Message: fmt.Sprintf(
			`Its AddOnRollout was deleted before the latest revision had passed its waves, so each cluster keeps the one it has. `+
				`The next edit goes to all at once, and so does this one after "kubectl delete addonledger %s".`, addon),
		}, slices.ContainsFunc(p.ledgers, func(l *outline) bool { return l.Name == addon })
	}
	status := rollout.Status
	halted, enforced := conditions.Get(status.Conditions, v1alpha1.RolloutHalted), conditions.Get(status.Conditions, v1alpha1.RolloutEnforced)
	if status.Phase.Stopped() {
		return verdict.Verdict{
			State: verdict.Failing, Trouble: verdict.RolloutFailed, Reason: "Rollout" + string(status.Phase), Message: halted.Message, Since: halted.LastTransitionTime.UTC(),
		}, true
	}
	// A rollout that has just been added is still being taken up.
	starting := enforced.Reason == v1alpha1.ReasonClustersUnpaced && status.Phase == v1alpha1.PhasePending
	return verdict.Verdict{State: verdict.Failing, Trouble: verdict.SettingIgnored, Reason: enforced.Reason, Message: enforced.Message},
		enforced.Status != metav1.ConditionTrue && !starting
}

// addPacing adds the troubles of rollouts.
func (r *Report) addPacing(s Snapshot) {
	if len(s.Rollouts) > 0 && s.Replicas.Down(hub.Pacer) {
		r.Problems = append(r.Problems, Problem{Service: hub.Pacer, Verdict: verdict.Verdict{
			State: verdict.Failing, Trouble: verdict.AgentDown, Reason: "NotRunning",
			Message: "It has no live replica on the hub, so no rollout goes on, and none is undone.",
		}})
	}
	listed := map[string]bool{}
	for _, summary := range r.AddOns {
		listed[summary.Name] = true
		if v, troubled := s.Trouble(summary.Name); troubled {
			r.Problems = append(r.Problems, Problem{AddOn: summary.Name, Verdict: v})
		}
	}
	for _, rollout := range s.Rollouts {
		if v, troubled := s.Trouble(rollout.Name); troubled && !listed[rollout.Name] && s.Selector == "" {
			r.Problems = append(r.Problems, Problem{AddOn: rollout.Name, Verdict: v})
		}
	}
}
