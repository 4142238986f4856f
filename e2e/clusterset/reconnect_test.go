package clusterset

import (
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/ref"
)

func TestANewTokenInTheSameSecretReconnects(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	m.join(t, hub)
	defer hub.keepsAnnounce(t)()
	old := hub.token(t).Token
	m.Patch(t, m.hubSecret(), `stringData: {token: %q}`, old)
	hub.waitRenewal(t)

	// A token dies with its account, though the API server remembers it for some seconds.
	hub.Delete(t, ref.To("v1", "ServiceAccount", hub.namespace, "east"))
	m.waitCause(t, "401 Unauthorized")

	hub.admit(t, hub.namespace)
	m.putSecret(t, "hub", hub.token(t))
	m.waitLeaders(t, "hub True elected")
	if strings.Contains(m.service.Logs(), old) {
		t.Error("the token is in the log")
	}
}

func TestEditsToALeaderKeepItsAnnounce(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	m.join(t, hub)
	defer hub.keepsAnnounce(t)()
	edit := func(id, secret string) {
		t.Helper()
		m.Patch(t, m.set, `spec: {leaders: [{clusterID: %s, server: %q, secret: %s}]}`, id, hub.URL, secret)
		m.waitLeaders(t, id+" True elected")
	}
	move := func() {
		hub.Cut()
		hub.Proxy = hub.NewProxy(t)
	}

	move()
	edit("hub", "hub")
	waitRequests(t, hub.Proxy, 1, renewals)

	m.putSecret(t, "renewed", hub.token(t))
	edit("hub", "renewed")
	m.Delete(t, m.hubSecret())
	hub.waitRenewal(t)

	edit("renamed", "renewed")

	// The old address still works, and leads to the announce that the new one uses.
	hub.Proxy = hub.NewProxy(t)
	edit("renamed-and-moved", "renewed")
	m.waitMetric(t, 1, "withdrawals_total")
	m.waitMetric(t, 0, "announces_total", "leader=hub")
}

func TestANewNamespaceMovesTheAnnounce(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	m.join(t, hub)
	former := hub.announce

	// The new token has no rights in the former namespace, so the old one has to withdraw.
	hub.admit(t, hub.namespace+"-2")
	m.putSecret(t, "hub", hub.token(t))
	m.create(t, m.set, east, hub)
	m.waitLeaders(t, "hub True elected")
	hub.WaitExists(t, hub.announce)
	hub.WaitGone(t, former)
}
