package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"
)

// AddOnChart is a Helm chart and its values, as the config of an add-on. The
// Secrets and ConfigMaps that it names are in addon-deploy's namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Chart,type=string,JSONPath=`.status.chart`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Digest,type=string,JSONPath=`.status.digest`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type AddOnChart struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AddOnChartSpec `json:"spec"`
	// +optional
	Status AddOnChartStatus `json:"status,omitzero"`
}

// RenderOn says where a chart is rendered.
// +kubebuilder:validation:Enum=Hub;Cluster
type RenderOn string

// The places where a chart is rendered.
const (
	OnHub     RenderOn = "Hub"
	OnCluster RenderOn = "Cluster"
)

// AddOnChartSpec says which chart to install, and how.
//
// +kubebuilder:validation:XValidation:rule=`!has(self.serviceAccountName) || has(self.renderOn) && self.renderOn == 'Cluster'`,message="serviceAccountName needs renderOn: Cluster"
// +kubebuilder:validation:XValidation:rule=`!has(self.serviceAccountName) || has(self.__namespace__)`,message="serviceAccountName needs namespace"
type AddOnChartSpec struct {
	// Source is where the chart comes from. It is fetched once, and again only
	// when this changes.
	Source ChartSource `json:"source"`

	// ReleaseName defaults to the name of the add-on.
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ReleaseName string `json:"releaseName,omitempty"`

	// Namespace is the release's, unless an AddOnDeploymentConfig or the add-on
	// names another. It is created if it is missing.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`

	// Values override the chart's own.
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`

	// ValuesFrom override Values, and later ones override earlier ones.
	// +kubebuilder:validation:MaxItems=16
	ValuesFrom []ValuesReference `json:"valuesFrom,omitempty"`

	// ComputedValues override Values and ValuesFrom, each with a value that follows from the cluster.
	// +kubebuilder:validation:MaxItems=64
	ComputedValues []ComputedValue `json:"computedValues,omitempty"`

	// Patches change the objects that the chart gives, in order.
	// +kubebuilder:validation:MaxItems=64
	Patches []Patch `json:"patches,omitempty"`

	// Overrides add values and patches for some clusters. Each that matches
	// applies, in order.
	// +kubebuilder:validation:MaxItems=64
	Overrides []Override `json:"overrides,omitempty"`

	// ApplyPodSettings puts the image mirrors and the node placement of the
	// AddOnDeploymentConfig into every pod, whether or not the chart reads them.
	ApplyPodSettings bool `json:"applyPodSettings,omitempty"`

	// AllowValuesAnnotation lets the JSON in an add-on's annotation
	// addon.open-cluster-management.io/values override all other values. Whoever can
	// edit the add-on, which may include its cluster, then chooses the values.
	AllowValuesAnnotation bool `json:"allowValuesAnnotation,omitempty"`

	// APIVersions are added to .Capabilities.APIVersions, each as group/version
	// or group/version/Kind.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=400
	// +kubebuilder:validation:items:Pattern=`^[^/\s]+(/[^/\s]+){0,2}$`
	APIVersions []string `json:"apiVersions,omitempty"`

	// SkipHooks lists hooks that do not run, each by its name, as Kind/name, or by
	// an event such as post-delete.
	// +kubebuilder:validation:MaxItems=256
	SkipHooks []string `json:"skipHooks,omitempty"`

	// DeleteKinds lists those of the kinds that are orphaned by default whose
	// objects are to be deleted like any other.
	// +kubebuilder:validation:items:Enum=CustomResourceDefinition;Namespace;PersistentVolumeClaim
	// +listType=set
	DeleteKinds []string `json:"deleteKinds,omitempty"`

	// StripCRDDescriptions drops the descriptions from the schemas of the chart's
	// CRDs. Validation stays the same, and "kubectl explain" shows no text.
	StripCRDDescriptions bool `json:"stripCRDDescriptions,omitempty"`

	// ManifestConfigs go into the add-on's works. An object that they give no
	// update strategy is applied server-side, with force.
	// +kubebuilder:validation:MaxItems=256
	ManifestConfigs []workv1.ManifestConfigOption `json:"manifestConfigs,omitempty"`

	// RenderOn is Cluster to have chart-release run the chart on each cluster, as a
	// Helm release. Unset, it means Hub: the objects are rendered into works.
	RenderOn RenderOn `json:"renderOn,omitempty"`

	// ServiceAccountName names a ServiceAccount in Namespace. All that the release
	// reads and writes on a cluster, lookup included, is done as that account.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// Registration lists the hub credentials that the chart's pods need, as in an
	// AddOnTemplate. They arrive as Secrets in the release's namespace.
	// +kubebuilder:validation:MaxItems=8
	Registration []addonv1alpha1.RegistrationSpec `json:"registration,omitempty"`
}

// ChartSource locates one version of a chart.
//
// +kubebuilder:validation:ExactlyOneOf=oci;repository;configMap
type ChartSource struct {
	OCI        *OCISource        `json:"oci,omitempty"`
	Repository *RepositorySource `json:"repository,omitempty"`
	ConfigMap  *ConfigMapSource  `json:"configMap,omitempty"`

	// Digest is what the SHA-256 of the chart's archive must be. Without it, the
	// first archive that is fetched is pinned.
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	Digest string `json:"digest,omitempty"`

	// SecretName names a Secret with any of username and password,
	// .dockerconfigjson, and ca.crt.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	SecretName string `json:"secretName,omitempty"`
}

// OCISource is a chart in an OCI registry.
type OCISource struct {
	// Reference is oci://host/path/chart:version, or with @sha256:... a manifest.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule=`self.matches('^oci://[^/@]+/[^:@]+(:[^:@/]+|(:[^:@/]+)?@sha256:[0-9a-f]{64})$')`,message="must be oci://host/path/chart:version, or end in @sha256:<digest>, and hold no credentials"
	Reference string `json:"reference"`

	// PlainHTTP reaches the registry without TLS.
	PlainHTTP bool `json:"plainHTTP,omitempty"`
}

// RepositorySource is a chart in an HTTP chart repository.
type RepositorySource struct {
	// URL is the folder that holds index.yaml.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule=`self.matches('^https?://[^/@?#]+(/[^?#]*)?$')`,message="must be an http or https URL with no credentials and no query"
	URL string `json:"url"`

	// +kubebuilder:validation:MinLength=1
	Chart string `json:"chart"`

	// Version is exact, not a range.
	// +kubebuilder:validation:MinLength=1
	Version string `json:"version"`
}

// ConfigMapSource is a packaged chart in the binaryData of a ConfigMap.
type ConfigMapSource struct {
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// Key may be left out if there is only one.
	Key string `json:"key,omitempty"`
}

// ValuesReference names a values file in a Secret or a ConfigMap.
type ValuesReference struct {
	// +kubebuilder:validation:Enum=Secret;ConfigMap
	Kind string `json:"kind"`

	// +kubebuilder:validation:MaxLength=189
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// Key defaults to values.yaml.
	Key string `json:"key,omitempty"`

	// PerCluster reads the object <name>.<cluster> for each cluster.
	PerCluster bool `json:"perCluster,omitempty"`

	// Optional skips an object that does not exist.
	Optional bool `json:"optional,omitempty"`
}

// AddOnChartStatus describes the archive that is stored on the hub.
type AddOnChartStatus struct {
	// Chart and Version are from its Chart.yaml.
	Chart   string `json:"chart,omitempty"`
	Version string `json:"version,omitempty"`

	// Digest is its SHA-256.
	Digest string `json:"digest,omitempty"`

	// Archive is the Secret that holds it, as namespace/name.
	Archive string `json:"archive,omitempty"`

	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// The condition of an [AddOnChart], and its reasons.
const (
	// ChartReady is True while the chart of the current spec is stored.
	ChartReady = "Ready"

	ReasonStored         = "Stored"
	ReasonFetchFailed    = "FetchFailed"
	ReasonDigestMismatch = "DigestMismatch"
	ReasonChartInvalid   = "ChartInvalid"
	ReasonStoreFailed    = "StoreFailed"
)

// AddOnChartList is a list of [AddOnChart].
//
// +kubebuilder:object:root=true
type AddOnChartList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AddOnChart `json:"items"`
}
