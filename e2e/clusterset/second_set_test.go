package clusterset

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
)

func TestASecondClusterSetLeavesTheFirstUntouched(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	m.join(t, hub)
	before := m.waitLeaders(t, "hub True elected")
	hub.Reset()

	// Its name sorts first, and it may be as old to the second.
	second := ref.ClusterSet(m.namespace, "another")
	m.create(t, second, east, hub)
	m.waitRefused(t, second, "AnotherClusterSetActive", `"prod" came first`)
	m.Delete(t, second)
	m.WaitGone(t, second)

	hub.waitRenewal(t)
	wantNone(t, hub.Proxy, proxy.Not(renewals))
	if diff := cmp.Diff(before, harness.Get[v1alpha2.ClusterSet](t, m.Server, m.set)); diff != "" {
		t.Errorf("the first ClusterSet changed:\n%s", diff)
	}

	m.create(t, second, east, hub)
	m.waitRefused(t, second, "AnotherClusterSetActive", `"prod" came first`)
	m.Delete(t, m.set)
	m.WaitCondition(t, second, "Ready", "True", "")
	if got := hub.announced(t).ClusterSetID; got != "another" {
		t.Errorf("after the first left, the announce is for %q", got)
	}
}
