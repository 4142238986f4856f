package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
)

const (
	// apiServerPatience is how long the API server may fail before we say so.
	apiServerPatience = 20 * time.Second
	// agentPatience lets an agent restart without being reported.
	agentPatience = 15 * time.Second

	maxDetail = 2048
)

// reported lists the conditions that we judge, with the reasons of their Events.
var reported = []struct{ conditionType, whenTrue, whenFalse string }{
	{clusterv1.ManagedClusterConditionAvailable, "Available", "Unavailable"},
	{api.WorkStatusAvailable, "WorkStatusAvailable", "WorkStatusUnavailable"},
	{api.WorkApplyAvailable, "WorkApplyAvailable", "WorkApplyUnavailable"},
}

// observations are what one replica has seen since it took the heartbeat.
type observations struct {
	probe              probe
	serverFailingSince time.Time // Zero if the last probe passed.

	workStatus, workApply agent
}

// agent is what has been seen of another service on this cluster.
type agent struct {
	live         bool
	missingSince time.Time // Zero if it is live, or if we cannot tell.
}

func (o *observations) probed(p probe) {
	o.probe, o.serverFailingSince = p, since(o.serverFailingSince, !p.ok(), p.at)
}

// lookedFor takes blind to mean that Leases could not be read or renewed, so
// that the agent's silence proves nothing.
func (a *agent) lookedFor(live, blind bool, now time.Time) {
	a.live, a.missingSince = live, since(a.missingSince, !live && !blind, now)
}

// since returns when an unbroken fault began, or zero if there is none now.
func since(began time.Time, faulty bool, now time.Time) time.Time {
	if !faulty {
		return time.Time{}
	}
	return cmp.Or(began, now)
}

// apply returns status as the observations would have it, and when time alone
// changes that. A fault shows only once it has lasted; a recovery shows at once.
func (o *observations) apply(status clusterv1.ManagedClusterStatus, namespace string, now time.Time) (_ clusterv1.ManagedClusterStatus, recheckAt time.Time) {
	status.Conditions = slices.Clone(status.Conditions)
	lasted := func(began time.Time, patience time.Duration) bool {
		deadline := began.Add(patience)
		if !began.IsZero() && now.Before(deadline) {
			recheckAt = earliest(recheckAt, deadline)
		}
		return !began.IsZero() && !now.Before(deadline)
	}

	conditions.Set(&status.Conditions, conditions.True(clusterv1.ManagedClusterConditionJoined, "ManagedClusterJoined", "Managed cluster joined"))
	serverDown := lasted(o.serverFailingSince, apiServerPatience)
	switch {
	case o.probe.ok():
		conditions.Set(&status.Conditions, conditions.True(clusterv1.ManagedClusterConditionAvailable,
			"ManagedClusterAvailable", "Managed cluster is available"))
	case serverDown:
		conditions.Set(&status.Conditions, conditions.False(clusterv1.ManagedClusterConditionAvailable,
			"ManagedClusterKubeAPIServerUnavailable",
			fmt.Sprintf("The kube-apiserver is not ok, status code: %d, %s", o.probe.code, conditions.Shorten(o.probe.detail, maxDetail))))
	}
	const stale = ", so the status of this cluster's works may be stale."
	switch {
	case serverDown:
		conditions.Set(&status.Conditions, conditions.False(api.WorkStatusAvailable, "APIServerUnavailable",
			"work-status cannot work without the kube-apiserver"+stale))
	case o.workStatus.live:
		conditions.Set(&status.Conditions, conditions.True(api.WorkStatusAvailable, "ReplicaRunning", "work-status has a live replica."))
	case lasted(o.workStatus.missingSince, agentPatience):
		conditions.Set(&status.Conditions, conditions.False(api.WorkStatusAvailable, "NoLiveReplica",
			"work-status has no live replica in namespace "+namespace+stale))
	}
	// A cluster may have another applier, or none. Only one that has run is missed.
	switch known := conditions.Get(status.Conditions, api.WorkApplyAvailable).Type != ""; {
	case o.workApply.live:
		conditions.Set(&status.Conditions, conditions.True(api.WorkApplyAvailable, "ReplicaRunning", "work-apply has a live replica."))
	case known && lasted(o.workApply.missingSince, agentPatience):
		conditions.Set(&status.Conditions, conditions.False(api.WorkApplyAvailable, "NoLiveReplica",
			"work-apply has no live replica in namespace "+namespace+", so nothing on this cluster is applied, repaired or removed."))
	}
	status.Version.Kubernetes = cmp.Or(o.probe.version, status.Version.Kubernetes)
	return status, recheckAt
}

// summary is equal for two statuses unless a write is called for. It leaves out
// messages, because the text of a connection error changes with every attempt.
func summary(status clusterv1.ManagedClusterStatus) string {
	parts := []string{status.Version.Kubernetes, string(conditions.Get(status.Conditions, clusterv1.ManagedClusterConditionJoined).Status)}
	for _, r := range reported {
		c := conditions.Get(status.Conditions, r.conditionType)
		parts = append(parts, string(c.Status), c.Reason)
	}
	return strings.Join(parts, " ")
}

type transition struct {
	metav1.Condition
	event string
}

func transitions(before, after clusterv1.ManagedClusterStatus) (found []transition) {
	for _, r := range reported {
		switch c := conditions.Get(after.Conditions, r.conditionType); c.Status {
		case conditions.Get(before.Conditions, r.conditionType).Status:
		case metav1.ConditionTrue:
			found = append(found, transition{c, r.whenTrue})
		default:
			found = append(found, transition{c, r.whenFalse})
		}
	}
	return found
}
