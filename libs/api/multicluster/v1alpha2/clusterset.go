package v1alpha2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterSet makes the local cluster a member of the set that it is named after.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Connected Leaders",type=integer,JSONPath=`.status.readyClusters`
// +kubebuilder:printcolumn:name="Leader Namespace",type=string,JSONPath=`.spec.namespace`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ClusterSetSpec   `json:"spec,omitempty,omitzero"`
	Status ClusterSetStatus `json:"status,omitempty,omitzero"`
}

// ClusterSetSpec says who the local cluster is and where its leaders are.
type ClusterSetSpec struct {
	// ClusterID is the local cluster's ID. If it is empty, the ClusterClaims
	// in the same namespace give the ID.
	ClusterID string `json:"clusterID,omitempty"`
	// Leaders are the clusters to announce to, in order of preference.
	Leaders []Cluster `json:"leaders,omitempty"`
	// Members, if not empty, must list a cluster that takes its ID from ClusterClaims.
	Members []Cluster `json:"members,omitempty"`
	// Namespace is the set's namespace on every leader.
	Namespace string `json:"namespace,omitempty"`
}

// Cluster is a leader or a member of a ClusterSet.
type Cluster struct {
	// ClusterID identifies the cluster within the set.
	ClusterID string `json:"clusterID,omitempty"`
	// Server is the https URL of a leader's API server.
	Server string `json:"server,omitempty"`
	// Secret names the Secret, in the ClusterSet's namespace, whose keys
	// ca.crt and token give access to a leader.
	Secret string `json:"secret,omitempty"`
	// ServiceAccount is the account that a member uses on a leader. Only leaders read it.
	ServiceAccount string `json:"serviceAccount,omitempty"`
}

// ClusterSetStatus is the member's view of its leaders.
type ClusterSetStatus struct {
	// TotalClusters counts the clusters that the spec names.
	TotalClusters int32 `json:"totalClusters,omitempty"`
	// ReadyClusters counts the connected leaders.
	ReadyClusters int32 `json:"readyClusters,omitempty"`
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions holds Ready, which is True while a connected leader is elected.
	Conditions []Condition `json:"conditions,omitempty"`
	// ClusterStatuses has an entry for each leader, in the spec's order.
	ClusterStatuses []ClusterStatus `json:"clusterStatuses,omitempty"`
}

// ClusterStatus is the state of one leader.
type ClusterStatus struct {
	// ClusterID is the leader's ID.
	ClusterID string `json:"clusterID,omitempty"`
	// Conditions holds Ready, and either IsLeader or IsElectedLeader.
	Conditions []Condition `json:"conditions,omitempty"`
}

// The types of condition in a ClusterSet's status.
const (
	// ConditionReady says of a leader that it is connected, and of the set
	// that a connected leader is elected.
	ConditionReady = "Ready"
	// ConditionIsLeader marks the elected leader, in the wording of Antrea 1.8 and later.
	ConditionIsLeader = "IsLeader"
	// ConditionIsElectedLeader marks the elected leader, in the wording of Antrea 1.5 to 1.7.
	ConditionIsElectedLeader = "IsElectedLeader"
)

// Condition is one observation. Unlike in Kubernetes' standard condition, the reason may be empty.
type Condition struct {
	// Type is what was observed.
	Type string `json:"type,omitempty"`
	// Status is True, False or Unknown.
	Status metav1.ConditionStatus `json:"status,omitempty"`
	// LastTransitionTime is when Status last changed.
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitempty,omitzero"`
	// Reason is the cause, for programs.
	Reason string `json:"reason,omitempty"`
	// Message is the cause, for people.
	Message string `json:"message,omitempty"`
}

// ClusterSetList is a list of ClusterSets.
//
// +kubebuilder:object:root=true
type ClusterSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterSet `json:"items"`
}
