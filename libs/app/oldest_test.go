package app

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"pennant.dev/pennant/libs/kubeclient"
)

func TestOnlyAServerBelowTheOldestVersionGetsAWarning(t *testing.T) {
	for version, want := range map[string]string{
		"v1.29.15-eks-1a2b3c": "runs Kubernetes 1.29.15, and the oldest that is supported is 1.30",
		"v1.9.0":              "runs Kubernetes 1.9.0",
		"v1.30.0-rc.1":        "",
		"v1.34.3+k3s1":        "",
		"unknown":             "",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"gitVersion": %q}`, version) }))
		defer server.Close()
		cluster, err := kubeclient.New("hub", &rest.Config{Host: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := tooOld(t.Context(), cluster); err != nil || !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q and %v, want %q", version, got, err, want)
		}
	}
}
