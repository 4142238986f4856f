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
	}, func() float64 { return float64(c.applier.Count().Paused) })
	promauto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "pennant_work_ownership_conflicts", Help: "Manifests that are not applied because their object is somebody else's.",
	}, func() float64 { return float64(c.applier.Count().InConflict) })
	promauto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "pennant_work_truces", Help: "Objects with fields that are left to a controller that kept changing them back.",
	}, func() float64 { return float64(c.applier.Count().InTruce) })
	promauto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "pennant_work_records_without_work", Help: "This agent's AppliedManifestWorks whose work is missing from the hub.",
	}, c.countMissingWorks)
}

func (c *controller) countMissingWorks() (count float64) {
	select {
	case <-c.hub.works.Synced():
	default:
		return 0 // The hub has yet to say what it has.
	}
	for _, r := range c.appliedWorks.List() {
		if _, found := c.hub.work(r.Spec.ManifestWorkName); !found && c.agent.Owns(r) && c.queue.Owns(r.Spec.ManifestWorkName) {
			count++
		}
	}
	return count
}
