// Package v1alpha1 holds version v1alpha1 of Antrea Multi-cluster's membership API.
//
// +kubebuilder:object:generate=true
// +groupName=multicluster.crd.antrea.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/api/multicluster"
)

// GroupVersion is the group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: multicluster.Group, Version: "v1alpha1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ClusterSet{}, &ClusterSetList{},
		&ClusterClaim{}, &ClusterClaimList{},
		&MemberClusterAnnounce{}, &MemberClusterAnnounceList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
