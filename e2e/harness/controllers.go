package harness

import (
	"testing"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
)

// CollectGarbage runs Kubernetes' own garbage collector and namespace controller
// on the server, and any further controllers, until the test ends or stop is
// called. They act on the whole server, so it must be the test's own.
func (s *Server) CollectGarbage(t testing.TB, more ...devfleet.Controller) (stop func()) {
	t.Helper()
	s.mustBePrivate(t)
	p, err := s.StartControllers(t.Context(), append(collectors(), more...)...)
	Check(t, err)
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("log of the controllers of %s:\n%s", s.Name, process.Tail(p.Logs(), 20))
		}
	})
	return p.Kill
}

func collectors() []devfleet.Controller {
	return []devfleet.Controller{devfleet.GarbageCollector, devfleet.NamespaceController}
}

var (
	collectedHub     = shared("collected-hub", devfleet.HubCRDs(), allControllers()...)
	collectedManaged = shared("collected-managed", devfleet.ManagedCRDs(), allControllers()...)
)

func allControllers() []devfleet.Controller {
	return append(collectors(), devfleet.ClusterRoleAggregation, devfleet.TTLAfterFinished)
}

// CollectedHub returns a second hub that the package's tests share. It has the
// garbage collector, and the controllers for namespaces, aggregated ClusterRoles
// and finished Jobs.
func CollectedHub(t testing.TB) *Server {
	t.Helper()
	return use(t, collectedHub)
}

// CollectedManaged is to Managed what CollectedHub is to Hub.
func CollectedManaged(t testing.TB) *Server {
	t.Helper()
	return use(t, collectedManaged)
}
