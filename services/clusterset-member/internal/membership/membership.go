// Package membership decides, from objects alone, which ClusterSet counts, who
// the local cluster is in it, and which announces should exist on which leaders.
package membership

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
)

// MaxLeaders bounds the connections, and the status, of one ClusterSet.
const MaxLeaders = 32

// The reasons for which a ClusterSet as a whole is not joined.
const (
	ReasonIgnored         = "AnotherClusterSetActive"
	ReasonInvalidIdentity = "InvalidIdentity"
	ReasonInvalidSpec     = "InvalidSpec"
	ReasonLeaving         = "Leaving"
)

// Problem says why a ClusterSet is not joined.
type Problem struct {
	Reason  string
	Message string
}

// Plan is what should become of one ClusterSet.
type Plan struct {
	Identity Identity
	// Wanted has an announce for each leader, in the spec's order, unless there is a Problem.
	Wanted  []Announce
	Problem *Problem
}

// Decide plans for set, which is one of all the ClusterSets in its namespace.
func Decide(set *v1alpha2.ClusterSet, all []*v1alpha2.ClusterSet, claims Claims) Plan {
	if set.DeletionTimestamp != nil {
		return refuse(ReasonLeaving, "Leaving the ClusterSet")
	}
	if active := oldest(set, all); active.Name != set.Name {
		return refuse(ReasonIgnored, fmt.Sprintf(
			"Ignored, because a namespace joins one ClusterSet and %q came first; delete one of them", active.Name))
	}
	if err := validate(set.Spec); err != nil {
		return refuse(ReasonInvalidSpec, err.Error())
	}
	identity, err := identify(set, claims)
	if err != nil {
		return refuse(ReasonInvalidIdentity, err.Error())
	}
	plan := Plan{Identity: identity}
	for _, leader := range set.Spec.Leaders {
		plan.Wanted = append(plan.Wanted, Announce{
			Place:  Place{Leader: leader.ClusterID, Namespace: set.Spec.Namespace, Member: identity.ClusterID},
			Server: leader.Server,
			Secret: leader.Secret,
		})
	}
	return plan
}

func refuse(reason, message string) Plan {
	return Plan{Problem: &Problem{Reason: reason, Message: message}}
}

// oldest picks the ClusterSet that counts. One that is leaving does not hold up the next.
func oldest(set *v1alpha2.ClusterSet, all []*v1alpha2.ClusterSet) *v1alpha2.ClusterSet {
	winner := set
	for _, other := range all {
		if other.Name != set.Name && other.DeletionTimestamp == nil && compareAge(other, winner) < 0 {
			winner = other
		}
	}
	return winner
}

// compareAge lets the set that has joined win a tie, as creation times are whole seconds.
func compareAge(a, b *v1alpha2.ClusterSet) int {
	rank := func(set *v1alpha2.ClusterSet) int {
		if slices.Contains(set.Finalizers, Finalizer) {
			return 0
		}
		return 1
	}
	return cmp.Or(
		a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		cmp.Compare(rank(a), rank(b)),
		cmp.Compare(a.Name, b.Name),
	)
}

// validate finds the faults that concern every leader. A bad server or Secret
// shows in that leader's own status instead, and leaves the others connected.
func validate(spec v1alpha2.ClusterSetSpec) error {
	switch {
	case spec.Namespace == "":
		return errors.New("spec.namespace is empty; set it to the ClusterSet's namespace on the leaders")
	case len(validation.IsDNS1123Label(spec.Namespace)) > 0:
		return fmt.Errorf("spec.namespace %.80q is not a valid name for a namespace", spec.Namespace)
	case len(spec.Leaders) == 0:
		return errors.New("spec.leaders is empty; name at least one leader")
	case len(spec.Leaders) > MaxLeaders:
		return fmt.Errorf("spec.leaders has %d entries, and the limit is %d", len(spec.Leaders), MaxLeaders)
	}
	seen := map[string]bool{}
	for i, leader := range spec.Leaders {
		switch id := leader.ClusterID; {
		case id == "":
			return fmt.Errorf("spec.leaders[%d].clusterID is empty", i)
		case len(id) > validation.DNS1123SubdomainMaxLength:
			return fmt.Errorf("spec.leaders[%d].clusterID is longer than %d bytes", i, validation.DNS1123SubdomainMaxLength)
		case seen[id]:
			return fmt.Errorf("spec.leaders names %q twice", id)
		}
		seen[leader.ClusterID] = true
	}
	return nil
}
