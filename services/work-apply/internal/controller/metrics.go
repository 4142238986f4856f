package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var repairs = promauto.NewCounter(prometheus.CounterOpts{
	Name: "pennant_work_repairs_total", Help: "Objects that were put back after someone else changed or deleted them.",
})

// exportMetrics counts only this replica's works, so that sums over replicas are right.
func (c *controller) exportMetrics() {
	promauto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "pennant_work_paused_manifests", Help: "Manifests whose object is paused on the managed cluster.",
	}, c.memory.countPaused)
	promauto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "pennant_work_records_without_work", Help: "This agent's AppliedManifestWorks whose work is missing from the hub.",
	}, c.countRecordsWithoutWork)
}

func (c *controller) countRecordsWithoutWork() (count float64) {
	for _, r := range c.records.List() {
		if _, found := c.hub.work(r.Spec.ManifestWorkName); !found && c.agent.Owns(r) && c.queue.Owns(r.Spec.ManifestWorkName) {
			count++
		}
	}
	return count
}
