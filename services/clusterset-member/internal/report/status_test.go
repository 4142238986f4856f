package report

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
	"pennant.dev/pennant/services/clusterset-member/internal/membership"
)

var start = time.Unix(1000, 0)

func up(id string) Leader       { return Leader{ID: id, Connected: true} }
func down(id string) Leader     { return Leader{ID: id, Err: errors.New("refused")} }
func dialling(id string) Leader { return Leader{ID: id, Dialled: start} }

func observe(leaders ...Leader) Observation {
	set := &v1alpha2.ClusterSet{ObjectMeta: metav1.ObjectMeta{Generation: 1}}
	for _, leader := range leaders {
		set.Spec.Leaders = append(set.Spec.Leaders, v1alpha2.Cluster{ClusterID: leader.ID})
	}
	return Observation{Set: set, Leaders: leaders, Wording: Auto, Now: start}
}

func lines(status v1alpha2.ClusterSetStatus) []string {
	out := []string{fmt.Sprintf("%d of %d", status.ReadyClusters, status.TotalClusters)}
	add := func(of string, conditions []v1alpha2.Condition) {
		for _, c := range conditions {
			out = append(out, fmt.Sprintf("%s %s=%s|%s|%s", of, c.Type, c.Status, c.Reason, c.Message))
		}
	}
	add("set", status.Conditions)
	for _, leader := range status.ClusterStatuses {
		add(leader.ClusterID, leader.Conditions)
	}
	return out
}

func TestWording(t *testing.T) {
	keyed, claimed, forced := observe(down("a")), observe(up("a")), observe(up("a"), up("b"))
	keyed.Identity = membership.Identity{FromClaims: true, KeyedClaims: true}
	claimed.Identity = membership.Identity{FromClaims: true}
	keyed.Set.Spec.Members, claimed.Set.Spec.Members = make([]v1alpha2.Cluster, 3), make([]v1alpha2.Cluster, 3)
	forced.Wording = Antrea18

	for _, tc := range []struct {
		name string
		in   Observation
		want []string
	}{
		{"one leader, added", observe(dialling("a")), []string{
			"0 of 1", "set Ready=Unknown||Leader not yet connected",
			"a Ready=Unknown||Leader cluster added", "a IsLeader=False||Leader cluster added",
		}},
		{"one leader, lost", observe(down("a")), []string{
			"0 of 1", "set Ready=False||Disconnected from leader",
			"a Ready=False|Disconnected|refused", "a IsLeader=False||This leader cluster is not the leader for local cluster",
		}},
		{"one leader, named claims", claimed, []string{
			"1 of 3", "set Ready=True||",
			"a Ready=True||", "a IsLeader=True||This leader cluster is the leader for local cluster",
		}},
		{"one leader, keyed claims", keyed, []string{
			"0 of 4", "set Ready=False||Disconnected from all leaders",
			"a Ready=False|Disconnected|refused", "a IsElectedLeader=False||This leader cluster is not an elected leader for local cluster",
		}},
		{"two leaders, electing", observe(dialling("a"), up("b")), []string{
			"1 of 3", "set Ready=Unknown||Leader not yet elected",
			"a Ready=Unknown||Leader cluster added", "a IsElectedLeader=False||Leader cluster added",
			"b Ready=True||", "b IsElectedLeader=Unknown|LeaderElectionInProgress|",
		}},
		{"two leaders, in the spec's order", observe(up("b"), up("a")), []string{
			"2 of 3", "set Ready=True||",
			"b Ready=True||", "b IsElectedLeader=True||This leader cluster is an elected leader for local cluster",
			"a Ready=True||", "a IsElectedLeader=False||This leader cluster is not an elected leader for local cluster",
		}},
		{"two leaders, overridden", forced, []string{
			"2 of 1", "set Ready=True||",
			"a Ready=True||", "a IsLeader=True||This leader cluster is the leader for local cluster",
			"b Ready=True||", "b IsLeader=False||This leader cluster is not the leader for local cluster",
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			status, _ := Joined(tc.in)
			if diff := cmp.Diff(tc.want, lines(status)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestANewGenerationIsObservedOnlyOnceItHasBeenTried(t *testing.T) {
	o := observe(up("a"))
	o.Set.Status, _ = Joined(o)
	o.Set.Generation = 2
	for leader, want := range map[Leader]int64{dialling("a"): 1, up("a"): 2, down("a"): 2} {
		o.Leaders = []Leader{leader}
		if status, _ := Joined(o); status.ObservedGeneration != want {
			t.Errorf("with %+v, observedGeneration is %d, want %d", leader, status.ObservedGeneration, want)
		}
	}
}

func TestARefusalClearsTheLeadersAndKeepsOthersConditions(t *testing.T) {
	o := observe(up("a"))
	o.Set.Status.Conditions = []v1alpha2.Condition{{Type: "Audited", Status: metav1.ConditionTrue}}
	o.Set.Status, _ = Joined(o)
	got := Refused(o.Set, membership.Problem{Reason: "Why", Message: "because"}, start)
	if diff := cmp.Diff([]string{"0 of 0", "set Audited=True||", "set Ready=False|Why|because"}, lines(got)); diff != "" {
		t.Error(diff)
	}
}
