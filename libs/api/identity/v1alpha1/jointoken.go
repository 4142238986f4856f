package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JoinToken is the hub's record of a token that "kubectl pennant token create" made.
// It does not hold the token. Deleting it revokes the token.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Expires,type=string,JSONPath=`.status.expires`
// +kubebuilder:printcolumn:name=Uses,type=integer,JSONPath=`.spec.uses`
// +kubebuilder:printcolumn:name=Accept,type=boolean,JSONPath=`.spec.accept`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type JoinToken struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a join token cannot be changed: create another"
	Spec JoinTokenSpec `json:"spec"`
	// +optional
	Status JoinTokenStatus `json:"status,omitzero"`
}

// Expiry is when the token stops working: when it was meant to, or when its credential does.
func (t *JoinToken) Expiry() time.Time {
	meant := t.CreationTimestamp.Add(time.Duration(t.Spec.LifetimeSeconds) * time.Second)
	if c := t.Status.Credential; c != nil && c.Expires != nil && c.Expires.Time.Before(meant) {
		return c.Expires.Time
	}
	return meant
}

// JoinTokenSpec says what a token's holder may do.
//
// +kubebuilder:validation:XValidation:rule="!has(self.cluster) || self.uses == 1",message="a token for one cluster has one use"
type JoinTokenSpec struct {
	// LifetimeSeconds counts from the token's creation.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2592000
	LifetimeSeconds int64 `json:"lifetimeSeconds"`

	// Uses is how many clusters may join with the token.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Uses int32 `json:"uses"`

	// Labels are given to each cluster that joins.
	// +kubebuilder:validation:MaxProperties=64
	Labels map[string]string `json:"labels,omitempty"`

	// Accept spares a cluster the wait for "kubectl pennant accept".
	Accept bool `json:"accept,omitempty"`

	// Cluster is the only name that the token can claim. That name may have been
	// prepared or used before, as long as no cluster holds its identity.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Cluster string `json:"cluster,omitempty"`

	// SigningKey is the public half of the key in the token, which signs its requests.
	SigningKey PublicKey `json:"signingKey"`

	// SealingKey is what status.credential is encrypted to.
	SealingKey PublicKey `json:"sealingKey"`
}

// PublicKey is an Ed25519 or X25519 key, in base64.
//
// +kubebuilder:validation:MaxLength=44
// +kubebuilder:validation:Pattern=`^[A-Za-z0-9+/]{43}=$`
type PublicKey string

// JoinTokenStatus says until when a token works, and who has used it.
type JoinTokenStatus struct {
	// Namespace is where the token's holder makes its requests.
	Namespace string `json:"namespace,omitempty"`

	// Expires is sooner than was asked for if the hub limits the life of tokens.
	Expires *metav1.Time `json:"expires,omitempty"`

	// Credential lets the token's holder make those requests.
	Credential *Credential `json:"credential,omitempty"`

	// +listType=map
	// +listMapKey=cluster
	Used []Use `json:"used,omitempty"`
}

// Use is one cluster's use of a token.
type Use struct {
	Cluster     string    `json:"cluster"`
	IdentityKey PublicKey `json:"identityKey"`

	// SealingKey is the only one to which the cluster's first credential is sealed, so
	// that another holder of the token gains nothing by repeating its request.
	SealingKey PublicKey `json:"sealingKey"`

	// Admitted is false while the use is only set aside for the cluster.
	Admitted bool `json:"admitted,omitempty"`
}

// JoinTokenList is a list of [JoinToken].
//
// +kubebuilder:object:root=true
type JoinTokenList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []JoinToken `json:"items"`
}
