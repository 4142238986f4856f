// Package ledger is what the hub remembers of a cluster's key and latest request, and
// how it judges the next. The entry is an annotation of the cluster's ServiceAccount,
// so no cluster can write it, and deleting that account revokes key and tokens at once.
// All of it is pure.
package ledger

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api"
	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/credential"
)

// Entry is the latest request that the hub has taken from a cluster.
type Entry struct {
	// Account is empty in the entry with which an account is created.
	Account     types.UID          `json:"account,omitempty"`
	IdentityKey identity.PublicKey `json:"identityKey"`
	ClusterID   string             `json:"clusterID"`
	Serial      int64              `json:"serial"`
	SealingKey  identity.PublicKey `json:"sealingKey"`
}

// Of returns an account's entry, or nil if it has none. One that was copied from another
// account, as by a restore that gives new UIDs, is none: no token of its holder works.
// One that cannot be read has no key, so that nobody can claim the account.
func Of(account *corev1.ServiceAccount) *Entry {
	if account == nil || account.Annotations[api.IdentityRecordAnnotation] == "" {
		return nil
	}
	var entry Entry
	if json.Unmarshal([]byte(account.Annotations[api.IdentityRecordAnnotation]), &entry) != nil {
		return &Entry{}
	}
	if entry.Account != "" && entry.Account != account.UID {
		return nil
	}
	return &entry
}

// Enter records a request on an account.
func Enter(account *corev1.ServiceAccount, request identity.Request) {
	encoded, _ := json.Marshal(Entry{account.UID, request.IdentityKey, request.ClusterID, request.Serial, request.SealingKey}) // Strings and a number.
	metav1.SetMetaDataAnnotation(&account.ObjectMeta, api.IdentityRecordAnnotation, string(encoded))
}

// Terms are what a request is judged by.
type Terms struct {
	// Entry is nil for a cluster that has no key yet.
	Entry *Entry
	// ClusterID is the one that "kubectl pennant join" noted, if it did.
	ClusterID string
	// Adopt lets such a cluster name its key.
	Adopt bool
}

// Verdict is the judgement of a request.
type Verdict struct {
	// Refusal is empty if the request is to be answered with credentials.
	Refusal string
	// SecondHolder is the sign, if there is one, that two parties hold the identity.
	// A request with the right key is answered all the same: the hub cannot tell which
	// of the two is the cluster.
	SecondHolder string
}

// Judge judges the request that an object holds.
func (t Terms) Judge(object *identity.CredentialRequest) Verdict {
	const rotate = `: an administrator can give this cluster a new identity with "kubectl pennant join --rotate"`
	switch request, entry := object.Spec, t.Entry; {
	case request.Cluster != object.Namespace:
		return Verdict{Refusal: fmt.Sprintf("the credential is that of cluster %s, not of %s", object.Namespace, request.Cluster)}
	case entry == nil && !t.Adopt:
		return Verdict{Refusal: `cluster-register runs with --adopt=false, so this cluster keeps the credential that "kubectl pennant join" gave it`}
	case entry == nil && !credential.Verify(object, request.IdentityKey):
		return Verdict{Refusal: "the request's signature is wrong"}
	case entry == nil && t.ClusterID != "" && t.ClusterID != request.ClusterID:
		return Verdict{Refusal: "another cluster has joined under this name. If the agents run outside their cluster, set managedKubeconfigSecret on cluster-identity too"}
	case entry == nil:
		return Verdict{}
	case request.IdentityKey != entry.IdentityKey || !credential.Verify(object, entry.IdentityKey):
		return Verdict{"the request is not signed with the cluster's key" + rotate, "somebody who has one of its tokens, but not its key, asked for a renewal"}
	case request.SealingKey == entry.SealingKey:
		return Verdict{}
	case request.ClusterID != entry.ClusterID:
		return Verdict{SecondHolder: fmt.Sprintf("its key was used from two clusters, whose kube-system namespaces have the UIDs %s and %s", entry.ClusterID, request.ClusterID)}
	case request.Serial <= entry.Serial:
		return Verdict{SecondHolder: fmt.Sprintf("renewal %d was asked for after renewal %d, so its key has been copied or restored from a backup", request.Serial, entry.Serial)}
	}
	return Verdict{}
}
