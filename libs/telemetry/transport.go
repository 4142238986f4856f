package telemetry

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

var (
	requests = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "rest_client_requests_total", Help: "Requests to API servers.",
	}, []string{"code", "method", "host"})
	requestDuration = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "rest_client_request_duration_seconds", Help: "Time until an API server answered, watches aside.",
		Buckets: LatencyBuckets,
	}, []string{"verb", "host"})
	conflicts = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "pennant_api_conflicts_total", Help: "Writes that an API server refused with 409.",
	}, []string{"server", "resource"})
	openWatches = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "pennant_open_watches", Help: "Watches that are open now.",
	}, []string{"server", "resource"})
)

// Transport measures the requests to one API server, such as "hub", and adds
// those of a reconcile to its trace.
func Transport(server string, next http.RoundTripper) http.RoundTripper {
	return &transport{server: server, next: next}
}

type transport struct {
	server string
	next   http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	start := time.Now()
	resp, err := t.next.RoundTrip(req)
	status, code := 0, "<error>"
	if err == nil {
		status, code = resp.StatusCode, strconv.Itoa(resp.StatusCode)
	}
	requests.WithLabelValues(code, req.Method, req.URL.Host).Inc()
	resource := resourceIn(req.URL.Path)

	if req.Method == http.MethodGet && req.URL.Query().Get("watch") == "true" {
		if status == http.StatusOK {
			gauge := openWatches.WithLabelValues(t.server, resource)
			gauge.Inc()
			resp.Body = &watchBody{ReadCloser: resp.Body, closed: sync.OnceFunc(gauge.Dec)}
		}
		return resp, err
	}

	requestDuration.WithLabelValues(req.Method, req.URL.Host).Observe(time.Since(start).Seconds())
	if status == http.StatusConflict {
		conflicts.WithLabelValues(t.server, resource).Inc()
	}
	if tracing() {
		recordCall(req.Context(), &step{
			name: req.Method + " " + resource, kind: trace.SpanKindClient, start: start, end: time.Now(), err: err,
			attributes: []attribute.KeyValue{
				attribute.String("pennant.server", t.server),
				attribute.String("http.request.method", req.Method),
				attribute.String("url.path", req.URL.Path),
				attribute.Int("http.response.status_code", status),
			},
		})
	}
	return resp, err
}

// recordCall gives a request its own span, unless the patcher has made one.
func recordCall(ctx context.Context, call *step) {
	if w, ok := ctx.Value(writeKey{}).(*Write); ok {
		w.step.attributes = call.attributes
		return
	}
	if r := reconcileFrom(ctx); r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.steps) < maxCalls {
			r.steps = append(r.steps, call)
		}
	}
}

// resourceIn returns the resource that an API path names, or "discovery".
func resourceIn(path string) string {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	for i, part := range parts { // A proxy may put a prefix before the API's root.
		var rest []string
		switch part {
		case "api":
			rest = parts[min(i+2, len(parts)):]
		case "apis":
			rest = parts[min(i+3, len(parts)):]
		default:
			continue
		}
		if len(rest) > 2 && rest[0] == "namespaces" && rest[2] != "status" && rest[2] != "finalize" {
			return rest[2]
		}
		if len(rest) > 0 {
			return rest[0]
		}
		break
	}
	return "discovery"
}

type watchBody struct {
	io.ReadCloser
	closed func()
}

func (b *watchBody) Close() error {
	b.closed()
	return b.ReadCloser.Close()
}
