package decide_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/waves"
	"pennant.dev/pennant/services/addon-rollout/internal/decide"
)

const offline, paused = v1alpha1.ReasonClusterOffline, v1alpha1.ReasonClusterPaused

// two has a canary wave for the clusters c*, and a prod wave for p*.
func two(canary, prod, more string) string {
	return fmt.Sprintf("{waves: [{name: canary, clusterSelector: w=c, %s}, {name: prod, clusterSelector: w=p, %s}], %s}", canary, prod, more)
}

func TestWaves(t *testing.T) {
	w := running(t, two("soak: 1m", "maxConcurrency: 34%, approval: Manual", ""), "c1", "p1", "p2", "p3", "x1")
	w.expect("Complete 1 1 1 1 1")
	w.edit("second")
	w.expect("Progressing 2 1 1 1 1")
	w.arrive("c1")
	w.wait(59 * time.Second)
	w.expect("Soaking 2 1 1 1 1")
	w.wait(time.Second)
	w.expect("AwaitingApproval 2 1 1 1 1", "approve a")
	w.join("p0")
	w.expect("AwaitingApproval 2 1 1 1 1 1")
	w.leave("p0")
	w.approve("prod")
	w.expect("Progressing 2 2 2 1 1")
	w.arrive("p2")
	w.expect("Progressing 2 2 2 2 1")
	w.arrive("p1", "p3")
	w.arrive("x1")
	w.expect("Complete 2 2 2 2 2")
	if l := w.seen.Ledger; len(l.Entries) > 0 || l.Good != 2 {
		t.Errorf("the ledger at rest is %s", encode(l))
	}

	w.edit("third")
	w.settle()
	w.arrive("c1")
	w.wait(time.Minute)
	w.expect("AwaitingApproval 3 2 2 2 2")
	w.approve("prod")
	w.request(waves.Retry, 0)
	w.settle()
	w.wait(time.Minute)
	w.expect("AwaitingApproval 3 2 2 2 2")
}

