package api

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Marks that "kubectl pennant" puts on a ManagedCluster, which the cluster
// itself cannot change.
const (
	// CredentialExpiresAnnotation says when the hub credential that the cluster
	// was last given expires, in RFC 3339.
	CredentialExpiresAnnotation = Group + "/credential-expires"

	// ClusterIDAnnotation is the UID of the cluster's kube-system namespace. It
	// keeps a second cluster from joining under the same name.
	ClusterIDAnnotation = Group + "/cluster-id"

	// DetachedAnnotation lists, with commas, the add-ons that no cluster selector
	// may install on the cluster. "*" stands for all.
	DetachedAnnotation = Group + "/detached"
)

// Detached reports whether a cluster has taken back the named add-on.
func Detached(cluster metav1.Object, addon string) bool {
	for name := range strings.SplitSeq(cluster.GetAnnotations()[DetachedAnnotation], ",") {
		if name = strings.TrimSpace(name); name == addon || name == "*" {
			return true
		}
	}
	return false
}
