package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// AddOnRollout makes every fleet-wide change to the add-on of the same name go to
// its clusters in waves.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule=`self.metadata.name.size() <= 63`,message="must be named as its add-on, in at most 63 characters"
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Revision,type=integer,JSONPath=`.status.revision`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name=Good,type=integer,JSONPath=`.status.goodRevision`
// +kubebuilder:printcolumn:name=Wave,type=string,JSONPath=`.status.wave`
// +kubebuilder:printcolumn:name=Enforced,type=string,JSONPath=`.status.conditions[?(@.type=="Enforced")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type AddOnRollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AddOnRolloutSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={phase: "NoController", conditions: {{type: "Enforced", status: "Unknown", reason: "NoController", message: "addon-rollout has not seen this AddOnRollout, so do not rely on it: check that addon-rollout is installed and running", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status AddOnRolloutStatus `json:"status,omitzero"`
}

// AddOnRolloutSpec says in which order, and how fast, clusters get a new revision.
// Editing it starts no rollout, and counts at once for one that is under way.
type AddOnRolloutSpec struct {
	// Waves open in order. A cluster is in the first that matches it. Those that
	// match none form a last wave, "rest", which has no limits.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:XValidation:rule=`self.all(a, self.exists_one(b, a.name == b.name))`,message="each wave needs a name of its own"
	// +listType=atomic
	Waves []Wave `json:"waves"`

	// ProgressDeadline is how long a cluster may take from being admitted to being
	// ready, before that counts as a failure.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule=`duration(self) >= duration('1s') && duration(self) <= duration('720h')`,message="must be a duration from 1s to 720h, such as 10m"
	ProgressDeadline *metav1.Duration `json:"progressDeadline,omitempty"`

	// OnFailure says what happens once a wave has more than its maxFailures.
	// +kubebuilder:default=Undo
	OnFailure FailurePolicy `json:"onFailure,omitempty"`

	// RevisionHistoryLimit is how many of the newest revisions are kept. Those in
	// use are kept besides.
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=50
	RevisionHistoryLimit int32 `json:"revisionHistoryLimit,omitempty"`
}

// RestWave names the wave of the clusters that match no other.
const RestWave = "rest"

// Wave is a set of clusters that get a revision before the next set does.
type Wave struct {
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule=`self != 'rest'`,message="rest is the name of the wave of the unmatched clusters"
	Name string `json:"name"`

	// ClusterSelector is a label selector, as kubectl takes it. An empty one
	// matches every cluster.
	// +kubebuilder:validation:MaxLength=4096
	ClusterSelector string `json:"clusterSelector,omitempty"`

	// The next two rules use neither matches nor "== int": Kubernetes 1.30 ignores the length of
	// an int-or-string as it estimates their cost, and would refuse the CRD.

	// MaxConcurrency is how many of the wave's clusters may be on their way at once:
	// a number, or a percentage that is rounded up. The default is all.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^([1-9][0-9]?|100)%$`
	// +kubebuilder:validation:XValidation:rule=`type(self) in [int] ? self >= 1 && self <= 1000000 : self.endsWith('%') && (size(self) < 4 || self == '100%')`,message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	MaxConcurrency *intstr.IntOrString `json:"maxConcurrency,omitempty"`

	// MaxFailures is how many of the wave's clusters may fail: a number, or a
	// percentage that is rounded down. The default is none.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^([1-9]?[0-9]|100)%$`
	// +kubebuilder:validation:XValidation:rule=`type(self) in [int] ? self >= 0 && self <= 1000000 : self.endsWith('%') && (size(self) < 4 || self == '100%')`,message="must be a number from 0 to 1000000, or a percentage from 0% to 100%"
	MaxFailures *intstr.IntOrString `json:"maxFailures,omitempty"`

	// Soak is how long all of the wave's clusters must stay ready.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule=`duration(self) >= duration('0s') && duration(self) <= duration('720h')`,message="must be a duration of at most 720h, such as 10m"
	Soak *metav1.Duration `json:"soak,omitempty"`

	// Approval is Manual if the wave must wait for an AddOnApproval before it opens.
	Approval ApprovalPolicy `json:"approval,omitempty"`
}

// FailurePolicy says what a rollout does when it fails.
// +kubebuilder:validation:Enum=Undo;Halt
type FailurePolicy string

// The failure policies.
const (
	FailureUndo FailurePolicy = "Undo"
	FailureHalt FailurePolicy = "Halt"
)

// ApprovalPolicy says whether a wave needs approval.
// +kubebuilder:validation:Enum=Automatic;Manual
type ApprovalPolicy string

// The approval policies.
const (
	ApprovalAutomatic ApprovalPolicy = "Automatic"
	ApprovalManual    ApprovalPolicy = "Manual"
)

// AddOnRolloutList is a list of [AddOnRollout].
//
// +kubebuilder:object:root=true
type AddOnRolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AddOnRollout `json:"items"`
}
