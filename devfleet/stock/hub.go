package stock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
	"pennant.dev/pennant/devfleet/signer"
)

const (
	hubNamespace = "open-cluster-management-hub"
	addonGroup   = "addon.open-cluster-management.io"
	startTimeout = 5 * time.Minute
)

// HubCRDs returns the CRDs of a stock hub, and Pennant's own.
func HubCRDs() []devfleet.CRDs {
	return []devfleet.CRDs{
		"ocm:addon/v1beta1/*.crd.yaml", "ocm:cluster/v1beta1/*.crd.yaml", "ocm:cluster/v1beta2/*.crd.yaml",
		"ocm:cluster/v1alpha1/*_addonplacementscores.crd.yaml", devfleet.ClusterCRDs, devfleet.WorkCRDs, devfleet.PennantCRDs,
	}
}

// StartHub starts an API server that is ready for stock's controllers: it has
// their CRDs, converts add-ons through stock's webhook, and issues and accepts
// client certificates. args are further flags for kube-apiserver.
func (o *OCM) StartHub(ctx context.Context, name string, args ...string) (*devfleet.Server, error) {
	dir, err := o.newDir("ca")
	if err != nil {
		return nil, err
	}
	ca, err := signer.NewCA()
	if err != nil {
		return nil, err
	}
	caFile := filepath.Join(dir, "client-ca.crt")
	if err := os.WriteFile(caFile, ca.CertPEM, 0o600); err != nil {
		return nil, err
	}
	hub, err := o.fleet.StartServer(ctx, devfleet.ServerOptions{
		Name: name, CRDs: HubCRDs(), Args: append([]string{"--client-ca-file=" + caFile}, args...),
	})
	if err != nil {
		return nil, err
	}
	o.onClose(hub.Stop)
	o.onClose(ca.Serve(hub.Kube))
	if err := hub.EnsureNamespace(ctx, hubNamespace); err != nil {
		return nil, err
	}
	if err := o.startConversion(ctx, hub); err != nil {
		return nil, fmt.Errorf("starting stock's conversion webhook: %w", err)
	}
	return hub, nil
}

// await waits for a check to pass, and gives up at once if the process ends.
func await(ctx context.Context, p *process.Process, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err := devfleet.Until(ctx, func(ctx context.Context) error {
		if !p.Running() {
			return nil
		}
		return check(ctx)
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, process.Tail(p.Logs(), 10))
	}
	return p.Check()
}

// AddonManager runs "addon manager", which holds the core add-on controllers and
// a deployer for each template add-on. It does not wait for it.
func (o *OCM) AddonManager(hub devfleet.Access) (*process.Process, error) {
	dir, err := o.newDir("addon-manager")
	if err != nil {
		return nil, err
	}
	return o.runController(dir, hub, hubNamespace, "addon", "manager")
}

// RegistrationController runs "registration controller", which accepts each
// cluster that the hub's administrator registers. It does not wait for it.
func (o *OCM) RegistrationController(hub devfleet.Access) (*process.Process, error) {
	dir, err := o.newDir("registration-controller")
	if err != nil {
		return nil, err
	}
	return o.runController(dir, hub, hubNamespace, "registration", "controller",
		"--feature-gates=ManagedClusterAutoApproval=true", "--cluster-auto-approval-users=admin")
}

// PlacementController runs "placement controller", from a fourth binary in the folder
// that [Find] returns. It does not wait for it.
func (o *OCM) PlacementController(hub devfleet.Access) (*process.Process, error) {
	dir, err := o.newDir("placement")
	if err != nil {
		return nil, err
	}
	return o.runController(dir, hub, hubNamespace, "placement", "controller")
}
