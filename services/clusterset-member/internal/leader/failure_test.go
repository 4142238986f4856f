package leader

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

func clientOf(t *testing.T, handler http.HandlerFunc, guard error) *client {
	server, secret := serve(t, handler)
	route, err := NewRoute(server.URL, "s", secret)
	if err != nil {
		t.Fatal(err)
	}
	return newClient(route, Target{"fleet", "prod", "east"}, func() error { return guard })
}

func TestAFaultReadsTheSameEveryTime(t *testing.T) {
	var requestID atomic.Int64
	answer := func(code int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(code)
			fmt.Fprint(w, strings.ReplaceAll(body, "$ID", fmt.Sprint(requestID.Add(1))))
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"answered 502 Bad Gateway":            answer(502, "<html>request $ID</html>"),
		"does not accept the token":           answer(401, ""),
		"has the MemberClusterAnnounce CRD":   http.NotFound,
		"403 Forbidden: [token] is not valid": answer(403, `{"kind":"Status","message":"`+testToken+` is not valid"}`),
		"did not answer with the announce":    answer(200, "welcome, visitor $ID"),
		"is a Kubernetes API server":          answer(200, strings.Repeat(" ", maxAnswer)+`{"metadata":{"name":"member-announce-from-east","uid":"1"}}`),
		"closed the connection":               func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		t.Run(want, func(t *testing.T) {
			c := clientOf(t, handler, nil)
			_, first := c.get(t.Context())
			_, second := c.get(t.Context())
			if first == nil || !strings.Contains(first.Error(), want) || fmt.Sprint(second) != first.Error() {
				t.Errorf("got %v and then %v", first, second)
			}
		})
	}
}

func TestNetworkErrorsLoseWhatVaries(t *testing.T) {
	c := &client{route: Route{server: "https://hub", token: testToken}}
	for want, err := range map[string]error{
		"cannot resolve hub: no such host":          &net.DNSError{Name: "hub", IsNotFound: true},
		"cannot resolve hub: the DNS lookup failed": &net.DNSError{Name: "hub", Err: "read udp :40123"},
		"cannot reach https://hub: connection refused": &net.OpError{
			Source: &net.TCPAddr{Port: 40123}, Err: syscall.ECONNREFUSED,
		},
		"the TLS certificate of https://hub has expired or is not yet valid": x509.CertificateInvalidError{
			Reason: x509.Expired, Detail: "current time 12:00:01",
		},
	} {
		if got := c.transportFailure(err).Error(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	// Both servers have the same certificate, so nothing but the refusal stops the client.
	elsewhere, _ := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	c := clientOf(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP, nil)
	if _, err := c.touch(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "redirect is never followed") {
		t.Errorf("got %v", err)
	}
}

func TestAReplicaThatIsNotTheOwnerSendsNothing(t *testing.T) {
	c := clientOf(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }, errors.New("lost"))
	if _, err := c.create(t.Context(), "hub"); !errors.Is(err, errNotOwner) {
		t.Errorf("got %v", err)
	}
}
