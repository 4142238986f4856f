package guard_test

import (
	"fmt"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// The hub leads the ClusterSet, in a namespace of its own.
const leaderNamespace = "leader"

var announce = ref.To("multicluster.crd.antrea.io/v1alpha1", "MemberClusterAnnounce", leaderNamespace, "member-announce-from-"+edge)

const leaderRights = `
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: %[1]s, name: member}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: %[1]s, name: member}
rules: [{apiGroups: [multicluster.crd.antrea.io], resources: [memberclusterannounces], verbs: [get, create, patch, delete]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: %[1]s, name: member}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: member}
subjects: [{kind: ServiceAccount, namespace: %[1]s, name: member}]`

func (s *stage) set() *fixtures.ClusterSet {
	return fixtures.MakeClusterSet(edge, "set", edge).LeaderNamespace(leaderNamespace).Leader("hub", s.hub.Admin.URL, "leader")
}

// editSet changes the ClusterSet's spec, and waits for its status to follow.
func (s *stage) editSet(edition string) error {
	set := s.set().Merge("spec: {members: [{clusterID: m%s}]}", edition)
	return s.put(s.managed, set, s.condition(s.managed, harness.Ref(set), "Ready", "True", ""), func() error {
		found, err := s.managed.Get(s.t.Context(), harness.Ref(set))
		if err != nil {
			return err
		}
		return s.field(s.managed, harness.Ref(set), fmt.Sprint(found.GetGeneration()), "status", "observedGeneration")()
	})
}

func clusterSet(s *stage) resident {
	s.hub.Apply(s.t, leaderRights, leaderNamespace)
	access, err := s.hub.AccessAs(s.t.Context(), leaderNamespace, "member")
	harness.Check(s.t, err)
	set := harness.Ref(s.set())
	s.managed.Put(s.t, fixtures.MakeSecret(edge, "leader").Data("ca.crt", string(access.CA)).Data("token", access.Token), s.set())
	return resident{
		settled: all(s.condition(s.managed, set, "Ready", "True", ""), s.exists(s.hub, announce)),
		upgrade: func() { harness.Check(s.t, s.editSet("last")) },
		remove: func() {
			s.witness.expect(deleted, announce)
			harness.Check(s.t, s.delete(s.managed, set, s.gone(s.hub, announce)))
		},
	}
}
