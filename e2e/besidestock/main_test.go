// Package besidestock_test runs Pennant beside the real programs of stock OCM,
// from the folder that STOCK_OCM_BIN names, with the roles and webhooks of the
// checkout that STOCK_OCM_SRC names. Without both, every test skips.
package besidestock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/stock"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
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
	*stockCluster
	fleet    *devfleet.Fleet
	ocm      *stock.OCM
	hub      *harness.Server
	auditLog string

	manager, controller *process.Process
}

// stockCluster is a managed cluster whose agents are stock's, with the klusterlet's roles.
type stockCluster struct {
	cluster      string
	managed      *harness.Server
	klusterlet   stock.Klusterlet
	registration *stock.Registration
	workAgent    *process.Process
}

var (
	started  sync.Once
	shared   stockFleet
	errStart error
)

func useFleet(t *testing.T) *stockFleet {
	t.Helper()
	_, errBinaries := stock.Find()
	_, errTree := stock.FindTree()
	if err := errors.Join(errBinaries, errTree); errors.Is(err, stock.ErrAbsent) || errors.Is(err, stock.ErrNoTree) {
		t.Skip(err)
	}
	started.Do(func() { errStart = shared.start(context.Background(), harness.Fleet(t)) })
	harness.Check(t, errStart)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("log of stock's add-on manager:\n%s", process.Tail(shared.manager.Logs(), 15))
			t.Logf("log of stock's work agent:\n%s", process.Tail(shared.workAgent.Logs(), 15))
		}
	})
	return &shared
}

func (f *stockFleet) start(ctx context.Context, fleet *devfleet.Fleet) (err error) {
	if f.ocm, err = stock.New(fleet, stock.Options{QPS: 500}); err != nil {
		return err
	}
	policy := filepath.Join(fleet.Dir, "audit-policy.yaml")
	f.fleet, f.hub, f.auditLog = fleet, &harness.Server{}, filepath.Join(fleet.Dir, "audit.log")
	if err := os.WriteFile(policy, []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	if f.hub.Server, err = f.ocm.StartHub(ctx, "hub", "--audit-policy-file="+policy, "--audit-log-path="+f.auditLog); err != nil {
		return err
	}
	if err := f.ocm.StartAdmission(ctx, f.hub.Server); err != nil {
		return err
	}
	var errs [4]error
	f.manager, errs[0] = f.ocm.AddonManager(f.hub.Admin)
	f.controller, errs[1] = f.ocm.RegistrationController(f.hub.Admin)
	_, errs[2] = f.ocm.PlacementController(f.hub.Admin)
	_, errs[3] = f.hub.StartControllers(ctx, devfleet.GarbageCollector)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	f.stockCluster, err = f.join(ctx, edge)
	return err
}

// join starts an API server with a klusterlet, and waits until its cluster is available.
func (f *stockFleet) join(ctx context.Context, name string) (_ *stockCluster, err error) {
	c := &stockCluster{cluster: name, managed: &harness.Server{}}
	if c.managed.Server, err = f.fleet.StartServer(ctx, devfleet.ServerOptions{Name: name, CRDs: stock.ManagedCRDs()}); err != nil {
		return nil, err
	}
	if _, err = c.managed.StartControllers(ctx, devfleet.ClusterRoleAggregation, devfleet.GarbageCollector); err != nil {
		return nil, err
	}
	if c.klusterlet, err = stock.InstallKlusterlet(ctx, c.managed.Server); err != nil {
		return nil, err
	}
	if c.registration, err = f.ocm.RegistrationAgentAs(ctx, name, f.hub.Server, c.managed.Server, c.klusterlet.Registration); err != nil {
		return nil, err
	}
	c.workAgent, err = f.ocm.WorkAgent(name, c.registration.HubKubeconfig, c.klusterlet.Work, "--status-sync-interval="+statusInterval.String())
	return c, err
}

// startAgent runs one of Pennant's agents on a cluster. Its only way to the hub is the
// client certificate that stock got for that cluster.
func (f *stockFleet) startAgent(t *testing.T, on *stockCluster, name string) *harness.Service {
	t.Helper()
	cluster := harness.Cluster{Name: on.cluster, AgentNamespace: harness.Name(t), Hub: f.hub, Managed: on.managed}
	agent := cluster.Start(t, name, harness.Mode("beside-ocm"), harness.Args("--hub-kubeconfig="+on.registration.HubKubeconfig))
	t.Cleanup(func() {
		for _, request := range f.requests(t, name+"/") {
			// chart-release asks for a Secret until addon-deploy has let it read that one.
			if request.by(name) && request.ResponseStatus.Code == 403 && request.ObjectRef.Resource != "secrets" {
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
	f.hub.Put(t, fixtures.MakeCluster(name).Merge("spec: {leaseDurationSeconds: 3600}"))
	f.hub.WaitExists(t, ref.To("v1", "Namespace", "", name))
	f.hub.WaitCondition(t, ref.Cluster(name), "HubAcceptedManagedCluster", "True", "")
	return name
}

// pennant waits until the plugin gives an exit code and says the texts.
func (f *stockFleet) pennant(t *testing.T, code int, args string, texts ...string) {
	t.Helper()
	binary, err := f.fleet.Binary("kubectl-pennant")
	harness.Check(t, err)
	harness.Eventually(t, func() error {
		cmd := exec.CommandContext(t.Context(), binary, append(strings.Fields(args), "--kubeconfig", f.hub.Kubeconfig)...)
		output, _ := cmd.CombinedOutput() // The exit code says it all.
		if got := cmd.ProcessState.ExitCode(); got != code {
			return fmt.Errorf("%s exits with %d, not %d:\n%s", args, got, code, output)
		}
		return harness.Contains(strings.Join(strings.Fields(string(output)), " "), texts...)
	})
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
