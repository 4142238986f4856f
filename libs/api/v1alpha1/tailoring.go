package v1alpha1

import (
	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

// Override is what some clusters get besides the rest of an AddOnChart.
type Override struct {
	// ClusterSelector selects clusters by their labels, as "kubectl --selector" does.
	// +kubebuilder:validation:MaxLength=4096
	ClusterSelector string `json:"clusterSelector"`

	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`

	// ValuesFrom override Values.
	// +kubebuilder:validation:MaxItems=16
	ValuesFrom []ValuesReference `json:"valuesFrom,omitempty"`

	// Patches are applied after the AddOnChart's own.
	// +kubebuilder:validation:MaxItems=64
	Patches []Patch `json:"patches,omitempty"`
}

// ComputedValue is a value that follows from the cluster.
type ComputedValue struct {
	// Path names the value, with dots between its keys. A dot within a key is written "\.".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Path string `json:"path"`

	// Expression is in CEL, and sees cluster.name, cluster.labels, cluster.annotations,
	// cluster.claims and cluster.version.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Expression string `json:"expression"`
}

// Patch changes rendered objects, as one of Kustomize's does.
type Patch struct {
	// Target selects the objects. It is an error if it selects none.
	Target PatchTarget `json:"target"`

	// Patch is a strategic merge patch or a list of JSON 6902 operations, in YAML or JSON.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=65536
	Patch string `json:"patch"`
}

// PatchTarget selects the objects that match all that it sets. All but the
// selectors are regular expressions for the whole text.
type PatchTarget struct {
	Group              string `json:"group,omitempty"`
	Version            string `json:"version,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	Name               string `json:"name,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}

// PodSettings is what an AddOnDeploymentConfig asks of every pod.
type PodSettings struct {
	Mirrors   []addonv1alpha1.ImageMirror  `json:"mirrors,omitempty"`
	Placement *addonv1alpha1.NodePlacement `json:"placement,omitempty"`
}

// FeaturePatches among what a ChartRelease requires stands for its patches and pod settings.
const FeaturePatches = "patches"

// ValuesReferences returns every reference to values, those of the overrides too.
func (s *AddOnChartSpec) ValuesReferences() (all []*ValuesReference) {
	add := func(list []ValuesReference) {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	add(s.ValuesFrom)
	for _, override := range s.Overrides {
		add(override.ValuesFrom)
	}
	return all
}
