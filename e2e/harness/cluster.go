package harness

import (
	"testing"

	"pennant.dev/pennant/devfleet"
)

// Cluster is a managed cluster that has joined a hub. Several can live on one
// managed API server, where they share whatever is cluster-scoped.
type Cluster struct {
	// Name is also that of its namespace on the hub, and of a namespace on the
	// managed server for the test's own objects.
	Name string
	// AgentNamespace is where its agents run.
	AgentNamespace string
	Hub, Managed   *Server
	// Identity is its access to the hub.
	Identity devfleet.Access
}

// NewCluster joins a new cluster on the shared managed server to the shared hub.
func NewCluster(t testing.TB) *Cluster {
	t.Helper()
	Fleet(t)
	go func() { _, _ = sharedManaged() }() // Start both at once.
	return Hub(t).Join(t, Managed(t))
}

// Join joins a new cluster to this hub. For a test of the hub alone, managed
// may be nil.
func (s *Server) Join(t testing.TB, managed *Server) *Cluster {
	t.Helper()
	return s.JoinAs(t, Name(t), managed)
}

// JoinAs is Join for a cluster with a given name.
func (s *Server) JoinAs(t testing.TB, name string, managed *Server) *Cluster {
	t.Helper()
	identity, err := s.Server.Join(t.Context(), name)
	Check(t, err)
	if managed != nil && managed != s {
		Check(t, managed.EnsureNamespace(t.Context(), name))
	}
	return &Cluster{Name: name, AgentNamespace: name + "-agent", Hub: s, Managed: managed, Identity: identity}
}
