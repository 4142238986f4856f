package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MemberClusterAnnounce lives on a leader. A member keeps writing it to show that it is alive.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Cluster ID",type=string,JSONPath=`.clusterID`
// +kubebuilder:printcolumn:name="ClusterSet ID",type=string,JSONPath=`.clusterSetID`
// +kubebuilder:printcolumn:name="Last Seen",type=date,JSONPath=`.metadata.annotations.touch-ts`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type MemberClusterAnnounce struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// ClusterID is the member's ID.
	ClusterID string `json:"clusterID,omitempty"`
	// ClusterSetID is the name of the member's ClusterSet.
	ClusterSetID string `json:"clusterSetID,omitempty"`
	// LeaderClusterID is the ID of the leader that holds this object or, for
	// leaders that run Antrea 1.5 to 1.7, of the one that the member elected.
	LeaderClusterID string `json:"leaderClusterID,omitempty"`
}

// MemberClusterAnnounceList is a list of MemberClusterAnnounces.
//
// +kubebuilder:object:root=true
type MemberClusterAnnounceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MemberClusterAnnounce `json:"items"`
}
