// Package health reads the conditions of a cluster or an add-on as one verdict.
// It knows the conditions of both Pennant and stock OCM, and is pure.
package health

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/cli/internal/hub"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/heartbeat"
)

// State sums up a verdict. Its values appear in JSON output.
type State string

// The states.
const (
	Available State = "Available"
	Failing   State = "Failing"
	Unknown   State = "Unknown"
	Deleting  State = "Deleting"
)

// Verdict is a state and the condition that gave it.
type Verdict struct {
	State   State     `json:"state"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Since   time.Time `json:"since,omitzero"`
	// Problem is true if somebody should look.
	Problem bool `json:"-"`
	// OfCluster is true of an add-on whose only known trouble is its cluster's.
	OfCluster bool `json:"-"`
}

// NoHeartbeatYet is the reason for a cluster whose agents have never run.
const NoHeartbeatYet = "NoHeartbeatYet"

// slowDeletion is how long a removal may take before it counts as stuck.
const slowDeletion = 5 * time.Minute

func from(state State, c *metav1.Condition) Verdict {
	return Verdict{State: state, Reason: c.Reason, Message: c.Message, Since: c.LastTransitionTime.UTC(), Problem: state != Available}
}

func fromAvailable(c *metav1.Condition) Verdict {
	switch c.Status {
	case metav1.ConditionTrue:
		return from(Available, c)
	case metav1.ConditionFalse:
		return from(Failing, c)
	}
	return from(Unknown, c)
}

func problem(state State, reason, message string, since metav1.Time) Verdict {
	return from(state, &metav1.Condition{Reason: reason, Message: message, LastTransitionTime: since})
}

// OfCluster judges a cluster.
func OfCluster(cluster *hub.Cluster) Verdict {
	available := heartbeat.Availability(cluster)
	if available == nil {
		return problem(Unknown, NoHeartbeatYet, "The cluster has never reported to the hub.", cluster.CreationTimestamp)
	}
	v := fromAvailable(available)
	if blind := FalseCondition(cluster.Status.Conditions, api.WorkStatusAvailable); blind != nil && !v.Problem {
		return from(Failing, blind)
	}
	return v
}

// OfAddOn judges an add-on. Its cluster is nil if the hub has none of that name.
func OfAddOn(addon *hub.AddOn, cluster *hub.Cluster, now time.Time) Verdict {
	if addon.DeletionTimestamp != nil {
		return ofDeleting(addon, now)
	}
	if cluster == nil {
		return problem(Failing, "ClusterNotFound", "The hub has no cluster of this name.", addon.CreationTimestamp)
	}
	available := meta.FindStatusCondition(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionAvailable)
	if !hub.Available(cluster) || available != nil && available.Reason == api.ReasonWorkStatusUnavailable && OfCluster(cluster).Problem {
		v := OfCluster(cluster)
		v.State, v.OfCluster = Unknown, true
		return v
	}
	switch fault := Fault(addon); {
	case fault != nil:
		return from(Failing, fault)
	case available != nil:
		return fromAvailable(available)
	case addon.Status.HealthCheck.Mode == addonv1alpha1.HealthCheckModeCustomized &&
		meta.IsStatusConditionTrue(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnManifestApplied):
		return Verdict{State: Unknown, Reason: "NotProbed", Message: "It is applied, and nothing judges its health."}
	}
	return problem(Unknown, "NoVerdictYet", "Nothing has judged the add-on yet.", addon.CreationTimestamp)
}

func ofDeleting(addon *hub.AddOn, now time.Time) Verdict {
	v := problem(Deleting, "Deleting", "The add-on is being deleted.", *addon.DeletionTimestamp)
	if hook := FalseCondition(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnHookManifestCompleted); hook != nil {
		v.Reason, v.Message = hook.Reason, hook.Message
	}
	v.Problem = v.Reason == api.ReasonHookFailed || now.Sub(v.Since) > slowDeletion
	return v
}

// Fault returns the condition that says why an add-on is not delivered, or nil.
// The one nearest the cause comes first.
func Fault(addon *hub.AddOn) *metav1.Condition {
	for _, kind := range []string{
		api.ManagedCondition,
		addonv1alpha1.ManagedClusterAddOnConditionConfigured,
		addonv1alpha1.ManagedClusterAddOnHostingClusterValidity,
		addonv1alpha1.ManagedClusterAddOnManifestApplied,
		addonv1alpha1.ManagedClusterAddOnHostingManifestApplied,
		addonv1alpha1.ManagedClusterAddOnRegistrationApplied,
	} {
		// Stock says ConfigurationsNotConfigured of a cluster that awaits its turn in a rollout.
		if c := FalseCondition(addon.Status.Conditions, kind); c != nil && c.Reason != "ConfigurationsNotConfigured" {
			return c
		}
	}
	if c := FalseCondition(addon.Status.Conditions, api.HooksCondition); c != nil && c.Reason == api.ReasonHookFailed {
		return c
	}
	if c := meta.FindStatusCondition(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionDegraded); c != nil && c.Status == metav1.ConditionTrue {
		return c
	}
	return nil
}

// FalseCondition returns the condition of a type if it is False, or nil.
func FalseCondition(conditions []metav1.Condition, kind string) *metav1.Condition {
	if c := meta.FindStatusCondition(conditions, kind); c != nil && c.Status == metav1.ConditionFalse {
		return c
	}
	return nil
}
