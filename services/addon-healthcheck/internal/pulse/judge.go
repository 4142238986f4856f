package pulse

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/services/addon-healthcheck/internal/fleet"
)

var (
	silent = metav1.Condition{
		Type:    clusterv1.ManagedClusterConditionAvailable,
		Status:  metav1.ConditionUnknown,
		Reason:  heartbeat.ReasonLost,
		Message: "Registration agent stopped updating its lease.",
	}
	clockSynced = metav1.Condition{
		Type:    clusterv1.ManagedClusterConditionClockSynced,
		Status:  metav1.ConditionTrue,
		Reason:  "ManagedClusterClockSynced",
		Message: "The clock of the managed cluster is synced with the hub.",
	}
	clockSkewed = metav1.Condition{
		Type:    clusterv1.ManagedClusterConditionClockSynced,
		Status:  metav1.ConditionFalse,
		Reason:  "ManagedClusterClockOutOfSync",
		Message: "The clock of hub and agent is out of sync. This may cause the Unknown status and affect agent functionalities.",
	}
)

// evidence is what the hub knows of one cluster's heartbeat.
type evidence struct {
	hasLease bool
	// silentSince is when the cluster's grace began, on the hub's clock.
	silentSince time.Time
	// skew is how far the cluster's clock was ahead of the hub's at the last
	// renewal that we watched, or nil if there was none.
	skew *time.Duration
}

type verdict struct {
	createLease bool
	// lost declares the cluster lost. It is false if the cluster already is.
	lost bool
	// clock is the ClockSynced condition, or nil if it cannot be told.
	clock     *metav1.Condition
	recheckAt time.Time
}

func judge(cluster *clusterv1.ManagedCluster, e evidence, now time.Time) verdict {
	// A cluster that was accepted once keeps its Lease and is still judged:
	// otherwise, withdrawing acceptance would freeze its health.
	if !cluster.Spec.HubAcceptsClient && !e.hasLease {
		return verdict{}
	}
	deleting := cluster.DeletionTimestamp != nil
	v := verdict{createLease: !e.hasLease && !deleting, clock: judgeClock(cluster, e.skew)}
	switch deadline := e.silentSince.Add(heartbeat.Grace(cluster)); {
	case heartbeat.Lost(cluster):
	case deleting && !e.hasLease, !now.Before(deadline):
		v.lost = true
	default:
		v.recheckAt = deadline
	}
	return v
}

func judgeClock(cluster *clusterv1.ManagedCluster, skew *time.Duration) *metav1.Condition {
	switch {
	case cluster.Annotations[fleet.SkipClockCheckAnnotation] == "true":
		return &clockSynced
	case skew == nil:
		return nil
	case skew.Abs() < heartbeat.Grace(cluster):
		return &clockSynced
	default:
		return &clockSkewed
	}
}