func TestFailures(t *testing.T) {
	for name, tc := range map[string]struct {
		spec string
		// then happens once revision 2 is granted to c1 and c2.
		then       func(*world)
		want, text string
	}{
		"a failure is undone":    {two("", "", ""), func(w *world) { w.fail("c1") }, "Undoing 1 1 1 1", "c1: Failed and Serving"},
		"the undo ends":          {two("", "", ""), func(w *world) { w.fail("c1"); w.arrive("c1", "c2") }, "Undone 1 1 1 1", "revision 2 was undone"},
		"the undo does not mend": {two("", "", ""), func(w *world) { w.fail("c1"); w.wait(time.Hour) }, "Undone 1 1 1 1", "not ready again on c1"},
		"or halted for good":     {two("", "", "onFailure: Halt"), func(w *world) { w.fail("c1"); w.arrive("c1", "c2") }, "Halted 2 2 1 1", "maxFailures allows 0"},
		"a deadline":             {two("", "", ""), func(w *world) { w.arrive("c1"); w.wait(10 * time.Minute) }, "Undoing 1 1 1 1", "c2: not ready after 10m0s"},
		"a tolerated failure":    {two("maxFailures: 50%", "", ""), func(w *world) { w.fail("c1"); w.arrive("c2") }, "Progressing 2 2 2 2", ""},
		"49% of two is none":     {two("maxFailures: 49%", "", ""), func(w *world) { w.fail("c1") }, "Undoing 1 1 1 1", ""},
		"no success at all":      {two("maxFailures: 5", "", ""), func(w *world) { w.fail("c1", "c2") }, "Undoing 1 1 1 1", "ready on no cluster of the first wave"},
		"a later wave's budget":  {two("", "maxFailures: 5", ""), func(w *world) { w.arrive("c1", "c2"); w.fail("p1", "p2") }, "Complete 2 2 2 2", ""},
		"a failure of the revision before": {two("", "", ""),
			func(w *world) { w.report("c1", 1, readiness.Failed, readiness.Unavailable) }, "Progressing 2 2 1 1", ""},
		"a success of a cluster that is not admitted": {two("", "", ""),
			func(w *world) { w.report("p1", 2, readiness.Arrived, readiness.Serving) }, "Progressing 2 2 1 1", ""},
		"pods lost in the soak": {two("soak: 1m", "", ""),
			func(w *world) { w.arrive("c1", "c2"); w.report("c1", 2, readiness.Arrived, readiness.Degraded) }, "Undoing 1 1 1 1", "Degraded"},
		"down and up unseen in the soak": {two("soak: 1m", "", ""), func(w *world) {
			w.arrive("c1", "c2")
			w.cluster("c1").Since = w.now.Add(30 * time.Second)
			w.wait(80 * time.Second)
		}, "Soaking 2 2 1 1", ""},
		"down after its wave": {two("", "approval: Manual", ""),
			func(w *world) { w.arrive("c1", "c2"); w.report("c1", 2, readiness.Arrived, readiness.Unavailable) }, "Undoing 1 1 1 1", "wave canary"},
		"pods lost after its wave": {two("", "maxConcurrency: 1", ""), func(w *world) {
			w.arrive("c1", "c2")
			w.report("c1", 2, readiness.Arrived, readiness.Degraded)
			w.arrive("p1")
			w.expect("Progressing 2 2 2 1")
			w.wait(10 * time.Minute)
		}, "Undoing 1 1 1 1", "c1: not ready after"},
		"a relabelling moves no failure": {two("", "maxFailures: 1", ""),
			func(w *world) { w.cluster("c1").Labels["w"] = "p"; w.fail("c1") }, "Undoing 1 1 1 1", "wave canary"},
		"a wait for a dependency": {two("", "", ""), func(w *world) {
			w.cluster("c1").Blocked = true
			w.arrive("c2")
			w.wait(time.Hour)
			w.cluster("c1").Blocked = false
			w.settle()
			w.wait(9 * time.Minute)
		}, "Progressing 2 2 1 1", ""},
		"a pause of the add-on": {two("", "", ""), func(w *world) {
			w.seen.Paused = true
			for i := range w.seen.Clusters {
				w.seen.Clusters[i].Absence = paused
			}
			w.wait(time.Hour)
		}, "Paused 2 2 1 1", "resume"},
		"the canaries fall silent": {two("", "", ""),
			func(w *world) { w.cluster("c1").Absence, w.cluster("c2").Absence = offline, offline; w.wait(time.Hour) }, "Halted 2 2 1 1", "offline or paused now"},
		"an add-on is created again in a halt": {two("", "", "onFailure: Halt"), func(w *world) { w.fail("c1"); w.join("c1") }, "Halted 1 2 1 1", ""},
		"the fix has fresh clocks": {two("", "", ""),
			func(w *world) { w.wait(9 * time.Minute); w.edit("third"); w.settle(); w.wait(9 * time.Minute) }, "Progressing 3 3 1 1", ""},
		"an edit starts from the first wave": {two("", "maxConcurrency: 1", ""), func(w *world) { w.arrive("c1", "c2"); w.edit("third") }, "Progressing 3 3 2 1", ""},
		"and its undo takes back both":       {two("", "maxConcurrency: 1", ""), func(w *world) { w.arrive("c1", "c2"); w.edit("third"); w.settle(); w.fail("c1") }, "Undoing 1 1 1 1", ""},
		"a revert needs no waves":            {two("", "approval: Manual", "onFailure: Halt"), func(w *world) { w.fail("c1"); w.edit("first") }, "Complete 3 3 3 3", ""},
		"what a bad revision broke is no excuse": {two("", "", "onFailure: Halt"),
			func(w *world) { w.fail("c1"); w.edit("third"); w.settle(); w.arrive("c2"); w.fail("c1") }, "Halted 3 3 1 1", ""},
		"a revision that cannot be used": {two("", "", ""),
			func(w *world) { w.edit("third"); w.seen.Revisions[2].Problem = "x is not found" }, "Halted 2 2 1 1", "x is not found"},
		"a selector that cannot be read": {two("", "", ""),
			func(w *world) { w.specify("waves: [{name: x, clusterSelector: 'a in ('}]"); w.arrive("c1", "c2") }, "Refused 2 2 1 1", "wave x is not a label selector"},
	} {
		t.Run(name, func(t *testing.T) {
			w := running(t, tc.spec, "c1", "c2", "p1", "p2")
			w.edit("second")
			w.expect("Progressing 2 2 1 1")
			tc.then(w)
			w.expect(tc.want, tc.text)
		})
	}
}

