package clusterset

import (
	"encoding/pem"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
)

func TestAMistypedAddressAndADeletedSecret(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	breakBoth := func() {
		t.Helper()
		mistyped := *hub
		mistyped.Proxy = &proxy.Proxy{URL: hub.URL + "/typo"}
		m.create(t, m.set, east, &mistyped)
		m.waitCause(t, hub.URL+"/typo answered 403")
		m.Delete(t, m.hubSecret())
		m.waitCause(t, `Secret "hub" is not found`)
	}

	breakBoth()
	m.putSecret(t, "hub", hub.token(t))
	m.create(t, m.set, east, hub)
	m.waitLeaders(t, "hub True elected")

	breakBoth()
	m.service.Restart(t) // It forgets the address and token that worked.
	m.Delete(t, m.set)
	m.WaitGone(t, m.set)
	m.waitEvent(t, "AnnounceAbandoned", `Secret "hub" is not found`)
}

func TestEachFailureShowsItsCause(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	m.join(t, hub)
	defer hub.keepsAnnounce(t)()
	useServer := func(server string) {
		t.Helper()
		m.Patch(t, m.set, `spec: {leaders: [{clusterID: hub, server: %q, secret: hub}]}`, server)
	}

	useServer(strings.Replace(hub.URL, "https", "http", 1))
	m.waitCause(t, "not an https URL")
	useServer("")
	m.waitCause(t, "server is empty")

	redirector := httptest.NewUnstartedServer(http.RedirectHandler(hub.URL, http.StatusTemporaryRedirect))
	redirector.Config.ErrorLog = log.New(t.Output(), "redirector: ", 0)
	redirector.StartTLS()
	defer redirector.Close()
	hub.Reset()
	useServer(redirector.URL)
	m.waitCause(t, "is not trusted")
	access := hub.token(t)
	access.CA = append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: redirector.Certificate().Raw}), access.CA...)
	m.putSecret(t, "hub", access)
	m.waitCause(t, "redirect is never followed")
	wantNone(t, hub.Proxy)

	m.Patch(t, m.hubSecret(), `data: {token: null}`)
	m.waitCause(t, "has no token")

	hub.Delete(t, ref.To("rbac.authorization.k8s.io/v1", "RoleBinding", hub.namespace, "east"))
	useServer(hub.URL)
	m.putSecret(t, "hub", access)
	m.waitCause(t, "403 Forbidden")

	// A fault that lasts is written once.
	m.service.Proxy.Reset()
	hub.Reset()
	waitRequests(t, hub.Proxy, 2, proxy.Code(403))
	wantNone(t, m.service.Proxy, statusWrites)
}

func TestAnInvalidSpecIsReportedAndWithdrawsNothing(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	m.join(t, hub)
	defer hub.keepsAnnounce(t)()

	for cause, patch := range map[string]string{
		"spec.namespace is empty": "spec: {namespace: null}",
		"spec.leaders is empty":   "spec: {leaders: []}",
		`names "hub" twice`:       "spec: {leaders: " + leaderList(hub, hub) + "}",
	} {
		m.Patch(t, m.set, patch)
		m.waitRefused(t, m.set, "InvalidSpec", cause)
		m.create(t, m.set, east, hub)
		m.waitLeaders(t, "hub True elected")
	}
}
