package stock

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
	"pennant.dev/pennant/devfleet/ref"
)

// webhook is a running "webhook-server".
type webhook struct {
	*process.Process
	url string
}

// startWebhook runs a binary's webhook server with the fleet's certificate, and waits until it listens.
func (o *OCM) startWebhook(ctx context.Context, hub *devfleet.Server, binary string, args ...string) (webhook, error) {
	dir, errDir := o.newDir(binary + "-webhook")
	key, errKey := x509.MarshalPKCS8PrivateKey(o.fleet.Certificate().PrivateKey)
	listen, errPort := freePort()
	if err := errors.Join(errDir, errKey, errPort); err != nil {
		return webhook{}, err
	}
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "tls.crt"), hub.Admin.CA, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
	); err != nil {
		return webhook{}, err
	}
	server, err := o.run(dir, binary, append([]string{
		"webhook-server", "--kubeconfig=" + hub.Kubeconfig, "--certdir=" + dir, "--port=" + listen, "--metrics-port=0", "--health-probe-port=0",
	}, args...)...)
	if err != nil {
		return webhook{}, err
	}
	address, dialer := "127.0.0.1:"+listen, tls.Dialer{Config: &tls.Config{RootCAs: x509.NewCertPool()}}
	dialer.Config.RootCAs.AppendCertsFromPEM(hub.Admin.CA)
	return webhook{server, "https://" + address}, await(ctx, server, func(ctx context.Context) error {
		connection, err := dialer.DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

func (o *OCM) startConversion(ctx context.Context, hub *devfleet.Server) error {
	server, err := o.startWebhook(ctx, hub, "addon")
	if err != nil {
		return err
	}
	conversion := fmt.Sprintf(`spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1],
  clientConfig: {url: "%s/convert", caBundle: %q}}}}`, server.url, base64.StdEncoding.EncodeToString(hub.Admin.CA))
	for _, resource := range []string{"managedclusteraddons", "clustermanagementaddons"} {
		crd := ref.To("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", resource+"."+addonGroup)
		if err := hub.Patch(ctx, crd, conversion); err != nil {
			return err
		}
	}
	// Only the webhook keeps a field that v1alpha1 lacks.
	return await(ctx, server.Process, func(ctx context.Context) error {
		stored, err := rehearse(ctx, hub, "clustermanagementaddons", `{apiVersion: `+addonGroup+`/v1beta1, kind: ClusterManagementAddOn,
  metadata: {name: probe}, spec: {defaultConfigs: [{resource: configmaps, name: probe}]}}`)
		if err != nil {
			return err
		}
		if spec, _ := stored.Object["spec"].(map[string]any); spec["defaultConfigs"] == nil {
			return errors.New("the hub does not convert yet")
		}
		return nil
	})
}

// StartAdmission puts stock's admission webhooks for clusters, their sets and works in force,
// as the checkout that [FindTree] returns configures them. It turns on the gate
// NilExecutorValidating, so that whoever writes any work needs the verb execute-as.
func (o *OCM) StartAdmission(ctx context.Context, hub *devfleet.Server) error {
	for _, component := range []struct{ binary, gates, resource, invalid string }{
		{"registration", "DefaultClusterSet=true", "managedclusters",
			`{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: probe}, spec: {managedClusterClientConfigs: [{url: "http://no.tls"}]}}`},
		{"work", "NilExecutorValidating=true", "manifestworks",
			`{apiVersion: work.open-cluster-management.io/v1, kind: ManifestWork, metadata: {namespace: default, name: empty}, spec: {}}`},
	} {
		server, err := o.startWebhook(ctx, hub, component.binary, "--feature-gates="+component.gates)
		if err == nil {
			err = register(ctx, hub, component.binary, server.url)
		}
		if err == nil {
			err = await(ctx, server.Process, func(ctx context.Context) error {
				if _, err := rehearse(ctx, hub, component.resource, component.invalid); !strings.Contains(fmt.Sprint(err), "denied the request") {
					return errors.Join(errors.New("it does not refuse an invalid object yet"), err)
				}
				return nil
			})
		}
		if err != nil {
			return fmt.Errorf("starting stock's %s webhook: %w", component.binary, err)
		}
	}
	return nil
}

// register applies a component's webhook configurations, with a URL in the place of their Service.
func register(ctx context.Context, hub *devfleet.Server, component, url string) error {
	ca, port := base64.StdEncoding.EncodeToString(hub.Admin.CA), map[string]int{"Port": 443}
	configurations, err := render("cluster-manager/hub/"+component+"/webhook-*configuration.yaml", map[string]any{
		"ClusterManagerNamespace": hubNamespace, "Labels": map[string]string{},
		"RegistrationWebhook": port, "RegistrationAPIServiceCABundle": ca, "WorkWebhook": port, "WorkAPIServiceCABundle": ca,
	})
	if err != nil {
		return err
	}
	for _, configuration := range configurations {
		hooks, _ := configuration.Object["webhooks"].([]any)
		for _, hook := range hooks {
			if fields, ok := hook.(map[string]any); ok {
				path, _, _ := unstructured.NestedString(fields, "clientConfig", "service", "path")
				fields["clientConfig"] = map[string]any{"url": url + path, "caBundle": ca}
			}
		}
	}
	return hub.Apply(ctx, configurations...)
}

// rehearse creates an object as a dry run, in the very version that it names.
func rehearse(ctx context.Context, hub *devfleet.Server, resource, document string) (*unstructured.Unstructured, error) {
	objects, err := devfleet.Decode(document)
	if err != nil {
		return nil, err
	}
	object := objects[0]
	client := hub.Dynamic.Resource(object.GroupVersionKind().GroupVersion().WithResource(resource)).Namespace(object.GetNamespace())
	return client.Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}
