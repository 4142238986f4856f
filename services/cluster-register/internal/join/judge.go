package join

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/services/cluster-register/internal/ledger"
)

// occupants are what the hub has under the name that a cluster asks for. Each may be nil.
type occupants struct {
	namespace *corev1.Namespace
	account   *corev1.ServiceAccount
	cluster   *clusterv1.ManagedCluster
}

// refuseToken says why a request's token, which may be nil, does not let it ask for its name.
func refuseToken(object *identity.CredentialRequest, token *identity.JoinToken, now time.Time) string {
	const another = `: create another with "kubectl pennant token create"`
	switch request := object.Spec; {
	case token == nil || token.DeletionTimestamp != nil || !credential.Verify(object, token.Spec.SigningKey):
		return "the hub knows no such join token, so it may have been revoked" + another
	case !now.Before(token.Expiry()):
		return "the join token has expired" + another
	case token.Spec.Cluster != "" && token.Spec.Cluster != request.Cluster:
		return fmt.Sprintf("the join token is for the cluster %s, and this one is called %s", token.Spec.Cluster, request.Cluster)
	case strings.HasPrefix(request.Cluster, "kube-"):
		return "names that start with kube- are kept for Kubernetes: choose another"
	case useOf(token, request) == nil && len(token.Status.Used) >= int(token.Spec.Uses):
		return "the join token is used up" + another
	}
	return ""
}

// refuseName says why a request may not have its name. A request that was interrupted may go
// on, but one that was admitted cannot bring back an identity that has since been revoked.
func refuseName(request *identity.Request, token *identity.JoinToken, found occupants) string {
	taken := fmt.Sprintf("the name %s is taken: choose another. To give it to this cluster, an administrator revokes the one that has it, "+
		`and runs "kubectl pennant token create --cluster %[1]s"`, request.Cluster)
	use, entry := useOf(token, request), ledger.Of(found.account)
	switch {
	case found.namespace != nil && (found.namespace.Labels[clusterv1.ClusterNameLabelKey] != request.Cluster || found.namespace.DeletionTimestamp != nil):
		return fmt.Sprintf("the hub has a namespace %s that serves another purpose, or is being deleted: choose another name", request.Cluster)
	case found.account != nil && (use == nil || entry == nil || entry.IdentityKey != request.IdentityKey):
		return taken
	case found.account != nil:
		return ""
	case use != nil && use.Admitted:
		return "this cluster has joined with the token before, and its identity has since been revoked"
	case use == nil && slices.ContainsFunc(token.Status.Used, func(u identity.Use) bool { return u.Cluster == request.Cluster }),
		found.cluster != nil && (found.cluster.DeletionTimestamp != nil || slices.Contains(found.cluster.Finalizers, clusterv1.ManagedClusterFinalizer)),
		// What an earlier cluster has left, or what was prepared for another, may hold its secrets.
		token.Spec.Cluster == "" && (found.cluster != nil || found.namespace != nil && use == nil):
		return taken
	}
	return ""
}

func newUse(request *identity.Request) identity.Use {
	return identity.Use{Cluster: request.Cluster, IdentityKey: request.IdentityKey, SealingKey: request.SealingKey}
}

func useOf(token *identity.JoinToken, request *identity.Request) *identity.Use {
	for i, use := range token.Status.Used {
		if use.Cluster == request.Cluster && use.IdentityKey == request.IdentityKey && use.SealingKey == request.SealingKey {
			return &token.Status.Used[i]
		}
	}
	return nil
}
