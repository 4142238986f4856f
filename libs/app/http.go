package app

import (
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"time"

	"pennant.dev/pennant/libs/telemetry"
)

func listen(o *options) (net.Listener, error) {
	listener, err := net.Listen("tcp", o.httpAddress)
	if err != nil {
		return nil, fmt.Errorf("--http-address: %w: choose another address", err)
	}
	return listener, nil
}

// seatOf names a port. A container keeps its pod's host name and network when it is restarted,
// and having the port proves that the process before it has ended.
func seatOf(listener net.Listener) []string {
	host, _ := os.Hostname()
	network, _ := os.Readlink("/proc/self/ns/net") // Only Linux has more than one.
	return []string{host, network, listener.Addr().String()}
}

// serve starts the probes and metrics.
func serve(listener net.Listener, o *options, svc *Service) *http.Server {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", telemetry.MetricsHandler(svc.Name))
	// A restart cures no API server, so liveness does not depend on one.
	mux.Handle("GET /healthz", probe(func() error { return nil }))
	mux.Handle("GET /readyz", probe(svc.ready))
	if o.profiling {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}

	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // It ends with Close; a failure before that fails the probes.
	return server
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
