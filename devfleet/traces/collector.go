// Package traces receives OTLP from the fleet's services, over gRPC and HTTP on
// loopback, and draws a trace as a waterfall.
package traces

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// The protocols that a Collector speaks.
const (
	GRPC = "grpc"
	HTTP = "http/protobuf"
)

// Collector keeps every span that it is sent.
type Collector struct {
	collectorv1.UnimplementedTraceServiceServer
	address string
	server  *http.Server

	mu    sync.Mutex
	spans Spans
}

// Start listens on a free port until Close.
func Start() (*Collector, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c := &Collector{address: listener.Addr().String()}
	rpc := grpc.NewServer()
	collectorv1.RegisterTraceServiceServer(rpc, c)
	mux := http.NewServeMux()
	mux.Handle("POST /"+collectorv1.TraceService_ServiceDesc.ServiceName+"/", rpc)
	mux.HandleFunc("POST /v1/traces", c.serveHTTP)
	c.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, Protocols: new(http.Protocols)}
	c.server.Protocols.SetHTTP1(true)
	c.server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = c.server.Serve(listener) }() // It ends with Close.
	return c, nil
}

// Close stops listening.
func (c *Collector) Close() { _ = c.server.Close() }

// Env returns the variables that make a service send here, with little delay.
func (c *Collector) Env(protocol string) []string {
	return []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + c.address,
		"OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol,
		"OTEL_BSP_SCHEDULE_DELAY=50",
	}
}

// Spans returns what has arrived, in order of start.
func (c *Collector) Spans() Spans {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(c.spans), func(a, b Span) int { return a.Start.Compare(b.Start) })
}

// Export is OTLP's one method.
func (c *Collector) Export(_ context.Context, request *collectorv1.ExportTraceServiceRequest) (*collectorv1.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		service := attributes(resource.GetResource().GetAttributes())["service.name"]
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				c.spans = append(c.spans, newSpan(service, span))
			}
		}
	}
	return &collectorv1.ExportTraceServiceResponse{}, nil
}

func (c *Collector) serveHTTP(w http.ResponseWriter, r *http.Request) {
	var request collectorv1.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = proto.Unmarshal(body, &request)
	}
	if err == nil {
		_, err = c.Export(r.Context(), &request)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}
