// Package census counts for Prometheus the troubles that no ManagedClusterAddOn
// can show: those of a whole add-on, and works that outlive theirs.
package census

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/shard"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/works"
)

var (
	definitionsMetric = prometheus.NewDesc("pennant_addon_definition_problems",
		"Problems of a ClusterManagementAddOn, which concern no one cluster.", []string{"addon", "trouble"}, nil)
	deletionsMetric = prometheus.NewDesc("pennant_addon_stuck_deletions",
		"Clusters on which the objects of an add-on should have gone, and have not.", []string{"addon"}, nil)
)

// census counts at each scrape, and only what this replica owns.
type census struct {
	hub         *hub.Hub
	shard       *shard.Member
	besideStock bool
}

// Setup registers the metrics.
func Setup(svc *app.Service, h *hub.Hub, besideStock bool) error {
	return prometheus.Register(census{hub: h, shard: svc.Shard, besideStock: besideStock})
}

func (census) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- definitionsMetric
	descriptions <- deletionsMetric
}

func (c census) Collect(metrics chan<- prometheus.Metric) {
	view, now, stuck := c.shard.View(), time.Now(), map[string]float64{}
	for _, definition := range c.hub.Definitions.List() {
		if !view.Owns("fleet/" + definition.Name) {
			continue
		}
		stuck[definition.Name] = 0
		counts := map[verdict.Trouble]float64{verdict.SettingIgnored: 0, verdict.DeletionStuck: 0}
		for _, v := range verdict.OfDefinition(definition, c.besideStock && definition.Annotations[api.ManagedAnnotation] == "true") {
			counts[v.Trouble]++
		}
		for trouble, count := range counts {
			metrics <- prometheus.MustNewConstMetric(definitionsMetric, prometheus.GaugeValue, count, definition.Name, string(trouble))
		}
	}
	counted := map[types.NamespacedName]bool{}
	for _, work := range c.hub.Works.List() {
		if work.DeletionTimestamp == nil {
			continue
		}
		if addon := works.AddOnOf(work); !counted[addon] && view.Owns(addon.Namespace) && verdict.OfRemoval(*work.DeletionTimestamp, "", now).Problem() {
			counted[addon] = true
			stuck[addon.Name]++
		}
	}
	for name, count := range stuck {
		metrics <- prometheus.MustNewConstMetric(deletionsMetric, prometheus.GaugeValue, count, name)
	}
}
