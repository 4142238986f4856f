package stock

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
	"pennant.dev/pennant/devfleet/ref"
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
		devfleet.ClusterCRDs, devfleet.WorkCRDs, devfleet.PennantCRDs,
	}
}

// StartHub starts an API server that is ready for stock's controllers: it has
// their CRDs, converts add-ons through stock's webhook, and issues and accepts
// client certificates. args are further flags for kube-apiserver.
func (o *OCM) StartHub(ctx context.Context, name string, args ...string) (*devfleet.Server, error) {
	dir, err := o.newDir("webhook")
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
	if err := o.startConversion(ctx, dir, hub); err != nil {
		return nil, fmt.Errorf("starting stock's conversion webhook: %w", err)
	}
	return hub, nil
}

func (o *OCM) startConversion(ctx context.Context, dir string, hub *devfleet.Server) error {
	key, err := x509.MarshalPKCS8PrivateKey(o.fleet.Certificate().PrivateKey)
	if err != nil {
		return err
	}
	listen, err := freePort()
	if err = errors.Join(err,
		os.WriteFile(filepath.Join(dir, "tls.crt"), hub.Admin.CA, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
	); err != nil {
		return err
	}
	webhook, err := o.run(dir, "addon", "webhook-server",
		"--kubeconfig="+hub.Kubeconfig, "--certdir="+dir, "--port="+listen, "--metrics-port=0", "--health-probe-port=0")
	if err != nil {
		return err
	}
	conversion := fmt.Sprintf(`spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1],
  clientConfig: {url: "https://127.0.0.1:%s/convert", caBundle: %q}}}}`, listen, base64.StdEncoding.EncodeToString(hub.Admin.CA))
	for _, resource := range []string{"managedclusteraddons", "clustermanagementaddons"} {
		crd := ref.To("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", resource+"."+addonGroup)
		if err := hub.Patch(ctx, crd, conversion); err != nil {
			return err
		}
	}
	return awaitConversion(ctx, hub, webhook)
}

// awaitConversion waits until a dry run keeps a field that v1alpha1 lacks, which
// takes the webhook.
func awaitConversion(ctx context.Context, hub *devfleet.Server, webhook *process.Process) error {
	probes, err := devfleet.Decode(`{apiVersion: ` + addonGroup + `/v1beta1, kind: ClusterManagementAddOn,
  metadata: {name: probe}, spec: {defaultConfigs: [{resource: configmaps, name: probe}]}}`)
	if err != nil {
		return err
	}
	resource := hub.Dynamic.Resource(schema.GroupVersionResource{Group: addonGroup, Version: "v1beta1", Resource: "clustermanagementaddons"})
	return await(ctx, webhook, func(ctx context.Context) error {
		stored, err := resource.Create(ctx, probes[0], metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil {
			return err
		}
		if spec, _ := stored.Object["spec"].(map[string]any); spec["defaultConfigs"] == nil {
			return errors.New("the hub does not convert yet")
		}
		return nil
	})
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
