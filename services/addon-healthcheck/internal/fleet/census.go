package fleet

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/verdict"
)

var (
	addonsMetric = prometheus.NewDesc("pennant_addons",
		"Add-ons on the clusters that this replica owns, by name and Available status.", []string{"addon", "status"}, nil)
	clustersMetric = prometheus.NewDesc("pennant_clusters",
		"Clusters that this replica owns, by availability.", []string{"available"}, nil)
	problemsMetric = prometheus.NewDesc("pennant_addon_problems",
		`Add-ons that "kubectl pennant status" lists as problems, by name and kind of trouble.`, []string{"addon", "trouble"}, nil)
	warningsMetric = prometheus.NewDesc("pennant_addon_warnings",
		"Add-ons that have a warning, by name.", []string{"addon"}, nil)
	agentsMetric = prometheus.NewDesc("pennant_clusters_with_agent_down",
		"Available clusters on which work-status or work-apply does not run.", nil, nil)

	troubles = []verdict.Trouble{
		verdict.Unavailable, verdict.PartlyAvailable, verdict.RolloutFailed, verdict.Stalled, verdict.Unjudged, verdict.DeletionStuck, verdict.SettingIgnored,
	}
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
	descriptions <- problemsMetric
	descriptions <- warningsMetric
	descriptions <- agentsMetric
}

func (c census) Collect(metrics chan<- prometheus.Metric) {
	view := c.shard.View()
	c.collectAvailability(metrics, view)
	c.collectVerdicts(metrics, view)
}

// collectVerdicts counts as "kubectl pennant status" does: an add-on whose only
// trouble is its cluster's is no problem of its own.
func (c census) collectVerdicts(metrics chan<- prometheus.Metric, view shard.View) {
	now, agentsDown := time.Now(), 0.0
	for _, cluster := range c.fleet.Clusters.List() {
		if view.Owns(cluster.Name) && verdict.OfCluster(cluster).Trouble == verdict.AgentDown {
			agentsDown++
		}
	}
	metrics <- prometheus.MustNewConstMetric(agentsMetric, prometheus.GaugeValue, agentsDown)

	problems, warned := map[string]map[verdict.Trouble]float64{}, map[string]float64{}
	for _, addon := range c.fleet.Addons.List() {
		if !view.Active || !view.Receives(addon, addon.Namespace) {
			continue
		}
		if problems[addon.Name] == nil {
			problems[addon.Name] = map[verdict.Trouble]float64{}
		}
		cluster, _ := c.fleet.Clusters.Get("", addon.Namespace)
		if v := verdict.OfAddOn(addon, cluster, now); !v.OfCluster {
			problems[addon.Name][v.Trouble]++
		}
		if len(verdict.Warnings(addon)) > 0 {
			warned[addon.Name]++
		}
	}
	for name, counts := range problems {
		metrics <- prometheus.MustNewConstMetric(warningsMetric, prometheus.GaugeValue, warned[name], name)
		for _, trouble := range troubles {
			metrics <- prometheus.MustNewConstMetric(problemsMetric, prometheus.GaugeValue, counts[trouble], name, string(trouble))
		}
	}
}

func (c census) collectAvailability(metrics chan<- prometheus.Metric, view shard.View) {
	clusters, addons := tally{}, map[string]tally{}
	for _, cluster := range c.fleet.Clusters.List() {
		if view.Owns(cluster.Name) {
			clusters.add(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable)
		}
	}
	for _, addon := range c.fleet.Addons.List() {
		if !view.Active || !view.Receives(addon, addon.Namespace) {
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
