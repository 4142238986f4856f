package clusterset

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/multicluster/v1alpha1"
)

func TestJoinsAndThenOnlyAnnounces(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	m.join(t, hub)

	m.WaitCondition(t, m.set, "Ready", "True", "")
	status := m.waitLeaders(t, "hub True elected").Status
	if status.ReadyClusters != 1 || status.TotalClusters != 1 || status.ClusterStatuses[0].Conditions[1].Type != "IsLeader" {
		t.Errorf("status is %+v", status)
	}
	var created v1alpha1.MemberClusterAnnounce
	harness.Check(t, json.Unmarshal(hub.Requests(proxy.Verb("create"))[0].Body, &created))
	if diff := cmp.Diff([]string{"east", "prod", "hub"}, []string{created.ClusterID, created.ClusterSetID, created.LeaderClusterID}); diff != "" {
		t.Error(diff)
	}
	touched := created.Annotations["touch-ts"]
	if at, err := time.Parse(time.RFC3339, touched); err != nil || at.Location() != time.UTC {
		t.Errorf("created with touch-ts %q, want a time in UTC", touched)
	}
	m.waitEvent(t, "LeaderElected", `"hub"`)
	wantNone(t, m.service.Proxy, proxy.Resource("clusterclaims"))
	wantNone(t, m.service.Proxy, proxy.Resource("secrets"), proxy.Not(proxy.Namespace(m.namespace)))

	harness.Settle(t, time.Second, m.service.Proxy, proxy.Work)
	hub.Reset()
	waitRequests(t, hub.Proxy, 2, renewals, proxy.Code(200))
	wantNone(t, m.service.Proxy, proxy.Work)
	wantNone(t, hub.Proxy, proxy.Not(renewals))
	// Antrea's webhook refuses a change to any ID.
	wantNone(t, hub.Proxy, func(r proxy.Request) bool { return strings.Contains(string(r.Body), "ID") })
	if hub.announced(t).Annotations["touch-ts"] <= touched {
		t.Errorf("touch-ts has not moved on from %s", touched)
	}
}

func TestOneFailureAndConflictsDoNotDisconnect(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	m.join(t, hub)

	m.service.Proxy.Reset()
	hub.Inject(proxy.Fail(500), renewals, proxy.Times(1))
	hub.Inject(proxy.Fail(409), renewals, proxy.Times(2))
	waitRequests(t, hub.Proxy, 2, proxy.Code(409))
	hub.waitRenewal(t)
	wantNone(t, m.service.Proxy, statusWrites)
	m.waitMetric(t, 1, "announces_total", "leader=hub", "result=error")
}

func TestATerminatingAnnounceIsAwaitedAndMadeAgain(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	m.join(t, hub)
	first := hub.announced(t).UID

	hub.Patch(t, hub.announce, `metadata: {finalizers: [memberclusterannounce.finalizer.antrea.io/east]}`)
	hub.Delete(t, hub.announce)
	m.waitCause(t, "is being deleted")

	hub.Patch(t, hub.announce, `metadata: {finalizers: null}`)
	m.waitLeaders(t, "hub True elected")
	if hub.announced(t).UID == first {
		t.Error("the announce was not made again")
	}
}

func TestAnotherSetsAnnounceIsLeftAlone(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	hub.Apply(t, `
apiVersion: %s
kind: MemberClusterAnnounce
metadata: {namespace: %s, name: %s}
clusterID: east
clusterSetID: staging`, hub.announce.APIVersion, hub.namespace, hub.announce.Name)

	m.create(t, m.set, east, hub)
	m.waitCause(t, `is from cluster "east" of ClusterSet "staging"`)
	m.Delete(t, m.set)
	m.WaitGone(t, m.set)
	wantNone(t, hub.Proxy, proxy.Writes)
}

func TestNothingIsAnnouncedUntilItIsRecorded(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	heal := m.service.Proxy.Inject(proxy.Fail(500), proxy.Writes, proxy.Resource("clustersets"))

	m.create(t, m.set, east, hub)
	m.waitCause(t, "not announced until")
	wantNone(t, hub.Proxy)
	heal()
	m.waitLeaders(t, "hub True elected")
}
