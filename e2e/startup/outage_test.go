package startup_test

import (
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
)

func TestUnreachableServerShowsInReadyzAndIsRetried(t *testing.T) {
	forEachService(t, func(t *testing.T, s service) {
		process := s.start(t, harness.Proxied(), harness.NoWait())
		for _, p := range []*proxy.Proxy{process.Proxy, process.HubProxy} {
			// chart-release watches nothing on the hub, and works without it.
			if p == nil || s.name == "chart-release" && p == process.HubProxy {
				continue
			}
			process.WaitReady(t)
			heal := p.Cut()
			waitUnreachable(t, process, p)
			heal()
			process.WaitReady(t)

			// The same, if the server is away from the start.
			process.Stop(t)
			heal = p.Cut()
			process.Start(t)
			waitUnreachable(t, process, p)
			heal()
		}
		process.WaitReady(t)
	})
}

func waitUnreachable(t *testing.T, process *harness.Service, p *proxy.Proxy) {
	t.Helper()
	waitNotReady(t, process, strings.TrimPrefix(p.URL, "https://"))
	if _, err := process.Fetch(t.Context(), "/healthz"); err != nil {
		t.Errorf("liveness depends on the API server: %v", err)
	}
}
