// Package harness lets a test run Pennant's built programs against real API
// servers. A test package calls [Main] from TestMain, and its tests then share
// one hub and one managed API server, each started on first use. [NewCluster]
// gives a parallel test its own managed cluster on those two. A test that
// disturbs a server takes its own, from [NewHub] or [NewManaged]. Every helper
// fails the test on an error, and whatever a test starts ends with it.
//
// example_test.go has an example, and CONTRIBUTING.md a guide.
package harness

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"pennant.dev/pennant/devfleet"
)

var fleet *devfleet.Fleet

// Main runs a package's tests on a fleet of their own.
func Main(m *testing.M) {
	klog.SetLogger(logr.Discard()) // Informers complain at length of servers that tests stop.
	var err error
	if fleet, err = devfleet.Start(devfleet.Options{}); err != nil {
		fmt.Fprintln(os.Stderr, "harness:", err)
		os.Exit(1)
	}
	defer fleet.Close()
	m.Run()
}

// Fleet returns the package's fleet, for what the harness has no helper for.
func Fleet(t testing.TB) *devfleet.Fleet {
	t.Helper()
	if fleet == nil {
		t.Fatal("add to this package: func TestMain(m *testing.M) { harness.Main(m) }")
	}
	return fleet
}

// Check fails the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	lastName  atomic.Int64
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// Name returns a new name that recalls the test's. It is short enough for a
// namespace with a suffix.
func Name(t testing.TB) string {
	name := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	return strings.TrimLeft(fmt.Sprintf("%s-%d", strings.Trim(name[:min(len(name), 24)], "-"), lastName.Add(1)), "-")
}

// shared starts a server for the whole package, on first use.
func shared(name string, crds []devfleet.CRDs, controllers ...devfleet.Controller) func() (*Server, error) {
	return sync.OnceValues(func() (*Server, error) {
		server, err := fleet.StartServer(context.Background(), devfleet.ServerOptions{Name: name, CRDs: crds})
		if err == nil && len(controllers) > 0 {
			_, err = server.StartControllers(context.Background(), controllers...)
		}
		return &Server{Server: server, shared: true}, err
	})
}

var (
	sharedHub     = shared("hub", devfleet.HubCRDs())
	sharedManaged = shared("managed", devfleet.ManagedCRDs())
)

// Hub returns the hub that the package's tests share.
func Hub(t testing.TB) *Server {
	t.Helper()
	return use(t, sharedHub)
}

// Managed returns the API server that the package's managed clusters share.
func Managed(t testing.TB) *Server {
	t.Helper()
	return use(t, sharedManaged)
}

func use(t testing.TB, start func() (*Server, error)) *Server {
	t.Helper()
	Fleet(t)
	server, err := start()
	Check(t, err)
	return server
}
