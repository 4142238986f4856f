package telemetry

import "testing"

func TestResourceIn(t *testing.T) {
	for path, want := range map[string]string{
		"/api/v1/namespaces":                               "namespaces",
		"/api/v1/namespaces/apis":                          "namespaces",
		"/api/v1/namespaces/x/status":                      "namespaces",
		"/api/v1/namespaces/x/secrets/y":                   "secrets",
		"/apis/apps/v1/namespaces/x/deployments/y/status":  "deployments",
		"/k8s/clusters/c-1/apis/apps/v1/namespaces/x/jobs": "jobs",
		"/apis/apps/v1":                                    "discovery",
		"/livez":                                           "discovery",
	} {
		if got := resourceIn(path); got != want {
			t.Errorf("resourceIn(%q) = %q, want %q", path, got, want)
		}
	}
}
