package health_test

import (
	"testing"
	"time"

	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// Each outage outlasts the grace. The cluster that lives through it is never
// marked, and the one that dies during it is marked one grace after it ends.
func TestHubOutageLosesNoLivingCluster(t *testing.T) {
	t.Parallel()
	outages := map[string]func(t *testing.T, hub *harness.Server, service, agent *harness.Service) (end func()){
		"the hub restarts": func(t *testing.T, hub *harness.Server, _, _ *harness.Service) func() {
			hub.Stop(t)
			return func() { hub.Restart(t) }
		},
		"the hub hangs": func(_ *testing.T, _ *harness.Server, service, agent *harness.Service) func() {
			healService, healAgent := service.Proxy.Hang(), agent.HubProxy.Hang()
			return func() {
				healService()
				healAgent()
			}
		},
		"the service restarts": func(t *testing.T, _ *harness.Server, service, _ *harness.Service) func() {
			service.Kill()
			return func() { service.Start(t) }
		},
		"the service freezes": func(_ *testing.T, _ *harness.Server, service, _ *harness.Service) func() {
			service.Freeze()
			return service.Thaw
		},
	}
	for name, begin := range outages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const period, grace = 2, 10 * time.Second
			hub := harness.NewHub(t)
			service := hub.Start(t, "addon-healthcheck", harness.Proxied())
			living, dying := hub.Join(t, harness.Managed(t)), hub.Join(t, harness.Managed(t))
			agent, doomed := living.Start(t, "addon-lease", harness.Proxied()), dying.Start(t, "addon-lease")
			for _, c := range []*harness.Cluster{living, dying} {
				setPeriod(t, c, period)
				hub.WaitCondition(t, ref.Cluster(c.Name), clusterAvailable, "True", "")
				hub.WaitCondition(t, ref.Cluster(c.Name), clockSynced, "True", "")
			}
			service.Proxy.Reset()

			end := begin(t, hub, service, agent)
			doomed.Kill()
			harness.Quiet(t, grace+time.Second, service.Proxy, clusterStatus)
			ended := time.Now()
			end()

			hub.WaitCondition(t, ref.Cluster(dying.Name), clusterAvailable, "Unknown", clusterSilent)
			if early := grace - time.Since(ended); early > 0 {
				t.Errorf("the dead cluster was marked %v early", early)
			}
			hub.KeepsCondition(t, time.Second, ref.Cluster(living.Name), clusterAvailable, "True", "")
			if writes := service.Proxy.Count(clusterStatus, proxy.Name(living.Name)); writes > 0 {
				t.Errorf("%d writes to the living cluster: %+v", writes, harness.Get[clusterv1.ManagedCluster](t, hub, ref.Cluster(living.Name)).Status)
			}
		})
	}
}

func TestStalledHeartbeatWatchLosesNoCluster(t *testing.T) {
	t.Parallel()
	hub := harness.NewHub(t)
	service := hub.Start(t, "addon-healthcheck", harness.Proxied())
	c := hub.Join(t, harness.Managed(t))
	setPeriod(t, c, 1)
	agent := c.Start(t, "addon-lease", harness.Proxied())
	hub.WaitCondition(t, ref.Cluster(c.Name), clusterAvailable, "True", "")
	changes := record(t, hub, ref.Cluster(c.Name))

	service.Proxy.Hang(proxy.Watches, proxy.Name(heartbeatLease))
	agent.HubProxy.Hang(proxy.Watches, proxy.Name(heartbeatLease))
	agent.HubProxy.Inject(proxy.LoseReply(), proxy.Writes, proxy.Name(heartbeatLease), proxy.Times(1))
	waitRequests(t, service.Proxy, 2, proxy.Verb("get"), proxy.Name(heartbeatLease))
	changes.is(t, "True")

	agent.Kill()
	changes.is(t, "True", "Unknown")
}
