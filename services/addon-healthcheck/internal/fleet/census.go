package fleet

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/shard"
)

var (
	addonsMetric = prometheus.NewDesc("pennant_addons",
		"Add-ons on the clusters that this replica owns, by name and Available status.", []string{"addon", "status"}, nil)
	clustersMetric = prometheus.NewDesc("pennant_clusters",
		"Clusters that this replica owns, by availability.", []string{"available"}, nil)

	statuses = []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown}
)

// census counts the fleet at each scrape. It leaves out other replicas'
// clusters, so that a sum over replicas is the fleet's figure.
type census struct {
	fleet *Fleet
	shard *shard.Member
}

// tally counts objects by status. No condition counts as Unknown.
type tally map[metav1.ConditionStatus]float64

func (t tally) add(list []metav1.Condition, conditionType string) {
	t[cmp.Or(conditions.Get(list, conditionType).Status, metav1.ConditionUnknown)]++
}

func (census) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- addonsMetric
	descriptions <- clustersMetric
}

func (c census) Collect(metrics chan<- prometheus.Metric) {
	view := c.shard.View()
	clusters, addons := tally{}, map[string]tally{}
	for _, cluster := range c.fleet.Clusters.List() {
		if view.Owns(cluster.Name) {
			clusters.add(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable)
		}
	}
	for _, addon := range c.fleet.Addons.List() {
		if !view.Owns(addon.Namespace) {
			continue
		}
		if addons[addon.Name] == nil {
			addons[addon.Name] = tally{}
		}
		addons[addon.Name].add(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionAvailable)
	}
	for _, status := range statuses {
		metrics <- prometheus.MustNewConstMetric(clustersMetric, prometheus.GaugeValue, clusters[status], string(status))
		for name, counts := range addons {
			metrics <- prometheus.MustNewConstMetric(addonsMetric, prometheus.GaugeValue, counts[status], name, string(status))
		}
	}
}
