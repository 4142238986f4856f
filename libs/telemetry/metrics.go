package telemetry

import (
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"pennant.dev/pennant/libs/version"
)

// LatencyBuckets are the bounds, in seconds, of every latency histogram.
var LatencyBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60}

var (
	buildInfo = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "pennant_build_info", Help: "Always 1. The labels say what is running.",
	}, []string{"service", "version", "go_version"})
	eventToWrite = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "pennant_event_to_write_seconds", Help: "Time from seeing a change to finishing the first write that it caused.",
		Buckets: LatencyBuckets,
	}, []string{"controller"})
)

// MetricsHandler serves the default Prometheus registry, with exemplars for a
// scraper that asks for OpenMetrics. Services register there with promauto.
func MetricsHandler(service string) http.Handler {
	buildInfo.WithLabelValues(service, version.Version, runtime.Version()).Set(1)
	return promhttp.HandlerFor(prometheus.DefaultGatherer, promhttp.HandlerOpts{EnableOpenMetrics: true})
}
