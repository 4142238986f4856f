package workapply_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

var evictAtOnce = harness.Args("--evict-after=1ms")

func (c *cluster) countsWithoutWork(want float64) {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		if got := c.agent.Metric(c.t, "pennant_work_records_without_work"); got != want {
			return fmt.Errorf("%v records without a work, want %v", got, want)
		}
		return nil
	})
}

func TestUnreachableHubRemovesNothing(t *testing.T) {
	c := start(t, evictAtOnce)
	w := c.work("w").apply("", configMap("a", ""))

	heal := c.agent.HubProxy.Cut()
	c.agent.WaitNotReady(t)
	c.survives(c.configMap("a"))
	c.agent.Stop(t)
	harness.Check(t, c.agent.Service.Start())
	c.agent.WaitNotReady(t)
	c.survives(c.configMap("a"))

	heal()
	w.apply("", configMap("a", "k: v2"))
}

func TestNewHubAddressRemovesNothing(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("a", ""), configMap("b", ""))
	record, uid := w.record(), string(c.get(c.configMap("a")).GetUID())
	c.work("missing").apply("", configMap("m", "")).lose()

	c.run(evictAtOnce) // A new proxy has a new address.
	c.countsWithoutWork(1)
	c.survives(c.configMap("m"))

	w.apply("", configMap("a", "k: v2"))
	equal(t, "record", w.record(), record)
	c.has(c.configMap("a"), "{.metadata.uid} "+owners, uid+" "+record.Name)
	c.Managed.WaitGone(t, c.configMap("b"))
}

func TestRestoredHubRemovesNothing(t *testing.T) {
	t.Parallel()
	c := (&cluster{Cluster: harness.NewHub(t).Join(t, harness.Managed(t)), t: t}).run()
	grown := c.work("grown").apply("", configMap("a", ""))
	reborn := c.work("reborn").apply("", configMap("r", ""))
	c.agent.Stop(t)
	c.Hub.Delete(t, reborn.ref)
	restore := c.Hub.Backup(t)
	c.agent.Start(t)

	c.Hub.WaitGone(t, reborn.ref)
	reborn.apply("", configMap("r", ""))
	grown.apply("", configMap("a", ""), configMap("added", ""))
	c.work("later").apply("", configMap("later", ""))
	restore()

	const kept = "configmaps $NS/added is kept"
	grown.reports("True", "AppliedManifestWorkComplete", kept)
	c.Hub.WaitGone(t, reborn.ref)
	c.countsWithoutWork(2)

	// Neither a restart nor further edits make up for the lost one.
	c.agent.Restart(t)
	for _, data := range []string{"k: v2", "k: v3"} {
		grown.put("", configMap("a", data)).reports("True", "AppliedManifestWorkComplete", kept)
	}
	for _, name := range []string{"added", "later", "r"} {
		c.survives(c.configMap(name))
	}

	grown.apply("", configMap("a", ""), configMap("added", ""))
	grown.apply("", configMap("a", ""))
	c.Managed.WaitGone(t, c.configMap("added"))
}

func TestWorkRecreatedFromABackupRemovesNothing(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("a", ""), configMap("b", ""))
	w.lose()
	c.agent.Start(t)
	w.put("", configMap("a", "")).reports("True", "AppliedManifestWorkComplete", "configmaps $NS/b is kept")
	c.survives(c.configMap("b"))
}

func TestRecordOfAMissingWorkIsRemovedByHand(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("a", ""))
	w.lose()
	c.agent.Start(t)
	c.countsWithoutWork(1)
	c.keeps(w.record(), "{.status.evictionStartTime}", "")

	c.Managed.Delete(t, w.record())
	c.Managed.WaitGone(t, c.configMap("a"))
	c.countsWithoutWork(0)
}

func TestEvictionNeedsAFreshNotFound(t *testing.T) {
	c := start(t, harness.Args("--evict-after=2s"))
	w := c.work("w").apply("", configMap("a", ""))
	record := w.record()
	w.lose()
	// The first read starts the clock, and the second is refused.
	var reads atomic.Int32
	heal := c.agent.HubProxy.Inject(proxy.Fail(503), proxy.Verb("get"), proxy.Resource("manifestworks"), func(proxy.Request) bool { return reads.Add(1) > 1 })
	c.agent.Start(t)
	c.agent.WaitLog(t, "reading work", "from the hub")
	c.survives(c.configMap("a"))

	heal()
	c.Managed.WaitGone(t, c.configMap("a"))
	c.Managed.WaitGone(t, record)
}

func TestEvictionEndsWhenTheWorkReturns(t *testing.T) {
	c := start(t, harness.Args("--evict-after=1h"))
	w := c.work("w").apply("", configMap("a", ""))
	w.lose()
	c.agent.Start(t)
	harness.WaitFor(t, c.Managed, w.record(), func(r *workv1.AppliedManifestWork) error {
		if r.Status.EvictionStartTime == nil {
			return errors.New("eviction has not started")
		}
		return nil
	})
	w.apply("", configMap("a", ""))
	c.has(w.record(), "{.status.evictionStartTime}", "")
}

func TestRestoredWorkIsHeldHoweverOftenItIsEdited(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("a", "k: v1")).apply("", configMap("a", "k: v2"), configMap("added", ""))

	// The hub is as if restored to the first version, and then edited past the cluster's generation.
	c.agent.Stop(t)
	w.put("", configMap("a", "k: v1"))
	c.Hub.PatchStatus(t, w.ref, `status: {conditions: [{type: Applied, status: "True", observedGeneration: 1, reason: R, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`)
	c.agent.Start(t)
	w.reports("False", "HubBehind", "pennant.dev/settle=hub or cluster")
	w.put("", configMap("a", "k: v1b")).reports("False", "HubBehind", "")
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), "pennant.dev/UnknownToHub", "True", "")
	c.edit(c.configMap("a"), "data: {k: edited}")
	c.gets(c.configMap("a"), "{.data.k}", "v2")

	// The choice counts even if a slow write makes it take two passes.
	c.agent.ManagedProxy.Inject(proxy.Delay(2*time.Second), proxy.Writes, proxy.Resource("configmaps"), proxy.Times(1))
	c.Hub.Patch(t, w.ref, "metadata: {annotations: {pennant.dev/settle: hub}}")
	c.gets(c.configMap("a"), "{.data.k}", "v1b")
	c.Managed.WaitGone(t, c.configMap("added"))
}

func TestObjectsThatOnlyTheLostHubKnewAreListedUntilSettled(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("a", ""), configMap("b", ""))
	w.lose()
	w.put("", configMap("a", ""))
	c.agent.Start(t)
	if listed := c.Hub.WaitCondition(t, ref.Cluster(c.Name), "pennant.dev/UnknownToHub", "True", "").Message; !strings.Contains(listed, c.expand("configmaps $NS/b")) {
		t.Errorf("the cluster says %q", listed)
	}
	c.Hub.Patch(t, w.ref, "metadata: {annotations: {pennant.dev/settle: hub}}")
	c.Managed.WaitGone(t, c.configMap("b"))
	c.survives(c.configMap("a"))
}
