package verdict

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/heartbeat"
)

// Reasons that no condition carries.
const (
	// NoHeartbeatYet is the reason for a cluster whose agents have never run.
	NoHeartbeatYet = "NoHeartbeatYet"
	// SecondHolder and RenewalFailed are the reasons of [OfIdentity].
	SecondHolder  = "SecondHolder"
	RenewalFailed = "RenewalFailed"
	// ObjectsRemain is the reason for a work that is being deleted.
	ObjectsRemain = "ObjectsRemain"
)

// NotAdmitted is the trouble of a cluster that the hub does not serve.
const NotAdmitted Trouble = "NotAdmitted"

var notAdmitted = map[api.Admission]string{
	api.AwaitingAcceptance: "The cluster has joined, and waits to be accepted.",
	api.CutOff:             "The cluster is cut off, because hubAcceptsClient is false. Its workloads stay as they are.",
	api.Revoked:            "The cluster's identity is revoked. Its workloads stay as they are.",
}

// OfCluster judges a cluster.
func OfCluster(cluster *clusterv1.ManagedCluster) Verdict {
	// A cluster goes on reporting until the hub has taken its rights, which the condition says.
	standing, accepted := api.Standing(cluster), conditions.Get(cluster.Status.Conditions, clusterv1.ManagedClusterConditionHubAccepted)
	if standing == api.Revoked || standing != api.Admitted && accepted.Status == metav1.ConditionFalse {
		return from(Unknown, NotAdmitted, said(string(standing), notAdmitted[standing], accepted.LastTransitionTime))
	}
	available := heartbeat.Availability(cluster)
	if available == nil {
		return from(Unknown, Unjudged, said(NoHeartbeatYet, "The cluster has never reported to the hub.", cluster.CreationTimestamp))
	}
	v := fromAvailable(*available)
	for _, agent := range []string{api.WorkStatusAvailable, api.WorkApplyAvailable} {
		if down := FalseCondition(cluster.Status.Conditions, agent); down != nil && !v.Problem() {
			return from(Failing, AgentDown, *down)
		}
	}
	return v
}

// OfIdentity returns what is wrong with the identity of a cluster that still has one, which
// may be nothing. It says nothing about the cluster's add-ons.
func OfIdentity(cluster *clusterv1.ManagedCluster) (found []Verdict) {
	if sign := api.SecondHolder(cluster); sign != "" {
		found = append(found, from(Failing, AgentDown, said(SecondHolder, "Somebody else holds its identity: "+sign+".", metav1.Time{})))
	}
	if c := FalseCondition(cluster.Status.Conditions, api.CredentialRenewed); c != nil && api.RenewsItself(cluster) && api.Standing(cluster) == api.Admitted {
		found = append(found, from(Failing, AgentDown, said(RenewalFailed, c.Message, c.LastTransitionTime)))
	}
	return found
}

// OfRemoval judges a work that is being deleted, which outlives its add-on for
// as long as its objects do. holder is what the cluster says keeps it, or "".
func OfRemoval(deleted metav1.Time, holder string, now time.Time) Verdict {
	message := "Its objects are still on the cluster."
	if holder != "" {
		message = "Its objects are still on the cluster: " + holder
	}
	v := from(Deleting, NoTrouble, said(ObjectsRemain, message, deleted))
	if now.Sub(deleted.Time) > Patience {
		v.Trouble = DeletionStuck
	}
	return v
}

// OfDefinition returns the troubles of an add-on that concern no one cluster.
// besideStock is true if Pennant deploys it on a hub where stock OCM installs it.
func OfDefinition(definition *addonv1alpha1.ClusterManagementAddOn, besideStock bool) []Verdict {
	troubles := map[string]Trouble{"PlacementsUnsupported": SettingIgnored, "InvalidSelector": SettingIgnored, "RemovalHeld": DeletionStuck}
	var found []Verdict
	for _, progression := range definition.Status.InstallProgressions {
		for _, c := range progression.Conditions {
			if trouble, ok := troubles[c.Reason]; ok && c.Status == metav1.ConditionFalse {
				found = append(found, from(Failing, trouble, c))
				delete(troubles, c.Reason) // Each placement says the same.
			}
		}
	}
	if _, selects := definition.Annotations[api.ClusterSelectorAnnotation]; selects && besideStock {
		found = append(found, from(Failing, SettingIgnored,
			said("SelectorIgnored", api.ClusterSelectorAnnotation+" has no effect beside stock OCM: use the Placements install strategy", metav1.Time{})))
	}
	return found
}
