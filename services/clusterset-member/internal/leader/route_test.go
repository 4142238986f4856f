package leader

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const testToken = "s3cret-token"

// serve starts a TLS server on loopback and returns it with its Secret.
func serve(t *testing.T, handler http.HandlerFunc) (*httptest.Server, *corev1.Secret) {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return server, &corev1.Secret{Data: map[string][]byte{"ca.crt": ca, "token": []byte(testToken + "\n")}}
}

func TestARouteIsCheckedBeforeUse(t *testing.T) {
	server, good := serve(t, http.NotFound)
	with := func(key, value string) *corev1.Secret {
		secret := good.DeepCopy()
		secret.Data[key] = []byte(value)
		return secret
	}
	for _, tc := range []struct {
		server, name string
		secret       *corev1.Secret
		want         string
	}{
		{"", "s", good, "server is empty"},
		{"http://127.0.0.1", "s", good, "not an https URL"},
		{"127.0.0.1:6443", "s", good, "not an https URL"},
		{"https://", "s", good, "not an https URL"},
		{"https://me:" + testToken + "@127.0.0.1", "s", good, "no user, query or fragment"},
		{server.URL + "?", "s", good, "no user, query or fragment"},
		{server.URL + strings.Repeat("/x", 600), "s", good, "longer than 1024 bytes"},
		{server.URL, "", nil, "secret is empty"},
		{server.URL, "s", nil, `Secret "s" is not found`},
		{server.URL, "s", with("ca.crt", ""), "has no ca.crt"},
		{server.URL, "s", with("token", "\n"), "has no token"},
		{server.URL, "s", with("ca.crt", "text"), "no PEM certificate"},
		{server.URL, "s", with("token", testToken+"\nmore"), "not one word"},
	} {
		_, err := NewRoute(tc.server, tc.name, tc.secret)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), testToken) {
			t.Errorf("%.40s: got %v, want %q and no secret", tc.server, err, tc.want)
		}
	}

	route, err := NewRoute(server.URL+"/", "s", good)
	if err != nil || route.token != testToken || fmt.Sprintf("%+v", route) != server.URL {
		t.Errorf("got %v, %v, want a trimmed route that prints as its server", route, err)
	}
}
