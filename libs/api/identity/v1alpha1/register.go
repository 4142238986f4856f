// Package v1alpha1 holds the kinds through which clusters join a standalone hub and
// renew their credentials. No object of them holds a secret in a readable form.
//
// +kubebuilder:object:generate=true
// +groupName=identity.pennant.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/libs/api"
)

var (
	// GroupVersion is the group and version of this package's kinds.
	GroupVersion = schema.GroupVersion{Group: "identity." + api.Group, Version: "v1alpha1"}

	// JoinTokens is the resource of [JoinToken].
	JoinTokens = GroupVersion.WithResource("jointokens")

	// CredentialRequests is the resource of [CredentialRequest].
	CredentialRequests = GroupVersion.WithResource("credentialrequests")
)

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &JoinToken{}, &JoinTokenList{}, &CredentialRequest{}, &CredentialRequestList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
