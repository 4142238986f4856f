package chaos_test

import (
	"context"
	"testing"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// leaderAccount is the cluster's identity on the ClusterSet's leader, which is the hub.
const leaderAccount = "member"

// membership is the first cluster's, in a ClusterSet.
type membership struct {
	place
	joined bool
}

func newMembership(p place) model { return membership{place: p} }

func (m membership) moves() []move {
	if m.joined {
		return []move{{name: "leave", weight: 1, after: membership{m.place, false}, perform: m.leave, ends: true}}
	}
	return []move{{name: "join", weight: 1, after: membership{m.place, true}, perform: m.join, declarative: true}}
}

func (m membership) expect(want *expectation) {
	if m.joined {
		want.has(key("ClusterSet", m.cluster+"-agent", m.named("set")), condition("Ready", "True", ""))
		want.has(key("MemberClusterAnnounce", m.cluster, "member-announce-from-"+m.cluster))
	}
}

func (m membership) join(ctx context.Context, s *site) error {
	leader := s.first.agents[clustersetMember].toHub.URL
	return s.managed.put(ctx, fixtures.MakeClusterSet(s.first.AgentNamespace, m.named("set"), m.cluster).LeaderNamespace(m.cluster).Leader("hub", leader, "leader"))
}

func (m membership) leave(ctx context.Context, s *site) error {
	return s.managed.delete(ctx, ref.ClusterSet(s.first.AgentNamespace, m.named("set")))
}

// admitToLeader gives a cluster its rights on the leader, and the Secret with its token.
func (c *cluster) admitToLeader(t *testing.T) {
	c.Hub.Apply(t, `
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: %[1]s, name: %[2]s}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: %[1]s, name: %[2]s}
rules: [{apiGroups: [multicluster.crd.antrea.io], resources: [memberclusterannounces], verbs: [get, create, patch, delete]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: %[1]s, name: %[2]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[2]s}
subjects: [{kind: ServiceAccount, namespace: %[1]s, name: %[2]s}]`, c.Name, leaderAccount)
	access, err := c.Hub.AccessAs(t.Context(), c.Name, leaderAccount)
	harness.Check(t, err)
	c.Managed.Put(t, c.leaderSecret(access))
}

func (c *cluster) leaderSecret(access devfleet.Access) *fixtures.Secret {
	return fixtures.MakeSecret(c.AgentNamespace, "leader").StringData("ca.crt", string(access.CA)).StringData("token", access.Token)
}
