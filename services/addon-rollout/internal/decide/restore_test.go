package decide_test

import (
	"testing"
	"time"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

func TestASoakDoesNotEndOnABackupsWord(t *testing.T) {
	w := running(t, `waves: [{name: a, clusterSelector: w=a, soak: 10m}]`, "a1", "b1")
	w.edit("rejected")
	w.settle()
	w.arrive("a1")
	stays := func(when string, phase v1alpha1.RolloutPhase) {
		t.Helper()
		if w.granted("b1") != 1 || w.plan.Status.Phase != phase {
			t.Fatalf("%s, the next wave has revision %d, and the rollout is %s", when, w.granted("b1"), w.plan.Status.Phase)
		}
	}

	// The backup is from here. The canary failed and was undone before the hub was lost.
	w.seen.Sighted = w.now.Add(time.Hour)
	w.wait(time.Hour + 59*time.Second)
	stays("before the canary has reported", v1alpha1.PhaseSoaking)

	w.cluster("a1").Absence = v1alpha1.ReasonClusterHolding
	w.wait(time.Hour)
	stays("while it holds", v1alpha1.PhaseHalted)

	w.cluster("a1").Absence = ""
	w.wait(0)
	if w.wait(10 * time.Minute); w.granted("b1") != 2 {
		t.Error("the rollout does not go on once the hold is settled")
	}
}
