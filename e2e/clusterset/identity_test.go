package clusterset

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/multicluster/v1alpha1"
)

func TestClaimsAreFollowed(t *testing.T) {
	t.Parallel()
	for version, tc := range map[string]struct{ setKey, electionType string }{
		"v1alpha1": {"clusterSet.k8s.io", "IsElectedLeader"},
		"v1alpha2": {"clusterset.k8s.io", "IsLeader"},
	} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			m := newMember(t)
			m.set.APIVersion = v1alpha1.GroupVersion.String()
			hub := m.hub(t)

			m.create(t, m.set, "members: [{clusterID: west}],", hub)
			m.waitRefused(t, m.set, "InvalidIdentity", "no ClusterClaim for id.k8s.io")
			m.claim(t, version, "id.k8s.io", "east")
			m.claim(t, version, tc.setKey, "prod")
			m.waitRefused(t, m.set, "InvalidIdentity", `"east" is not in spec.members`)
			m.create(t, m.set, "members: [{clusterID: west}, {clusterID: east}],", hub)
			before := m.waitLeaders(t, "hub True elected")
			if before.Spec.ClusterID != "" || before.Status.ClusterStatuses[0].Conditions[1].Type != tc.electionType {
				t.Errorf("got %+v, want the spec as it was and %s", before, tc.electionType)
			}
			kept := hub.keepsAnnounce(t)

			// Claims that are slow to load, or fail to, are not missing.
			m.service.Proxy.Inject(proxy.Fail(500), proxy.Resource("clusterclaims"), proxy.Times(4))
			m.service.Restart(t)
			hub.waitRenewal(t)
			if diff := cmp.Diff(before, m.waitLeaders(t, "hub True elected")); diff != "" {
				t.Errorf("a restart changed the ClusterSet:\n%s", diff)
			}

			m.claim(t, version, tc.setKey, "staging")
			m.waitRefused(t, m.set, "InvalidIdentity", `"staging", not "prod"`)
			kept()
			m.leave(t, hub)
		})
	}
}

func TestClaimsThatCannotBeReadAreReported(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	m.claim(t, "v1alpha2", "id.k8s.io", "east")
	m.claim(t, "v1alpha2", "clusterset.k8s.io", "prod")
	heal := m.service.Proxy.Inject(proxy.Fail(500), proxy.Resource("clusterclaims"))

	m.create(t, m.set, "", hub)
	m.waitRefused(t, m.set, "InvalidIdentity", "ClusterClaims cannot be read")
	heal()
	m.waitLeaders(t, "hub True elected")
}

func TestDeletingASetThatNeverJoinedIsHarmless(t *testing.T) {
	t.Parallel()
	m := newMember(t)
	hub := m.hub(t)
	m.create(t, m.set, "", hub)
	m.waitRefused(t, m.set, "InvalidIdentity", "spec.clusterID is empty")

	m.Delete(t, m.set)
	harness.Check(t, m.CheckGone(t.Context(), m.set))
	wantNone(t, hub.Proxy)
	m.join(t, hub)
}
