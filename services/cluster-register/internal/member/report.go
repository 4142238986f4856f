package member

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/services/cluster-register/internal/ledger"
	"pennant.dev/pennant/services/cluster-register/internal/rights"
)

const hubAccepted = clusterv1.ManagedClusterConditionHubAccepted

// acceptance has stock OCM's reasons, where it has one.
var acceptance = map[api.Admission]metav1.Condition{
	api.Admitted:           conditions.True(hubAccepted, "HubClusterAdminAccepted", "The cluster has its rights on the hub."),
	api.AwaitingAcceptance: conditions.False(hubAccepted, string(api.AwaitingAcceptance), `The cluster has joined, and waits for "kubectl pennant accept".`),
	api.CutOff:             conditions.False(hubAccepted, "HubClusterAdminDenied", "The cluster is cut off: it has no rights on the hub, and its workloads stay as they are."),
	api.Revoked:            conditions.False(hubAccepted, string(api.Revoked), "The cluster's identity is revoked, and its workloads stay as they are."),
}

// report says on a ManagedCluster how it stands. One that never had an identity is left alone.
func (c *controller) report(ctx context.Context, m rights.Member, answer identity.Answer) error {
	if !m.Joined() && !m.Revoked() {
		return nil
	}
	cluster, err := c.Clusters.Patch(ctx, m.Cluster, func(cluster *clusterv1.ManagedCluster) { mark(&cluster.ObjectMeta, m, answer) })
	if err != nil {
		return err
	}
	condition := acceptance[api.CutOff]
	if standing := api.Standing(cluster); standing != api.Admitted || m.Accepted() {
		condition = acceptance[standing]
	}
	was := conditions.Get(cluster.Status.Conditions, hubAccepted)
	if _, err = c.Clusters.Status(ctx, cluster, func(cluster *clusterv1.ManagedCluster) { conditions.Set(&cluster.Status.Conditions, condition) }); err != nil {
		return err
	}
	if was.Reason != condition.Reason && (was.Reason != "" || !m.Accepted()) {
		slog.InfoContext(ctx, "a cluster's standing has changed", "cluster", m.Name, "reason", condition.Reason)
		c.Events.Normal(cluster, condition.Reason, condition.Message)
	}
	return nil
}

func mark(meta *metav1.ObjectMeta, m rights.Member, answer identity.Answer) {
	if !m.Renews() {
		delete(meta.Annotations, api.SecondHolderAnnotation)
		if delete(meta.Annotations, api.IdentityAnnotation); m.Revoked() {
			metav1.SetMetaDataAnnotation(meta, api.IdentityAnnotation, api.IdentityRevoked)
		}
		return
	}
	metav1.SetMetaDataAnnotation(meta, api.IdentityAnnotation, api.IdentityRenewing)
	metav1.SetMetaDataAnnotation(meta, api.ClusterIDAnnotation, ledger.Of(m.Account).ClusterID)
	if agents := answer.Find(identity.ForAgents, ""); agents != nil {
		metav1.SetMetaDataAnnotation(meta, api.CredentialExpiresAnnotation, agents.Expires.UTC().Format(time.RFC3339))
	}
}

// registerCensus counts this replica's clusters, so that a sum over replicas is the fleet's.
func registerCensus(clusters *informer.Cache[*clusterv1.ManagedCluster], owns func(string) bool) {
	gauge := func(options prometheus.GaugeOpts, counts func(*clusterv1.ManagedCluster) bool) {
		promauto.NewGaugeFunc(options, func() (n float64) {
			for _, cluster := range clusters.List() {
				if owns(cluster.Name) && counts(cluster) {
					n++
				}
			}
			return n
		})
	}
	for standing := range acceptance {
		gauge(prometheus.GaugeOpts{
			Name: "pennant_cluster_admissions", Help: "Clusters, by whether the hub serves them.", ConstLabels: prometheus.Labels{"admission": string(standing)},
		}, func(cluster *clusterv1.ManagedCluster) bool { return api.Standing(cluster) == standing })
	}
	gauge(prometheus.GaugeOpts{Name: "pennant_cluster_second_holders", Help: "Clusters whose identity was seen to have a second holder."},
		func(cluster *clusterv1.ManagedCluster) bool { return api.SecondHolder(cluster) != "" })
}
