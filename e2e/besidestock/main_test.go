// Package besidestock_test runs Pennant beside the real programs of stock OCM,
// from the folder that STOCK_OCM_BIN names. Without it, every test skips.
package besidestock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/stock"
	"pennant.dev/pennant/e2e/harness"
)

func TestMain(m *testing.M) {
	if err := stock.Isolate(); err != nil {
		log.Fatal(err)
	}
	harness.Main(m)
}

// edge is the cluster that has stock's agents.
const edge = "edge"

// stockFleet is a hub and a managed cluster that run stock. All tests share it.
// Its processes end with the test binary.
type stockFleet struct {
	ocm          *stock.OCM
	hub, managed *harness.Server
	auditLog     string

	manager, controller, workAgent *process.Process
	registration                   *stock.Registration
}

var (
	started  sync.Once
	shared   stockFleet
	errStart error
)

func useFleet(t *testing.T) *stockFleet {
	t.Helper()
	if _, err := stock.Find(); errors.Is(err, stock.ErrAbsent) {
		t.Skip(err)
	}
	started.Do(func() { errStart = shared.start(context.Background(), harness.Fleet(t)) })
	harness.Check(t, errStart)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("log of stock's add-on manager:\n%s", process.Tail(shared.manager.Logs(), 15))
		}
	})
	return &shared
}

func (f *stockFleet) start(ctx context.Context, fleet *devfleet.Fleet) (err error) {
	if f.ocm, err = stock.New(fleet, stock.Options{QPS: 500}); err != nil {
		return err
	}
	policy := filepath.Join(fleet.Dir, "audit-policy.yaml")
	f.auditLog = filepath.Join(fleet.Dir, "audit.log")
	if err := os.WriteFile(policy, []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	f.hub, f.managed = &harness.Server{}, &harness.Server{}
	var servers sync.WaitGroup
	var errManaged error
	servers.Go(func() {
		f.managed.Server, errManaged = fleet.StartServer(ctx, devfleet.ServerOptions{Name: "managed", CRDs: stock.ManagedCRDs()})
	})
	f.hub.Server, err = f.ocm.StartHub(ctx, "hub", "--audit-policy-file="+policy, "--audit-log-path="+f.auditLog)
	servers.Wait()
	if err := errors.Join(err, errManaged); err != nil {
		return err
	}
	if f.manager, err = f.ocm.AddonManager(f.hub.Admin); err != nil {
		return err
	}
	if f.controller, err = f.ocm.RegistrationController(f.hub.Admin); err != nil {
		return err
	}
	if f.registration, err = f.ocm.RegistrationAgent(ctx, edge, f.hub.Server, f.managed.Server); err != nil {
		return err
	}
	f.workAgent, err = f.ocm.WorkAgent(edge, f.registration.HubKubeconfig, f.managed.Admin, "--status-sync-interval="+statusInterval.String())
	return err
}

// startAgent runs one of Pennant's agents on edge. Its only way to the hub is the
// client certificate that stock got for that cluster.
func (f *stockFleet) startAgent(t *testing.T, name string) *harness.Service {
	t.Helper()
	cluster := harness.Cluster{Name: edge, AgentNamespace: harness.Name(t), Hub: f.hub, Managed: f.managed}
	agent := cluster.Start(t, name, harness.Mode("beside-ocm"), harness.Args("--hub-kubeconfig="+f.registration.HubKubeconfig))
	t.Cleanup(func() {
		for _, request := range f.requests(t) {
			if request.by(name) && request.ResponseStatus.Code == 403 {
				t.Errorf("a stock cluster lacks a right that %s uses: %s", name, request)
			}
		}
	})
	return agent
}

// deployer returns the addon-deploy that runs for the rest of the package.
func (f *stockFleet) deployer(t *testing.T) *harness.Service {
	t.Helper()
	return f.hub.Shared(t, "addon-deploy", harness.Mode("beside-ocm"), harness.Args("--registration"), harness.Values(
		"registration.enabled=true", "registration.roles={"+agentRole+"}", "registration.signers={example.com/agents}"))
}

// newCluster adds a cluster that has no agents.
func (f *stockFleet) newCluster(t *testing.T) string {
	t.Helper()
	name := harness.Name(t)
	f.hub.Apply(t, `{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: %s},
  spec: {hubAcceptsClient: true, leaseDurationSeconds: 3600}}`, name)
	f.hub.WaitExists(t, ref.To("v1", "Namespace", "", name))
	f.hub.WaitCondition(t, ref.Cluster(name), "HubAcceptedManagedCluster", "True", "")
	return name
}

// without runs act while one of stock's programs is suspended, so that whatever
// happens meanwhile is Pennant's doing.
func without(program *process.Process, act func()) {
	program.Freeze()
	defer program.Thaw()
	act()
}

func equal[T any](want, got T, options ...cmp.Option) error {
	if diff := cmp.Diff(want, got, options...); diff != "" {
		return fmt.Errorf("(-want +got):\n%.6000s", diff)
	}
	return nil
}
