package besidestock_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/cert"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/signer"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func (a *addOn) kubeconfigSecret() ref.Object {
	return ref.To("v1", "Secret", a.name, a.name+"-hub-kubeconfig")
}

// waitHubAccess waits until the credential that stock's agent stored for the
// add-on works in its cluster's hub namespace, and checks that it does in no other.
func (a *addOn) waitHubAccess(cluster string) {
	a.t.Helper()
	harness.WaitFor(a.t, a.managed, a.kubeconfigSecret(), func(secret *corev1.Secret) error {
		config := a.hub.Admin.Config()
		config.BearerToken, config.CertData, config.KeyData = string(secret.Data["token"]), secret.Data["tls.crt"], secret.Data["tls.key"]
		agent, err := kubernetes.NewForConfig(config)
		if err != nil {
			return err
		}
		if _, err := agent.CoreV1().ConfigMaps("default").List(a.t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
			return fmt.Errorf("reading another namespace is not forbidden: %w", err)
		}
		_, err = agent.CoreV1().ConfigMaps(cluster).List(a.t.Context(), metav1.ListOptions{})
		return err
	})
}

func TestAnAgentGetsItsCertificatesThroughStocksRegistrationAgent(t *testing.T) {
	t.Parallel()
	a := newAddOn(t)
	ca, err := signer.NewCA()
	harness.Check(t, err)
	a.hub.Put(t, fixtures.MakeSecret("pennant", "agents-ca").Merge("type: kubernetes.io/tls").Data("tls.crt", string(ca.CertPEM)).Data("tls.key", string(ca.KeyPEM)))
	a.managed.Simulate(t, a.name)
	a.setTemplate("agent:1", kubeClient, ownSigner)
	a.define(true, false)
	a.place(edge)

	a.waitRunning("agent:1")
	a.waitHubAccess(edge)
	roots, err := cert.NewPoolFromBytes(ca.CertPEM)
	harness.Check(t, err)
	harness.WaitFor(t, a.managed, ref.To("v1", "Secret", a.name, a.name+"-example.com-agents-client-cert"), func(secret *corev1.Secret) error {
		pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
		if err == nil {
			_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
		}
		return err
	})
	a.settle(t, a.name)
}

func TestAnAgentGetsATokenWhereItsClusterUsesThem(t *testing.T) {
	t.Parallel()
	a := newAddOn(t)
	cluster := harness.Name(t)
	agent, err := a.ocm.RegistrationAgentAs(t.Context(), cluster, a.hub.Server, a.managed.Server, a.klusterlet.Registration, "--addon-kubeclient-registration-auth=token")
	harness.Check(t, err)
	defer agent.Kill()
	a.setTemplate("agent:1", kubeClient)
	a.define(true, false)
	a.place(cluster)

	a.waitHubAccess(cluster)
	if len(harness.Get[corev1.Secret](t, a.managed, a.kubeconfigSecret()).Data["token"]) == 0 {
		t.Error("the credential is no token")
	}
	a.settle(t, a.name)
}
