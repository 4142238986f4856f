// Package multicluster names the parts of Antrea Multi-cluster's API that are
// the same in every version. Its subpackages hold Pennant's own Go types for
// that API.
//
// Antrea's versions of a kind have different fields, and no webhook converts
// between them. Ours give each version the union of those fields, so that an
// object loses nothing when it is written in one version and stored in another.
package multicluster

// Group is Antrea Multi-cluster's API group.
const Group = "multicluster.crd.antrea.io"

// The keys of ClusterClaims.
const (
	// ClusterIDClaim holds the local cluster's ID.
	ClusterIDClaim = "id.k8s.io"
	// ClusterSetClaim holds the name of the ClusterSet that the cluster belongs to.
	ClusterSetClaim = "clusterset.k8s.io"
	// LegacyClusterSetClaim is ClusterSetClaim as Antrea 1.5 and 1.6 spell it.
	LegacyClusterSetClaim = "clusterSet.k8s.io"
)

// TouchAnnotation is the time at which a member last wrote its announce.
const TouchAnnotation = "touch-ts"

// AnnounceName is the name of the MemberClusterAnnounce that a member keeps on its leaders.
func AnnounceName(clusterID string) string {
	return "member-announce-from-" + clusterID
}
