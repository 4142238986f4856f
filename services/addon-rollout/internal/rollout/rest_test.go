package rollout

import (
	"testing"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

func TestOnlyRoutineStepsWait(t *testing.T) {
	ledger := func(stage v1alpha1.Stage, states ...v1alpha1.ClusterState) v1alpha1.Ledger {
		l := v1alpha1.Ledger{Stage: stage}
		for _, state := range states {
			l.Entries = append(l.Entries, v1alpha1.LedgerEntry{Standing: v1alpha1.Standing{State: state}, Clusters: "c"})
		}
		return l
	}
	for name, tc := range map[string]struct {
		after v1alpha1.Ledger
		want  bool
	}{
		"one arrives, and the next moves": {ledger(v1alpha1.StageRolling, v1alpha1.StateArrived, v1alpha1.StateMoving), true},
		"one fails":                       {ledger(v1alpha1.StageRolling, v1alpha1.StateFailed), false},
		"the rollout ends":                {ledger(v1alpha1.StageComplete), false},
	} {
		if got := routine(ledger(v1alpha1.StageRolling, v1alpha1.StateMoving), tc.after); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
