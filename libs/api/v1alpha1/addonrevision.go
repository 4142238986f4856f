package v1alpha1

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AddOnRevision is a copy of all that decides an add-on's rendering fleet-wide.
// addon-deploy records one for each change to an add-on that has an AddOnRollout.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name=Problem,type=string,JSONPath=`.spec.problem`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type AddOnRevision struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule=`self == oldSelf`,message="a revision cannot be changed"
	Spec AddOnRevisionSpec `json:"spec"`
}

// RevisionName returns the name of one of an add-on's revisions.
func RevisionName(addon string, number int64) string {
	return addon + "-" + strconv.FormatInt(number, 10)
}

// AddOnRevisionSpec is the content of a revision. No value from a Secret is in it.
//
// +structType=atomic
type AddOnRevisionSpec struct {
	AddOn string `json:"addon"`
	// Number counts from 1.
	// +kubebuilder:validation:Minimum=1
	Number int64 `json:"number"`
	// Digest is equal for two revisions with the same content.
	Digest string `json:"digest"`

	// Version is for people: a chart's version, or a template's first image.
	Version string `json:"version,omitempty"`
	// Changes say, for people, how it differs from the revision that was good when it was made.
	Changes []string `json:"changes,omitempty"`
	// Problem says why it could not be copied. No cluster is then given it.
	Problem string `json:"problem,omitempty"`

	// Definition holds those parts of the ClusterManagementAddOn that choose configs.
	// +kubebuilder:pruning:PreserveUnknownFields
	Definition *runtime.RawExtension `json:"definition,omitempty"`
	Configs    []PinnedConfig        `json:"configs,omitempty"`
}

// PinnedConfig is a config as it was when a revision was recorded.
type PinnedConfig struct {
	Group     string `json:"group,omitempty"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Hash is OCM's hash of the config.
	Hash string `json:"hash"`
	// Object is the config, without its status.
	// +kubebuilder:pruning:PreserveUnknownFields
	Object runtime.RawExtension `json:"object"`

	// Archive names the Secret with a chart's archive, in addon-deploy's namespace.
	Archive string `json:"archive,omitempty"`
	// Values are the Secrets and ConfigMaps that a chart takes values from.
	Values []PinnedValues `json:"values,omitempty"`
}

// PinnedValues names the copy of a Secret or ConfigMap of values.
type PinnedValues struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Copy is an immutable object of the same kind and namespace. It is unset for
	// optional values that did not exist.
	Copy string `json:"copy,omitempty"`
}

// AddOnRevisionList is a list of [AddOnRevision].
//
// +kubebuilder:object:root=true
type AddOnRevisionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AddOnRevision `json:"items"`
}
