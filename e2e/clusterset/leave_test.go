package clusterset

import (
	"testing"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestLeavingDeletesTheAnnounces(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub, standby := m.hub(t), m.standby(t)
	m.join(t, hub, standby)
	standby.Patch(t, standby.announce, `metadata: {finalizers: [memberclusterannounce.finalizer.antrea.io/east]}`)

	// As when both are deleted from one file.
	m.Delete(t, m.hubSecret())
	m.waitLeaders(t, "hub False", "standby True elected")
	m.leave(t, hub)
	if standby.announced(t).DeletionTimestamp == nil {
		t.Error("the announce that the leader holds was not deleted")
	}
	m.waitMetric(t, 2, "withdrawals_total", "result=withdrawn")
	m.waitMetric(t, 0, "announces_total")
}

func TestChangesDuringDowntimeAreCarriedOut(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub, standby := m.hub(t), m.standby(t)
	m.join(t, hub, standby)
	kept := standby.keepsAnnounce(t)

	m.service.Stop(t)
	m.create(t, m.set, east, standby)
	m.service.Start(t)
	hub.WaitGone(t, hub.announce)
	m.waitLeaders(t, "standby True elected")

	m.service.Stop(t)
	m.Delete(t, m.set)
	kept()
	standby.Inject(proxy.Fail(503), proxy.Times(1))
	m.service.Start(t)
	m.WaitGone(t, m.set)
	harness.Check(t, standby.CheckGone(t.Context(), standby.announce))
}

func TestLeavingWaitsForAnUnreachableLeader(t *testing.T) {
	t.Parallel()
	m := newMember(t, harness.Args("--leave-timeout=1h"))
	hub, standby := m.hub(t), m.standby(t)
	m.join(t, hub, standby)

	heal := hub.Inject(proxy.Fail(503))
	m.Delete(t, m.set)
	m.waitRefused(t, m.set, "Leaving", `cannot withdraw from leader "hub" yet`)
	standby.WaitGone(t, standby.announce)

	// The next ClusterSet does not have to wait.
	next := ref.ClusterSet(m.namespace, "next")
	m.create(t, next, east, standby)
	m.WaitCondition(t, next, "Ready", "True", "")
	defer standby.keepsAnnounce(t)()

	hub.Reset()
	heal()
	m.WaitGone(t, m.set)
	harness.Check(t, hub.CheckGone(t.Context(), hub.announce))
	wantNone(t, hub.Proxy, proxy.Writes, proxy.Not(deletes))
}

func TestTheWaitIsBounded(t *testing.T) {
	t.Parallel()
	m := newMember(t, harness.Args("--leave-timeout=1s"))
	hub := m.hub(t)
	m.join(t, hub)

	hub.Hang()
	m.Delete(t, m.set)
	m.WaitGone(t, m.set)
	m.waitEvent(t, "AnnounceAbandoned", "timeout")
	m.waitMetric(t, 1, "withdrawals_total", "result=abandoned")
}

func TestACopiedClusterSetDoesNotWithdrawTheOriginal(t *testing.T) {
	t.Parallel()
	m, other := newMember(t), newMember(t)
	hub := m.hub(t)
	m.join(t, hub)
	defer hub.keepsAnnounce(t)()

	// The copy shares the original's token, as members of one set may.
	other.putSecret(t, "hub", hub.token(t))
	copied, err := m.Get(t.Context(), m.set)
	harness.Check(t, err)
	copied.SetNamespace(other.namespace)
	copied.SetUID("")
	copied.SetResourceVersion("")
	copied.SetManagedFields(nil)
	copied.Object["spec"].(map[string]any)["clusterID"] = "west"
	harness.Check(t, other.Client.Apply(t.Context(), copied))

	other.waitCause(t, "member-announce-from-west")
	hub.waitRenewal(t)
	wantNone(t, hub.Proxy, deletes)
}
