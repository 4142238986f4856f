package workapply_test

import (
	"fmt"
	"path"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func spent(p *proxy.Proxy) (requests []string) {
	for _, r := range p.Requests(proxy.Work, proxy.Not(proxy.Verb("list"))) {
		requests = append(requests, r.Verb+" "+path.Join(r.Resource, r.Subresource))
	}
	return requests
}

func TestSpendsOnlyTheRequestsThatItNeeds(t *testing.T) {
	c := start(t)
	hub, managed := c.agent.HubProxy, c.agent.ManagedProxy
	step := func(what string, wantHub, wantManaged []string) {
		t.Helper()
		harness.Eventually(t, func() error {
			if got := spent(managed); len(got) < len(wantManaged) {
				return fmt.Errorf("%s: only %v", what, got)
			}
			return nil
		})
		harness.Consistently(t, window, func() error {
			if diff := cmp.Diff([][]string{wantHub, wantManaged}, [][]string{spent(hub), spent(managed)}); diff != "" {
				return fmt.Errorf("%s (-want +got):\n%s", what, diff)
			}
			return nil
		})
		hub.Reset()
		managed.Reset()
	}

	w := c.work("w").apply("", configMap("a", "k: v"), deployment("", "image: v1"))
	step("a new work", []string{"patch manifestworks", "patch manifestworks/status"}, []string{
		"create appliedmanifestworks", "create configmaps", "create deployments", "patch appliedmanifestworks/status", "create secrets",
	})

	for i := range 20 {
		c.Managed.PatchStatus(t, ref.Deployment(c.Name, "app"), "status: {replicas: %d}", i)
	}
	step("status changes", nil, nil)

	w.apply("", configMap("a", "k: v"), deployment("", "image: v2"))
	step("one changed manifest", []string{"patch manifestworks/status"}, []string{"patch appliedmanifestworks", "get deployments", "update deployments", "update secrets"})

	c.agent.Restart(t)
	step("a restart", nil, []string{"get configmaps", "get deployments"})
}
