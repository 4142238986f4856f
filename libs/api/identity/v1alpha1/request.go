package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// CredentialRequest is where a cluster asks for hub credentials and cluster-register
// answers. Each cluster has one in its hub namespace, named after the UID of its
// ServiceAccount. A cluster that joins makes one in cluster-register's namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Cluster,type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name=Serial,type=integer,JSONPath=`.spec.serial`
// +kubebuilder:printcolumn:name=Refusal,type=string,JSONPath=`.status.refusal`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type CredentialRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is absent until the cluster first asks.
	Spec *Request `json:"spec,omitempty"`
	// +optional
	Status Answer `json:"status,omitzero"`
}

// Request asks for a new set of credentials.
type Request struct {
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Cluster string `json:"cluster"`

	// ClusterID is the UID of the cluster's kube-system namespace.
	// +kubebuilder:validation:Pattern=`^[-0-9a-zA-Z]{1,64}$`
	ClusterID string `json:"clusterID"`

	// JoinToken names the token whose key has signed a request to join.
	// +kubebuilder:validation:MaxLength=253
	JoinToken string `json:"joinToken,omitempty"`

	// Serial rises with each request. One that does not rise shows a second holder.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=9007199254740991
	Serial int64 `json:"serial"`

	// IdentityKey is the cluster's lasting key. It signs every request but that to join.
	IdentityKey PublicKey `json:"identityKey"`

	// SealingKey is new for each request. The answer is encrypted to it.
	SealingKey PublicKey `json:"sealingKey"`

	// Signature covers the fields above, and the object's name. It is base64, but kept
	// as text: one that could not be decoded would fail every list of the kind.
	// +kubebuilder:validation:MaxLength=88
	Signature string `json:"signature"`
}

// Answer is cluster-register's answer to the request in the spec.
type Answer struct {
	// SealingKey is that of the request which this answers.
	SealingKey PublicKey `json:"sealingKey,omitempty"`

	// Refusal says why there are no credentials.
	Refusal string `json:"refusal,omitempty"`

	// Identity is the UID of the cluster's ServiceAccount.
	Identity types.UID `json:"identity,omitempty"`

	// +listType=atomic
	Credentials []Credential `json:"credentials,omitempty"`
}

// Purpose says what a credential is for.
// +kubebuilder:validation:Enum=Join;Courier;Recovery;Agents;AddOn
type Purpose string

// The purposes.
const (
	// ForJoin can only ask to join.
	ForJoin Purpose = "Join"
	// ForCourier can only write the cluster's request, and read the answer.
	ForCourier Purpose = "Courier"
	// ForRecovery has a courier's rights, and does not expire.
	ForRecovery Purpose = "Recovery"
	// ForAgents has the cluster's rights.
	ForAgents Purpose = "Agents"
	// ForAddOn has the rights of one add-on's agent.
	ForAddOn Purpose = "AddOn"
)

// Credential is a ServiceAccount token that only its requester can read.
type Credential struct {
	Purpose Purpose `json:"purpose"`
	AddOn   string  `json:"addOn,omitempty"`

	// Account is the UID of the ServiceAccount.
	Account types.UID `json:"account"`

	// Expires is absent for a token that does not expire.
	Expires *metav1.Time `json:"expires,omitempty"`

	// Sealed is the token, encrypted.
	Sealed []byte `json:"sealed"`
}

// Find returns the answer's credential for a purpose, or nil. addOn is "" except with
// [ForAddOn].
func (a Answer) Find(purpose Purpose, addOn string) *Credential {
	for i, credential := range a.Credentials {
		if credential.Purpose == purpose && credential.AddOn == addOn {
			return &a.Credentials[i]
		}
	}
	return nil
}

// CredentialRequestList is a list of [CredentialRequest].
//
// +kubebuilder:object:root=true
type CredentialRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CredentialRequest `json:"items"`
}
