package facts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1alpha1 "open-cluster-management.io/api/cluster/v1alpha1"

	"pennant.dev/pennant/libs/api"
	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/cluster-identity/internal/wallet"
)

const (
	// spokeOnlyLabel keeps a claim on its cluster.
	spokeOnlyLabel = "open-cluster-management.io/spoke-only"
	// answerPatience lets cluster-register restart without being reported.
	answerPatience = time.Minute
)

// setClaims puts the reserved claims first, and the others by name. Claims that somebody
// wrote on the hub stay until the cluster has one of its own.
func setClaims(status *clusterv1.ManagedClusterStatus, claims []*clusterv1alpha1.ClusterClaim, limit int) {
	if len(claims) == 0 && conditions.Get(status.Conditions, api.ClaimsReported).Type == "" {
		return
	}
	var reserved, others []clusterv1.ManagedClusterClaim
	for _, claim := range slices.SortedFunc(slices.Values(claims), func(a, b *clusterv1alpha1.ClusterClaim) int { return cmp.Compare(a.Name, b.Name) }) {
		entry := clusterv1.ManagedClusterClaim{Name: claim.Name, Value: claim.Spec.Value}
		switch _, hidden := claim.Labels[spokeOnlyLabel]; {
		case hidden || entry.Value == "":
		case slices.Contains(clusterv1alpha1.ReservedClusterClaimNames[:], claim.Name):
			reserved = append(reserved, entry)
		default:
			others = append(others, entry)
		}
	}
	condition := conditions.True(api.ClaimsReported, "AllReported", "All of the cluster's claims are reported.")
	if len(others) > limit {
		condition = conditions.False(api.ClaimsReported, "TooManyClaims", fmt.Sprintf(
			"%d claims, from %s on, are left out: delete some, or raise --max-claims of cluster-identity above %d.", len(others)-limit, others[limit].Name, limit))
		others = others[:limit]
	}
	status.ClusterClaims = slices.Concat(reserved, others)
	conditions.Set(&status.Conditions, condition)
}

// setResources sums capacity over all nodes, and what is allocatable over those that take pods.
func setResources(status *clusterv1.ManagedClusterStatus, nodes []*corev1.Node) {
	capacity, allocatable := clusterv1.ResourceList{}, clusterv1.ResourceList{}
	add := func(sum clusterv1.ResourceList, resources corev1.ResourceList) {
		for name, quantity := range resources {
			total := sum[clusterv1.ResourceName(name)]
			total.Add(quantity)
			sum[clusterv1.ResourceName(name)] = total
		}
	}
	// A sum is spelt as its first part is, so the order must not change.
	for _, node := range slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) }) {
		if add(capacity, node.Status.Capacity); !node.Spec.Unschedulable {
			add(allocatable, node.Status.Allocatable)
		}
	}
	// What was allocatable came from nodes. Any other capacity is another writer's, and stays.
	kept := clusterv1.ResourceList{}
	for name, quantity := range status.Capacity {
		if _, ours := status.Allocatable[name]; !ours {
			kept[name] = quantity
		}
	}
	maps.Copy(kept, capacity)
	status.Capacity, status.Allocatable = kept, allocatable
}

// renewal returns how renewing stands. Its type is empty while an answer is waited for.
func renewal(state wallet.State, mailbox *identity.CredentialRequest, now time.Time) (_ metav1.Condition, recheck time.Time) {
	switch answer, answered := state.AnswerIn(mailbox); {
	case mailbox == nil || state.Asked.IsZero():
		return metav1.Condition{}, time.Time{}
	case answered && answer.Refusal != "":
		return conditions.False(api.CredentialRenewed, "Refused", "The hub refuses to renew the credential: "+answer.Refusal), time.Time{}
	case answered:
		return conditions.True(api.CredentialRenewed, "Renewed", "The cluster renews its hub credential by itself."), time.Time{}
	case now.Before(state.Asked.Add(answerPatience)):
		return metav1.Condition{}, state.Asked.Add(answerPatience)
	}
	return conditions.False(api.CredentialRenewed, "Unanswered", "cluster-register on the hub has not answered the request for a new credential."), time.Time{}
}