func TestClusterThatWasBrokenBefore(t *testing.T) {
	w := running(t, two("", "", ""), "c1", "c2", "p1")
	w.report("c1", 1, readiness.Arrived, readiness.Unavailable)
	w.edit("fix")
	w.settle()
	w.fail("c1")
	w.arrive("c2")
	w.expect("Progressing 2 2 2")
	if got := w.plan.Status.Waves[0]; got.Excused != 1 || got.Failed != 0 {
		t.Errorf("the first wave is %+v", got)
	}
}

func TestAFixThatReplacesNoPodGetsItsDeadline(t *testing.T) {
	lacks := func(w *world, progress readiness.Progress, what string) {
		w.report("c1", w.granted("c1"), progress, readiness.Unavailable)
		w.cluster("c1").Cause = decide.Cause{Reason: string(readiness.ReasonConfigMissing), Message: what + " not found"}
		w.settle()
	}
	// The canary broke on the good revision, or else on one that was halted.
	for _, fix := range []int64{2, 3} {
		fixed := func() *world {
			w := running(t, two("", "", "onFailure: Halt"), "c1", "p1")
			if fix == 3 {
				w.edit("bad")
				w.settle()
			}
			lacks(w, readiness.Failed, "secret")
			w.edit("fix")
			w.settle()
			return w
		}
		waits, halts := fmt.Sprint("Progressing ", fix, " 1"), fmt.Sprint("Halted ", fix, " 1")

		w := fixed()
		lacks(w, readiness.Failed, "secret")
		w.expect(waits)
		w.fail("c1") // Its pods start, and name no cause any more.
		w.wait(time.Minute)
		w.arrive("c1")
		w.expect(fmt.Sprint("Progressing ", fix, " ", fix))

		w = fixed()
		lacks(w, readiness.Failed, "secret")
		w.wait(time.Hour)
		w.expect(halts, "not ready after")

		w = fixed()
		lacks(w, readiness.Failed, "configmap")
		w.expect(halts, "configmap not found")

		w = fixed()
		lacks(w, readiness.UnderWay, "secret")
		lacks(w, readiness.Failed, "secret")
		w.expect(halts, "secret not found")

		w = fixed()
		lacks(w, readiness.Failed, "secret")
		w.cluster("c1").Refused = true
		w.expect(halts)
	}
}

func TestDeferredClustersCatchUpAtTheirPace(t *testing.T) {
	w := running(t, two("", "maxConcurrency: 1", ""), "c1", "p1", "p2", "p3")
	w.cluster("c1").Absence, w.cluster("p1").Absence, w.cluster("p2").Absence = offline, offline, paused
	w.edit("second")
	w.expect("Halted 1 1 1 1", "every cluster of the first wave, canary, is offline or paused")
	w.cluster("c1").Absence = ""
	w.settle()
	w.arrive("c1")
	w.arrive("p3")
	w.expect("Complete 2 1 1 2")
	want := []v1alpha1.ClusterNote{{Cluster: "p1", Wave: "prod", Reason: offline}, {Cluster: "p2", Wave: "prod", Reason: paused}}
	if got := w.plan.Status.Deferred; !slices.Equal(got, want) {
		t.Errorf("deferred: %v", got)
	}
	w.cluster("p1").Absence, w.cluster("p2").Absence = "", ""
	w.expect("Complete 2 2 1 2")
	w.arrive("p1")
	w.expect("Complete 2 2 2 2")
}

func TestSilentClusterKeepsItsSlot(t *testing.T) {
	w := running(t, two("", "maxConcurrency: 1", ""), "c1", "p1", "p2")
	w.edit("second")
	w.settle()
	w.arrive("c1")
	w.cluster("p1").Absence = offline
	w.expect("Halted 2 2 1", "hold every slot of wave prod")
	w.specify(two("", "maxConcurrency: 2", ""))
	w.expect("Progressing 2 2 2")
}

func TestEmptyWaves(t *testing.T) {
	w := running(t, two("", "", ""), "p1")
	w.edit("second")
	w.expect("Halted 1", "no cluster that has the add-on matches the first wave, canary (w=c)")

	// A wave that was passed while it was empty still needs its approval.
	w = running(t, two("", "approval: Manual", ""), "c1", "x1")
	w.edit("second")
	w.settle()
	w.arrive("c1")
	w.expect("Progressing 2 2")
	w.join("p1")
	w.expect("AwaitingApproval 2 1 2")
}

