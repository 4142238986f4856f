package rollout_test

import (
	"errors"
	"testing"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

func TestAClusterThatHoldsARevisionBackProvesNothingAndGetsTheNext(t *testing.T) {
	f := newFleet(t, "c1", "p1")
	f.start(twoWaves)
	f.edit("slow2")
	work := harness.WaitFor(t, f.hub, f.work("c1"), func(work *workv1.ManifestWork) error {
		if releaseIn(work) != "slow2" {
			return errors.New("the revision has yet to reach the canary")
		}
		return nil
	})
	f.hub.PatchStatus(t, f.work("c1"), `status: {conditions: [
  {type: Applied, status: "False", reason: HubBehind, message: "", observedGeneration: %d, lastTransitionTime: "2026-01-01T00:00:00Z"}]}`, work.Generation)
	if deferred := f.await(2, v1alpha1.PhaseHalted, "holds it back").Deferred; len(deferred) != 1 || deferred[0].Reason != v1alpha1.ReasonClusterHolding {
		t.Errorf("deferred: %+v", deferred)
	}

	f.edit("3")
	f.await(3, v1alpha1.PhaseComplete)
	if got := releaseIn(harness.Get[workv1.ManifestWork](t, f.hub, f.work("c1"))); got != "3" {
		t.Errorf("the canary has release %s", got)
	}
}
