package membership

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
)

func clusterSet(name string, created int64) *v1alpha2.ClusterSet {
	return &v1alpha2.ClusterSet{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: "uid", CreationTimestamp: metav1.Unix(created, 0)},
		Spec: v1alpha2.ClusterSetSpec{
			ClusterID: "east",
			Namespace: "fleet",
			Leaders:   []v1alpha2.Cluster{{ClusterID: "hub", Server: "https://hub", Secret: "token"}},
		},
	}
}

func wantProblem(t *testing.T, plan Plan, reason, cause string) {
	t.Helper()
	if p := plan.Problem; p == nil || p.Reason != reason || !strings.Contains(p.Message, cause) || len(plan.Wanted) > 0 {
		t.Errorf("got problem %+v and announces %v, want only %s with %q", p, plan.Wanted, reason, cause)
	}
}

func TestAnInvalidSpecIsRefused(t *testing.T) {
	for cause, change := range map[string]func(*v1alpha2.ClusterSetSpec){
		"spec.namespace is empty":       func(s *v1alpha2.ClusterSetSpec) { s.Namespace = "" },
		`"../x" is not a valid name`:    func(s *v1alpha2.ClusterSetSpec) { s.Namespace = "../x" },
		"spec.leaders is empty":         func(s *v1alpha2.ClusterSetSpec) { s.Leaders = nil },
		"leaders[0].clusterID is empty": func(s *v1alpha2.ClusterSetSpec) { s.Leaders[0].ClusterID = "" },
		"longer than 253 bytes":         func(s *v1alpha2.ClusterSetSpec) { s.Leaders[0].ClusterID = strings.Repeat("x", 254) },
		`names "hub" twice`:             func(s *v1alpha2.ClusterSetSpec) { s.Leaders = append(s.Leaders, s.Leaders[0]) },
		"33 entries, and the limit is 32": func(s *v1alpha2.ClusterSetSpec) {
			for i := range MaxLeaders {
				s.Leaders = append(s.Leaders, v1alpha2.Cluster{ClusterID: fmt.Sprint(i)})
			}
		},
	} {
		t.Run(cause, func(t *testing.T) {
			set := clusterSet("prod", 0)
			change(&set.Spec)
			wantProblem(t, Decide(set, nil, Claims{}), ReasonInvalidSpec, cause)
		})
	}
}

func TestIdentity(t *testing.T) {
	claim := func(name, key, value string) *v1alpha2.ClusterClaim {
		return &v1alpha2.ClusterClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Key: key, Value: value}
	}
	claims := func(items ...*v1alpha2.ClusterClaim) Claims { return Claims{Items: items} }
	id, prod := claim("id.k8s.io", "", "west"), claim("clusterset.k8s.io", "", "prod")
	claimed := Identity{ClusterID: "west", FromClaims: true}

	for _, tc := range []struct {
		name, specID, member string
		claims               Claims
		want                 Identity
		cause                string
	}{
		{name: "the spec wins", specID: "east", member: "other", claims: claims(id), want: Identity{ClusterID: "east"}},
		{name: "named claims", claims: claims(id, prod), want: claimed},
		{name: "listed member", member: "west", claims: claims(id, prod), want: claimed},
		{name: "claims that agree", claims: claims(id, prod, claim("old", "clusterSet.k8s.io", "prod")), want: claimed},
		{
			name:   "keyed claims in the old spelling",
			claims: claims(claim("a", "id.k8s.io", "west"), claim("b", "clusterSet.k8s.io", "prod")),
			want:   Identity{ClusterID: "west", FromClaims: true, KeyedClaims: true},
		},
		{name: "no ID claim", claims: claims(prod), cause: "no ClusterClaim for id.k8s.io"},
		{name: "no set claim", claims: claims(id), cause: "no ClusterClaim for clusterset.k8s.io"},
		{name: "another set", claims: claims(id, claim("clusterset.k8s.io", "", "dev")), cause: `"dev", not "prod"`},
		{name: "unlisted member", member: "other", claims: claims(id, prod), cause: `"west" is not in spec.members`},
		{name: "claims that disagree", claims: claims(id, prod, claim("a", "id.k8s.io", "north")), cause: `"a" and "id.k8s.io" disagree`},
		{name: "empty claim", claims: claims(claim("id.k8s.io", "", ""), prod), cause: "has no value"},
		{name: "unreadable claims", claims: Claims{Err: errors.New("forbidden")}, cause: "cannot be read: forbidden"},
		{name: "unusable ID", specID: "East/1", cause: `"East/1" cannot end an object's name`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			set := clusterSet("prod", 0)
			set.Spec.ClusterID = tc.specID
			if tc.member != "" {
				set.Spec.Members = []v1alpha2.Cluster{{ClusterID: tc.member}}
			}
			plan := Decide(set, nil, tc.claims)
			if tc.cause != "" {
				wantProblem(t, plan, ReasonInvalidIdentity, tc.cause)
				return
			}
			want := Plan{Identity: tc.want, Wanted: []Announce{{Place{"hub", "fleet", tc.want.ClusterID}, "https://hub", "token"}}}
			if diff := cmp.Diff(want, plan); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOneClusterSetCounts(t *testing.T) {
	joined, leaving := clusterSet("joined", 5), clusterSet("leaving", 1)
	joined.Finalizers = []string{Finalizer}
	leaving.DeletionTimestamp = &metav1.Time{Time: time.Unix(9, 0)}

	for winner, all := range map[string][]*v1alpha2.ClusterSet{
		"older":  {clusterSet("a", 2), clusterSet("older", 1), joined},
		"joined": {clusterSet("a", 5), joined},
		"a":      {clusterSet("b", 5), clusterSet("a", 5)},
		"next":   {leaving, clusterSet("next", 2)},
	} {
		t.Run(winner, func(t *testing.T) {
			for _, set := range all {
				switch plan := Decide(set, all, Claims{}); {
				case set == leaving:
					wantProblem(t, plan, ReasonLeaving, "Leaving")
				case set.Name != winner:
					wantProblem(t, plan, ReasonIgnored, fmt.Sprintf("%q came first", winner))
				case plan.Problem != nil:
					t.Errorf("the winner is refused: %+v", plan.Problem)
				}
			}
		})
	}
}
