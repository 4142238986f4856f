package objectwatch

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var polled = promauto.NewGaugeVec(prometheus.GaugeOpts{
	Name: "pennant_polled_resources", Help: "Watches that could not be opened, so that their objects are polled.",
}, []string{"resource", "reason"})

func countPolled(resource schema.GroupVersionResource, why fallback, delta float64) {
	if why != noFallback {
		polled.WithLabelValues(resource.GroupResource().String(), string(why)).Add(delta)
	}
}
