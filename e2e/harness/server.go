package harness

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/simulator"
)

// Server is an API server. Its fields Kube, Addons, Works, Clusters and Dynamic
// are an administrator's clients.
type Server struct {
	*devfleet.Server
	shared   bool
	services sharedServices
}

// NewHub starts a hub for this test alone. That costs seconds of CPU.
func NewHub(t testing.TB) *Server {
	t.Helper()
	return NewServer(t, devfleet.ServerOptions{CRDs: devfleet.HubCRDs()})
}

// NewManaged starts a managed cluster's API server for this test alone.
func NewManaged(t testing.TB) *Server {
	t.Helper()
	return NewServer(t, devfleet.ServerOptions{CRDs: devfleet.ManagedCRDs()})
}

// NewServer starts an API server for this test alone, with only the given CRDs.
func NewServer(t testing.TB, options devfleet.ServerOptions) *Server {
	t.Helper()
	if options.Name == "" {
		options.Name = Name(t)
	}
	server, err := Fleet(t).StartServer(t.Context(), options)
	Check(t, err)
	t.Cleanup(server.Stop)
	return &Server{Server: server}
}

// Stop kills the server. Its data and address are kept for Restart.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	s.mustBePrivate(t)
	s.Server.Stop()
}

// Restart starts the server again, and waits until it is ready.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.mustBePrivate(t)
	Check(t, s.Server.Restart(t.Context()))
}

// Backup copies the server's data, and returns a function that restarts the
// server on that copy.
func (s *Server) Backup(t testing.TB) (restore func()) {
	t.Helper()
	s.mustBePrivate(t)
	backup, err := s.Server.Backup(t.Context())
	Check(t, err)
	return func() {
		t.Helper()
		Check(t, s.Restore(t.Context(), backup))
	}
}

func (s *Server) mustBePrivate(t testing.TB) {
	t.Helper()
	if s.shared {
		t.Fatalf("other tests use the %s API server: take one from NewHub or NewManaged, or cut a proxy", s.Name)
	}
}

// NewNamespace creates a namespace for this test, and returns its name.
func (s *Server) NewNamespace(t testing.TB) string {
	t.Helper()
	name := Name(t)
	Check(t, s.EnsureNamespace(t.Context(), name))
	return name
}

// NewProxy starts a proxy to the server, for a client that the test configures
// itself. The server's CA and tokens hold for the proxy too.
func (s *Server) NewProxy(t testing.TB) *proxy.Proxy {
	t.Helper()
	p, err := proxy.Start(s.Admin.URL, Fleet(t).Certificate())
	Check(t, err)
	t.Cleanup(p.Close)
	return p
}

// Simulate plays the workloads in a namespace, or with "" in all, until the test
// ends or stop is called. Leases are renewed each second.
func (s *Server) Simulate(t testing.TB, namespace string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		simulator.Run(ctx, s.Kube, simulator.Options{
			Namespace: namespace, LeasePeriod: time.Second, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		})
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return stop
}
