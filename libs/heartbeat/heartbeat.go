// Package heartbeat holds what both ends of a cluster's heartbeat must agree
// on: the Lease that carries it, its timing, and what it means to be lost.
package heartbeat

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

// LeaseName names the Lease in a cluster's hub namespace that the hub creates
// and the cluster renews.
const LeaseName = "managed-cluster-lease"

// ReasonLost is the reason of a lost cluster's condition, as in stock OCM.
const ReasonLost = "ManagedClusterLeaseUpdateStopped"

const (
	defaultPeriod = time.Minute
	// maxPeriod keeps the arithmetic on any int32 of seconds from overflowing.
	maxPeriod    = 365 * 24 * time.Hour
	gracePeriods = 5
)

// Period returns how often the cluster renews its Lease.
func Period(cluster *clusterv1.ManagedCluster) time.Duration {
	if cluster.Spec.LeaseDurationSeconds <= 0 {
		return defaultPeriod
	}
	return min(time.Duration(cluster.Spec.LeaseDurationSeconds)*time.Second, maxPeriod)
}

// Grace returns how long the cluster may be silent before it is lost.
func Grace(cluster *clusterv1.ManagedCluster) time.Duration {
	return gracePeriods * Period(cluster)
}

// Availability returns the cluster's Available condition, or nil.
func Availability(cluster *clusterv1.ManagedCluster) *metav1.Condition {
	return meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable)
}

// Lost reports whether the hub has declared the cluster's availability Unknown.
// A cluster with no such condition yet is not lost.
func Lost(cluster *clusterv1.ManagedCluster) bool {
	available := Availability(cluster)
	return available != nil && available.Status == metav1.ConditionUnknown
}
