// Package v1alpha2 holds version v1alpha2 of Antrea Multi-cluster's membership API.
//
// +kubebuilder:object:generate=true
// +groupName=multicluster.crd.antrea.io
package v1alpha2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/api/multicluster"
)

// GroupVersion is the group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: multicluster.Group, Version: "v1alpha2"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ClusterSet{}, &ClusterSetList{},
		&ClusterClaim{}, &ClusterClaimList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
