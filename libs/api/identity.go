package api

import (
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

// Marks that cluster-register keeps on a ManagedCluster, which the cluster itself
// cannot change.
const (
	// IdentityAnnotation is IdentityRenewing or IdentityRevoked. It is absent while
	// a cluster has only the credential that "kubectl pennant join" gave it.
	IdentityAnnotation = Group + "/identity"
	IdentityRenewing   = "Renewing"
	IdentityRevoked    = "Revoked"

	// SecondHolderAnnotation says when and how somebody else was seen to hold the
	// cluster's identity. It stays until it is removed, or the identity is replaced.
	SecondHolderAnnotation = Group + "/second-holder"
)

// IdentityRecordAnnotation is on the ServiceAccount of a cluster that has a key, with which it
// renews its credentials. Only cluster-register reads its value.
const IdentityRecordAnnotation = Group + "/identity-record"

// Conditions that cluster-identity reports on its ManagedCluster.
const (
	// ClaimsReported is False while some of the cluster's claims are left out.
	ClaimsReported = Group + "/ClaimsReported"

	// CredentialRenewed is False while the hub has refused a renewal, or is late with one.
	CredentialRenewed = Group + "/CredentialRenewed"
)

// Conditions that it reports on an add-on that has hub credentials. The names are stock OCM's.
const (
	TokenRefreshed     = "TokenRefreshed"
	CertificateRotated = "ClusterCertificateRotated"
)

// ReasonIdentityServiceMissing is False in an add-on's RegistrationApplied: nothing
// fetches its hub credentials on that cluster.
const ReasonIdentityServiceMissing = "IdentityServiceMissing"

// Admission says whether a standalone hub serves a cluster.
type Admission string

// The admissions. Nothing is written for a cluster that is not Admitted.
const (
	Admitted           Admission = "Admitted"
	AwaitingAcceptance Admission = "AwaitingAcceptance"
	CutOff             Admission = "CutOff"
	Revoked            Admission = "Revoked"
)

// Standing returns a cluster's admission. A ManagedCluster that nobody has joined as
// has nothing to be cut off from, so its works may be prepared before it is accepted.
func Standing(cluster *clusterv1.ManagedCluster) Admission {
	_, joined := cluster.Annotations[CredentialExpiresAnnotation]
	reported := meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable) != nil
	switch {
	case cluster.Annotations[IdentityAnnotation] == IdentityRevoked:
		return Revoked
	case cluster.Spec.HubAcceptsClient:
		return Admitted
	case RenewsItself(cluster) && !reported:
		return AwaitingAcceptance
	case joined || reported:
		return CutOff
	}
	return Admitted
}

// RenewsItself reports whether cluster-identity looks after a cluster's credential.
func RenewsItself(cluster *clusterv1.ManagedCluster) bool {
	return cluster.Annotations[IdentityAnnotation] == IdentityRenewing
}

// SecondHolder says how somebody else was seen to hold a cluster's identity, or is "".
func SecondHolder(cluster *clusterv1.ManagedCluster) string {
	return cluster.Annotations[SecondHolderAnnotation]
}
