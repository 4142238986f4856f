package app

import (
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"pennant.dev/pennant/libs/telemetry"
)

// serve starts the probes and metrics, and returns the address that it got.
func serve(o *options, svc *Service) (*http.Server, string, error) {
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

	listener, err := net.Listen("tcp", o.httpAddress)
	if err != nil {
		return nil, "", fmt.Errorf("--http-address: %w: choose another address", err)
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // It ends with Close; a failure before that fails the probes.
	return server, listener.Addr().String(), nil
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
