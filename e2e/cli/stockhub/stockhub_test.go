// Package stockhub_test runs kubectl-pennant on a hub where stock OCM does all the work.
package stockhub_test

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/stock"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/plugin"
	"pennant.dev/pennant/libs/fixtures"
)

func TestMain(m *testing.M) {
	if err := stock.Isolate(); err != nil {
		log.Fatal(err)
	}
	harness.Main(m)
}

func TestReadCommandsOnStock(t *testing.T) {
	fleet, ctx := harness.Fleet(t), t.Context()
	ocm, err := stock.New(fleet, stock.Options{QPS: 500})
	if errors.Is(err, stock.ErrAbsent) {
		t.Skip(err)
	}
	harness.Check(t, err)
	defer ocm.Close()
	server, err := ocm.StartHub(ctx, "hub")
	harness.Check(t, err)
	hub, managed := &harness.Server{Server: server}, harness.NewServer(t, devfleet.ServerOptions{CRDs: stock.ManagedCRDs()})
	_, registrationErr := ocm.RegistrationController(hub.Admin)
	_, managerErr := ocm.AddonManager(hub.Admin)
	harness.Check(t, errors.Join(registrationErr, managerErr))
	registration, err := ocm.RegistrationAgent(ctx, "cluster1", server, managed.Server)
	harness.Check(t, err)
	_, err = ocm.WorkAgent("cluster1", registration.HubKubeconfig, managed.Admin, "--status-sync-interval=1s")
	harness.Check(t, err)
	const namespace = "open-cluster-management-agent-addon"
	harness.Check(t, managed.EnsureNamespace(ctx, namespace))
	managed.Simulate(t, namespace)

	expect := func(line string, code int, texts ...string) {
		t.Helper()
		plugin.Admin(t, hub).Eventually(strings.Fields(line), code, texts...)
	}

	example, err := os.ReadFile(filepath.Join(fleet.Root, "examples", "hello", "addon.yaml"))
	harness.Check(t, err)
	hub.Apply(t, string(example))
	hub.Put(t, fixtures.MakeAddOn("cluster1", "hello"))
	expect("rollout status hello --timeout=30s", 0, "1/1 cluster")
	expect("status", 0, "hello   1/1")
	expect("why cluster1/hello", 0, "has 1 of 1 pods ready")
	expect("diff hello", 0, "Nothing would change", "Pennant can adopt it")

	managed.Patch(t, ref.Deployment(namespace, "hello"), "metadata: {annotations: {simulator.pennant.dev/state: broken}}")
	expect("status", 1, "cluster1/hello  ProbeUnavailable")
	expect("why cluster1/hello", 1, "▶ ✗", "Deployment "+namespace+"/hello has 0 of 1 pods ready")
}
