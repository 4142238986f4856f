package queue

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/client-go/util/workqueue"

	"pennant.dev/pennant/libs/telemetry"
)

var (
	reconciles = counter("pennant_reconciles_total", "Reconciles, by result: success, stale, error or panic.", "controller", "result")
	handovers  = counter("pennant_shard_handovers_total", "Keys that this replica gained or lost.", "controller", "direction")

	adds       = counter("workqueue_adds_total", "Keys added to the queue.", "name")
	retries    = counter("workqueue_retries_total", "Keys added for later, by a timer or a retry.", "name")
	depth      = gauge("workqueue_depth", "Keys that wait for a worker.")
	unfinished = gauge("workqueue_unfinished_work_seconds", "Time spent so far by the reconciles in flight.")
	longest    = gauge("workqueue_longest_running_processor_seconds", "Time spent so far by the oldest reconcile in flight.")
	waited     = histogram("workqueue_queue_duration_seconds", "Time that a key waited for a worker.")
	worked     = histogram("workqueue_work_duration_seconds", "Time that a reconcile took.")
)

// exportMetrics starts the queue's series at zero, so that a first error shows as
// an increase, and counts its keys at each scrape until stop is called.
func (q *Queue[K]) exportMetrics() (stop func()) {
	for _, outcome := range []string{outcomeSuccess, outcomeStale, outcomeError, outcomePanic} {
		reconciles.WithLabelValues(q.controller.Name, outcome)
	}
	owned := promauto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "pennant_shard_owned_keys", Help: "Keys that this replica owns.",
		ConstLabels: prometheus.Labels{"controller": q.controller.Name},
	}, func() (count float64) {
		view := q.shard.View()
		for _, key := range q.controller.Keys() {
			if q.ownsIn(view, key) {
				count++
			}
		}
		return count
	})
	return func() { prometheus.Unregister(owned) }
}

type workqueueMetrics struct{}

func (workqueueMetrics) NewDepthMetric(name string) workqueue.GaugeMetric {
	return depth.WithLabelValues(name)
}

func (workqueueMetrics) NewAddsMetric(name string) workqueue.CounterMetric {
	return adds.WithLabelValues(name)
}

func (workqueueMetrics) NewLatencyMetric(name string) workqueue.HistogramMetric {
	return waited.WithLabelValues(name)
}

func (workqueueMetrics) NewWorkDurationMetric(name string) workqueue.HistogramMetric {
	return worked.WithLabelValues(name)
}

func (workqueueMetrics) NewUnfinishedWorkSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return unfinished.WithLabelValues(name)
}

func (workqueueMetrics) NewLongestRunningProcessorSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return longest.WithLabelValues(name)
}

func (workqueueMetrics) NewRetriesMetric(name string) workqueue.CounterMetric {
	return retries.WithLabelValues(name)
}

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func gauge(name, help string) *prometheus.GaugeVec {
	return promauto.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"name"})
}

func histogram(name, help string) *prometheus.HistogramVec {
	return promauto.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: telemetry.LatencyBuckets}, []string{"name"})
}
