package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
)

// ChartRelease asks chart-release to run a Helm chart on the cluster where the object
// is. addon-deploy sends one, named as the add-on, for an AddOnChart that is rendered
// on the cluster. Whoever can write one is an administrator of the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Namespace,type=string,JSONPath=`.spec.namespace`
// +kubebuilder:printcolumn:name=Chart,type=string,JSONPath=`.spec.chart.name`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.spec.chart.version`
// +kubebuilder:printcolumn:name=Revision,type=integer,JSONPath=`.status.revision`
// +kubebuilder:printcolumn:name=Available,type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name=Progress,type=string,JSONPath=`.status.conditions[?(@.type=="Progressing")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ChartRelease struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ChartReleaseSpec `json:"spec"`
	// +optional
	Status ChartReleaseStatus `json:"status,omitzero"`
}

// ReleaseClusterLabel on a ChartRelease names the cluster whose agent is to run it.
// The agents of several clusters may share an API server.
const ReleaseClusterLabel = api.Group + "/cluster"

// RetryAnnotation on a ManagedClusterAddOn has any text. Each change of it runs a
// failed hook of the add-on's ChartRelease again.
const RetryAnnotation = api.Group + "/retry"

// ChartReleaseSpec is an AddOnChart, resolved for one cluster.
type ChartReleaseSpec struct {
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ReleaseName string `json:"releaseName"`

	// Namespace is the release's. It is created if it is missing.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	// HubNamespace holds the Secrets that Chart, ValuesSecret and Handover name.
	HubNamespace string `json:"hubNamespace"`

	Chart StoredChart `json:"chart"`

	// Values is a JSON object. It is text, as an API server drops the nulls of an object.
	Values string `json:"values,omitempty"`

	// ValuesSecret holds all of the values instead, if any comes from a Secret or they are large.
	ValuesSecret *StoredValues `json:"valuesSecret,omitempty"`

	// Configured names the values, with dots, that only an AddOnDeploymentConfig sets. The
	// chart's schema need not know them.
	Configured []string `json:"configured,omitempty"`

	// These are as in an AddOnChart.
	ServiceAccountName   string   `json:"serviceAccountName,omitempty"`
	APIVersions          []string `json:"apiVersions,omitempty"`
	SkipHooks            []string `json:"skipHooks,omitempty"`
	DeleteKinds          []string `json:"deleteKinds,omitempty"`
	StripCRDDescriptions bool     `json:"stripCRDDescriptions,omitempty"`

	// Pods, and then Patches, change the objects that the chart gives.
	Pods    *PodSettings `json:"pods,omitempty"`
	Patches []Patch      `json:"patches,omitempty"`

	// ManifestConfigs give objects an update strategy. Their other settings are unused.
	ManifestConfigs []workv1.ManifestConfigOption `json:"manifestConfigs,omitempty"`

	// TakeOver allows upgrading a Helm release, and taking objects, that the add-on
	// did not create.
	TakeOver bool `json:"takeOver,omitempty"`

	// Recreate allows deleting an object to change an immutable field.
	Recreate bool `json:"recreate,omitempty"`

	// Retry runs a failed hook again each time that it changes.
	Retry string `json:"retry,omitempty"`

	// SkipDeleteHooks lets the release go without its pre-delete and post-delete hooks.
	SkipDeleteHooks bool `json:"skipDeleteHooks,omitempty"`

	// Handover is set while the add-on moves between the two ways of rendering. A
	// ChartRelease that is deleted meanwhile leaves its objects.
	Handover *Handover `json:"handover,omitempty"`

	// Requires names features that chart-release must have. One that lacks any changes
	// nothing, and says so.
	// +listType=set
	Requires []string `json:"requires,omitempty"`
}

// StoredChart locates a chart's archive on the hub.
type StoredChart struct {
	// Name and Version are from its Chart.yaml.
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`

	// Digest is what the archive is checked against.
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	Digest string `json:"digest"`

	Secret string `json:"secret"`
}

// StoredValues locates one cluster's values on the hub.
type StoredValues struct {
	Name string `json:"name"`

	// Version changes with the values, and reveals nothing of them.
	Version string `json:"version"`

	// Plain says that none of them comes from a Secret, so that errors may quote them.
	Plain bool `json:"plain,omitempty"`
}

// Handover is a move between the two ways of rendering.
type Handover struct {
	To RenderOn `json:"to"`

	// Secret is on the hub. Through it, the side that gives the release up passes what
	// the chart has generated.
	Secret string `json:"secret"`

	// ID tells this move from earlier ones, which used the same Secret.
	ID string `json:"id"`
}

// ChartReleaseStatus is what chart-release reports.
type ChartReleaseStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Revision is Helm's number for the latest revision.
	Revision int64 `json:"revision,omitempty"`

	// Conditions are Available, Degraded, Progressing and Warning.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// The conditions of a [ChartRelease]. They mean what they do on an add-on.
const (
	ReleaseAvailable = "Available"
	ReleaseDegraded  = "Degraded"
	// ReleaseProgressing is True while the latest revision is under way. If it is False,
	// the revision has arrived if the reason is "Completed", and else has failed.
	ReleaseProgressing = "Progressing"
	// ReleaseWarning is True while something is amiss that stops nothing.
	ReleaseWarning = "Warning"
)

// Reasons of [ReleaseProgressing], besides those of readiness and ownership.
const (
	// True.
	ReasonHookRunning  = "HookRunning"
	ReasonApplying     = "Applying"
	ReasonHandingOver  = "HandingOver"
	ReasonUninstalling = "Uninstalling"
	ReasonAwaitingHub  = "AwaitingHub"

	// False.
	ReasonAgentTooOld  = "AgentTooOld"
	ReasonRenderFailed = "RenderFailed"
	ReasonHookFailed   = "HookFailed"
	ReasonApplyFailed  = "ApplyFailed"
)

// ChartReleaseList is a list of [ChartRelease].
//
// +kubebuilder:object:root=true
type ChartReleaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ChartRelease `json:"items"`
}
