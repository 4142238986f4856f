package registration_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/signer"
	"pennant.dev/pennant/e2e/harness"
)

const (
	kubeSigner = certificatesv1.KubeAPIServerClientSignerName
	ownSigner  = "example.com/agents"
)

type csr = certificatesv1.CertificateSigningRequest

// request asks for a certificate for the fixture's add-on, as a cluster's registration agent.
func (f *fixture) request(cluster, signerName string, subject addonv1alpha1.Subject) ref.Object {
	f.t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	harness.Check(f.t, err)
	encoded, err := cert.MakeCSR(key, &pkix.Name{CommonName: subject.User, Organization: subject.Groups}, nil, nil)
	harness.Check(f.t, err)
	config := f.hub.Admin.Config()
	// The last group stands in for the right to create requests, which stock grants.
	config.Impersonate = rest.ImpersonationConfig{UserName: ocm + cluster + ":x7k2p", Groups: []string{ocm + cluster, "system:masters"}}
	created, err := kubernetes.NewForConfigOrDie(config).CertificatesV1().CertificateSigningRequests().Create(f.t.Context(), &csr{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "addon-", Labels: map[string]string{
			"open-cluster-management.io/addon-name": f.name, "open-cluster-management.io/cluster-name": f.name,
		}},
		Spec: certificatesv1.CertificateSigningRequestSpec{Request: encoded, SignerName: signerName, Usages: []certificatesv1.KeyUsage{"client auth"}},
	}, metav1.CreateOptions{})
	harness.Check(f.t, err)
	return ref.To("certificates.k8s.io/v1", "CertificateSigningRequest", "", created.Name)
}

func (f *fixture) waitApproved(request ref.Object) {
	f.t.Helper()
	f.hub.WaitCondition(f.t, request, "Approved", "True", "AutoApprovedByHubCSRApprovingController")
}

// waitRefused waits for the Event that gives the reason, and returns the request's status.
func (f *fixture) waitRefused(request ref.Object, reason string) certificatesv1.CertificateSigningRequestStatus {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		events, err := f.hub.Kube.EventsV1().Events("").List(f.t.Context(), metav1.ListOptions{FieldSelector: "regarding.name=" + request.Name})
		if err == nil && !slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool { return strings.Contains(e.Note, reason) }) {
			err = fmt.Errorf("no Event of %s says %q: %v", request, reason, events.Items)
		}
		return err
	})
	return harness.Get[csr](f.t, f.hub, request).Status
}

func (f *fixture) createCA(name string) *x509.CertPool {
	f.t.Helper()
	ca, err := signer.NewCA()
	harness.Check(f.t, err)
	f.hub.Apply(f.t, `{apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {namespace: pennant, name: %s}, stringData: {tls.crt: %q, tls.key: %q}}`,
		name, ca.CertPEM, ca.KeyPEM)
	roots, err := cert.NewPoolFromBytes(ca.CertPEM)
	harness.Check(f.t, err)
	return roots
}

func (f *fixture) waitSigned(request ref.Object, roots *x509.CertPool) {
	f.t.Helper()
	signed := harness.WaitFor(f.t, f.hub, request, func(r *csr) error {
		if len(r.Status.Certificate) == 0 {
			return errors.New("it has no certificate")
		}
		return nil
	})
	chain, err := cert.ParseCertsPEM(signed.Status.Certificate)
	harness.Check(f.t, err)
	_, err = chain[0].Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	harness.Check(f.t, errors.Join(err, equal(f.agent(f.name).User, chain[0].Subject.CommonName)))
}

func TestOnlyTheClustersOwnRequestForTheExactSubjectIsAnswered(t *testing.T) {
	f := newFixture(t, kubeClient(), customSigner(ownSigner, "agents-ca"))
	roots, own := f.createCA("agents-ca"), f.agent(f.name)
	wider := addonv1alpha1.Subject{User: own.User, Groups: append(slices.Clone(own.Groups), "admins")}
	var untouched certificatesv1.CertificateSigningRequestStatus
	for _, signerName := range []string{kubeSigner, ownSigner} {
		harness.Check(t, equal(untouched, f.waitRefused(f.request(f.name+"0", signerName, own), "is not the registration agent")))
		harness.Check(t, equal(untouched, f.waitRefused(f.request(f.name, signerName, wider), "the subject is not exactly")))
		harness.Check(t, equal(untouched, f.waitRefused(f.request(f.name, signerName, f.agent(f.name+"0")), "the subject is not exactly")))
	}
	f.waitApproved(f.request(f.name, kubeSigner, own))
	f.waitSigned(f.request(f.name, ownSigner, own), roots)
	harness.Check(t, equal(6, f.deployer.Metric(t, "pennant_addon_certificate_requests_total", "addon="+f.name, "result=refused")))
	f.waitRegistration("True", "SetPermissionApplied", "")
}

func TestARegistrationInStatusAloneEarnsNoCertificate(t *testing.T) {
	f := newFixture(t, kubeClient())
	f.waitRegistration("True", "", "")
	f.hub.PatchStatus(t, f.addon(), `status: {kubeClientDriver: token, registrations: [{signerName: %s, subject: {user: admin}}]}`, kubeSigner)
	harness.Check(t, equal(nil, f.waitRefused(f.request(f.name, kubeSigner, addonv1alpha1.Subject{User: "admin"}), "subject").Conditions))
	harness.Check(t, equal(nil, f.waitRefused(f.request(f.name, ownSigner, f.agent(f.name)), "no registration with the signer").Conditions))
}

func TestCertificatesAreRenewedWhileAnAddOnIsPaused(t *testing.T) {
	f := newFixture(t, kubeClient())
	f.hub.Patch(t, f.addon(), `metadata: {annotations: {pennant.dev/paused: "true"}}`)
	f.hub.WaitCondition(t, f.addon(), "pennant.dev/Paused", "True", "")
	f.waitApproved(f.request(f.name, kubeSigner, f.agent(f.name)))
}

func TestAFailureToSignShowsOnTheAddOn(t *testing.T) {
	f := newFixture(t, customSigner("example.com/unlisted", "late-ca"))
	f.request(f.name, "example.com/unlisted", f.agent(f.name))
	f.waitRegistration("False", "CertificateFailed", "add the signer to registration.signers")

	f.setRegistration(customSigner(ownSigner, "late-ca, namespace: default"))
	request := f.request(f.name, ownSigner, f.agent(f.name))
	f.waitRegistration("False", "CertificateFailed", `cannot get resource "secrets"`)

	f.setRegistration(customSigner(ownSigner, "late-ca"))
	f.waitRegistration("False", "CertificateFailed", `"late-ca" not found`)
	f.waitSigned(request, f.createCA("late-ca"))
	f.waitRegistration("True", "SetPermissionApplied", "")
}
