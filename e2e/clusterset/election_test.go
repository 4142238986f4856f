package clusterset

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/multicluster/v1alpha1"
)

func TestALostLeaderIsReplacedWithoutFailback(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*leader) (heal func()){
		"dies":  func(l *leader) func() { return l.Cut() },
		"hangs": func(l *leader) func() { return l.Hang() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMember(t)
			hub, standby := m.hub(t), m.standby(t)
			m.join(t, hub, standby)
			if got := standby.announced(t).LeaderClusterID; got != "standby" {
				t.Errorf("the standby was told of leader %q, want its own ID", got)
			}

			m.service.Proxy.Reset()
			start, heal := time.Now(), fail(hub)
			set := m.waitLeaders(t, "hub False", "standby True elected")
			t.Logf("replaced after %s", time.Since(start))
			if writes := m.service.Proxy.Count(statusWrites, proxy.Not(proxy.Code(409))); writes != 1 {
				t.Errorf("the failover took %d status writes, want 1", writes)
			}
			if set.Status.Conditions[0].Status != "True" || set.Status.ClusterStatuses[1].Conditions[1].Type != "IsElectedLeader" {
				t.Errorf("status is %+v", set.Status)
			}
			m.waitEvent(t, "LeaderElected", `"standby"`)
			m.waitMetric(t, 2, "elections_total")
			m.waitMetric(t, 1, "leader_elected", "leader=standby")
			m.waitMetric(t, 0, "leader_elected", "leader=hub")
			m.waitMetric(t, 0, "leader_connected", "leader=hub")

			heal()
			m.waitLeaders(t, "hub True", "standby True elected")
			m.waitMetric(t, 2, "leader_connected")
		})
	}
}

func TestAHangingLeaderDelaysNoOther(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub, standby := m.hub(t), m.standby(t)
	hub.Hang()
	m.create(t, m.set, east, hub, standby)
	set := m.waitLeaders(t, "hub False", "standby True elected")

	lost, elected := set.Status.ClusterStatuses[0].Conditions[0], set.Status.ClusterStatuses[1].Conditions[1]
	if !strings.Contains(lost.Message, "timeout") {
		t.Errorf("the hanging leader has %+v", lost)
	}
	if !elected.LastTransitionTime.Before(&lost.LastTransitionTime) {
		t.Errorf("the election, at %s, waited for the timeout, at %s", elected.LastTransitionTime, lost.LastTransitionTime)
	}
}

func TestALeaderFailsAndReturnsTwice(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	m.join(t, hub)
	defer hub.keepsAnnounce(t)()

	for range 2 {
		heal := hub.Cut()
		m.waitLeaders(t, "hub False")
		m.waitRefused(t, m.set, "", "Disconnected from leader")
		m.waitMetric(t, 0, "ready")
		heal()
		m.waitLeaders(t, "hub True elected")
		m.WaitCondition(t, m.set, "Ready", "True", "")
		m.waitMetric(t, 1, "ready")
	}
}

func TestTheElectedLeaderCanBeAnnouncedToAll(t *testing.T) {
	t.Parallel()
	m := newMember(t, harness.Args("--announce-elected-leader", "--status-wording=antrea-1.8"))
	hub, standby := m.hub(t), m.standby(t)
	waitTold := func(l *leader, want string) {
		t.Helper()
		harness.WaitFor(t, l.Server, l.announce, func(announce *v1alpha1.MemberClusterAnnounce) error {
			if announce.LeaderClusterID != want {
				return fmt.Errorf("leaderClusterID is %q, want %q", announce.LeaderClusterID, want)
			}
			return nil
		})
	}
	m.join(t, hub, standby)
	waitTold(hub, "hub")
	waitTold(standby, "hub")

	hub.Cut()
	waitTold(standby, "standby")
	if got := m.waitLeaders(t, "hub False", "standby True elected").Status.ClusterStatuses[1].Conditions[1].Type; got != "IsLeader" {
		t.Errorf("with the wording overridden, the condition is %s", got)
	}
}