func TestFirstRevision(t *testing.T) {
	w := newWorld(t, two("", "", ""), "c1", "p1")
	w.expect("Pending 0 0", "recorded no revision")
	w.expectCondition(v1alpha1.RolloutEnforced, "False NoRevision")
	w.edit("first")
	w.report("c1", 1, readiness.Arrived, readiness.Serving)
	w.expect("Pending 0 0", "run revision 1 already")
	w.expectCondition(v1alpha1.RolloutEnforced, "Unknown ClustersUnpaced")

	// p1 has something else, so the revision came together with the rollout.
	w.report("p1", 0, readiness.UnderWay, readiness.Serving)
	w.expect("Progressing 1 1")
	w.expectCondition(v1alpha1.RolloutEnforced, "True")
	w.fail("p1")
	w.expect("Halted 1 1", "no good revision")
	w.seen.OldDeployers = []string{"addon-deploy-old"}
	w.expectCondition(v1alpha1.RolloutEnforced, "False DeployerTooOld replica addon-deploy-old")
}

func TestEditRightAfterTheRolloutIsAdded(t *testing.T) {
	w := newWorld(t, two("", "", ""), "c1", "p1")
	w.edit("first")
	w.edit("second")
	w.settle()
	w.report("c1", 1, readiness.Arrived, readiness.Serving)
	w.report("p1", 1, readiness.Arrived, readiness.Serving)
	w.expect("Progressing 2 1")
}

func TestRequests(t *testing.T) {
	w := running(t, two("", "approval: Manual", "revisionHistoryLimit: 3"), "c1", "p1")
	roll := func(content string) {
		w.edit(content)
		w.settle()
		w.approve("prod")
		w.arrive("c1")
		w.arrive("p1")
	}
	roll("second")
	w.edit("bad")
	w.settle()
	w.fail("c1")
	roll("fourth")
	w.expect("Complete 4 4")

	for to, want := range map[int64]string{3: "3 is not among [2 4]", 1: "1 is not among", 4: "on revision 4 already"} {
		w.request(waves.Undo, to)
		w.expectCondition(v1alpha1.RolloutRequestRefused, want)
		w.expect("Complete 4 4")
	}
	w.seen.Rollout.Annotations[api.RolloutRequestAnnotation] = "undo"
	w.expectCondition(v1alpha1.RolloutRequestRefused, "is not JSON")

	w.request(waves.Undo, 2)
	w.expect("Undoing 2 2", "revision 4 is being undone")
	w.arrive("c1", "p1")
	w.expect("Undone 2 2")
	if w.plan.Status.Irreversible == "" || !slices.Equal(waves.Proven(w.seen.Ledger), []int64{2}) {
		t.Errorf("after the undo: %s", encode(w.seen.Ledger))
	}
	w.request(waves.Retry, 0)
	w.expect("Progressing 4 2")
	w.fail("c1")
	w.expect("Undoing 2 2") // The request is still there, and is not met twice.

	// A new ledger counts on from what the old one has left behind.
	w.seen.Ledger = nil
	if w.settle(); w.seen.Ledger.Attempt <= w.seen.Approval.Attempt {
		t.Errorf("attempt %d would meet an old approval again", w.seen.Ledger.Attempt)
	}
}

func TestStatusAndLedgerStaySmall(t *testing.T) {
	w := newWorld(t, two("", "maxFailures: 100%", ""), "c1")
	for i := range 10_000 {
		name := fmt.Sprintf("prod-eu-west-%05d", i)
		w.seen.Clusters = append(w.seen.Clusters, decide.Cluster{Name: name, Key: name + "/123456", Labels: map[string]string{"w": "p"}, Paced: true})
	}
	w.edit("first")
	w.settle()
	w.arrive("c1")
	for i := range w.seen.Clusters[2:] {
		c := &w.seen.Clusters[i+2]
		if c.Revision, c.Progress, c.Cause.Message = 1, readiness.Failed, fmt.Sprintf("%030000d", 0); i%2 == 0 {
			c.Absence = offline
		}
	}
	w.settle()
	if status, ledger := len(encode(w.plan.Status)), len(encode(w.seen.Ledger)); status > 8<<10 || ledger > 300<<10 || len(w.plan.Status.Failures) == 0 {
		t.Errorf("the status has %d bytes and %d failures, and the ledger %d bytes", status, len(w.plan.Status.Failures), ledger)
	}
}
