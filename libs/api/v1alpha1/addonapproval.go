package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AddOnApproval opens waves that have approval: Manual, for the add-on of the same
// name. It is a kind of its own so that approving is a right of its own.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name=Revision,type=integer,JSONPath=`.spec.revision`
// +kubebuilder:printcolumn:name=Attempt,type=integer,JSONPath=`.spec.attempt`
// +kubebuilder:printcolumn:name=Waves,type=string,JSONPath=`.spec.waves`
type AddOnApproval struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AddOnApprovalSpec `json:"spec"`
}

// AddOnApprovalSpec counts only while both numbers are those in the AddOnRollout's status.
type AddOnApprovalSpec struct {
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000
	Revision int64 `json:"revision"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000
	Attempt int64 `json:"attempt"`
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=atomic
	Waves []string `json:"waves"`
}

// AddOnApprovalList is a list of [AddOnApproval].
//
// +kubebuilder:object:root=true
type AddOnApprovalList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AddOnApproval `json:"items"`
}
