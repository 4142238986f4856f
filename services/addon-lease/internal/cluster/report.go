package cluster

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
)

const (
	// apiServerPatience is how long the API server may fail before we say so.
	apiServerPatience = 20 * time.Second
	// workStatusPatience lets work-status restart without being reported.
	workStatusPatience = 15 * time.Second
)

// fault is something that has been wrong without a break.
type fault struct {
	since time.Time
}

// observe records whether the fault is present at the time now.
func (f *fault) observe(present bool, now time.Time) {
	switch {
	case !present:
		f.since = time.Time{}
	case f.since.IsZero():
		f.since = now
	}
}

// judge returns good without the fault, and bad once the fault has outlasted
// patience. In between it returns no condition, and when to ask again.
func (f fault) judge(good, bad metav1.Condition, patience time.Duration, now time.Time) (*metav1.Condition, time.Time) {
	switch deadline := f.since.Add(patience); {
	case f.since.IsZero():
		return &good, time.Time{}
	case now.Before(deadline):
		return nil, deadline
	default:
		return &bad, time.Time{}
	}
}

var (
	available = metav1.Condition{
		Type:    clusterv1.ManagedClusterConditionAvailable,
		Status:  metav1.ConditionTrue,
		Reason:  "ManagedClusterAvailable",
		Message: "Managed cluster is available",
	}
	workStatusRunning = metav1.Condition{
		Type:    api.WorkStatusAvailable,
		Status:  metav1.ConditionTrue,
		Reason:  "ReplicaRunning",
		Message: "work-status has a live replica.",
	}
)

func unavailable(code int, detail string) metav1.Condition {
	return metav1.Condition{
		Type:    clusterv1.ManagedClusterConditionAvailable,
		Status:  metav1.ConditionFalse,
		Reason:  "ManagedClusterKubeAPIServerUnavailable",
		Message: fmt.Sprintf("The kube-apiserver is not ok, status code: %d, %.1024s", code, detail),
	}
}

func workStatusMissing(namespace string) metav1.Condition {
	return metav1.Condition{
		Type:    api.WorkStatusAvailable,
		Status:  metav1.ConditionFalse,
		Reason:  "NoLiveReplica",
		Message: fmt.Sprintf("work-status has no live replica in namespace %s, so the status of this cluster's works may be stale.", namespace),
	}
}
