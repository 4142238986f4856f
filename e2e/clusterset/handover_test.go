package clusterset

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
)

func TestRestartsAndHandOversChangeNothing(t *testing.T) {
	t.Parallel()
	for name, disturb := range map[string]func(*testing.T, *member){
		"restart": func(t *testing.T, m *member) { m.service.Restart(t) },
		"kill": func(t *testing.T, m *member) {
			m.service.Kill()
			m.service.Start(t)
		},
		"lost key": func(t *testing.T, m *member) {
			// Replica IDs are random, so it can take several to find one that wins the key.
			harness.Eventually(t, func() error {
				replica := m.service.Replica(t)
				if replica.Metric(t, "pennant_shard_handovers_total", "direction=gained") == 0 {
					replica.Stop(t)
					// The first may have an ID that is hard to beat.
					m.service.Restart(t)
					return fmt.Errorf("%s did not gain the key", replica.Name)
				}
				m.waitMetric(t, 0, "leader_connected")
				m.service = replica
				return nil
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMember(t)
			hub, standby := m.hub(t), m.standby(t)
			// A new election would prefer the hub.
			m.join(t, standby)
			m.create(t, m.set, east, hub, standby)
			before := m.waitLeaders(t, "hub True", "standby True elected")
			defer hub.keepsAnnounce(t)()
			defer standby.keepsAnnounce(t)()

			standby.Inject(proxy.Delay(500*time.Millisecond), proxy.Reads)
			disturb(t, m)
			m.waitMetric(t, 2, "leader_connected")
			standby.waitRenewal(t)
			hub.waitRenewal(t)
			if diff := cmp.Diff(before, harness.Get[v1alpha2.ClusterSet](t, m.Server, m.set)); diff != "" {
				t.Errorf("the ClusterSet changed:\n%s", diff)
			}
		})
	}
}

func TestAReplicaWithoutItsLeaseStopsAnnouncing(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	m.join(t, hub)
	defer hub.keepsAnnounce(t)()

	heal := m.service.Proxy.Inject(proxy.Fail(500), proxy.Writes, proxy.Resource("leases"))
	m.waitMetric(t, 0, "leader_connected")
	harness.Quiet(t, 6*time.Second, hub.Proxy)
	heal()
	hub.waitRenewal(t)
}
