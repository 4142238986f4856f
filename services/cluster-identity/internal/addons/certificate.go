package addons

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/cluster-identity/internal/hublink"
)

const (
	// askedAnnotation says when a Secret's certificate was asked for, on the cluster's clock.
	askedAnnotation = api.Group + "/asked-at"
	// overdue is how long a request may wait before the add-on's status says so.
	overdue = 30 * time.Second
)

// request is a certificate request that has no answer yet. If it is forgotten, as at a
// restart, another is made, and Kubernetes deletes the first.
type request struct {
	name    string
	key     []byte
	subject string
	asked   time.Time
}

func (c *controller) keepCertificate(ctx context.Context, addon *addOn, secret *corev1.Secret, registration addonv1alpha1.RegistrationConfig, session *hublink.Session) outcome {
	failed := func(message string) metav1.Condition {
		return conditions.False(api.CertificateRotated, "ClientCertificateUpdateFailed", message)
	}
	if hosted(addon) {
		return outcome{condition: failed(notHosted)}
	}
	now := time.Now()
	subject := pkix.Name{CommonName: registration.Subject.User, Organization: registration.Subject.Groups, OrganizationalUnit: registration.Subject.OrganizationUnits}
	if live, exists := c.secrets.Get(secret.Namespace, secret.Name); exists {
		if due := c.due(live, subject, now); now.Before(due) {
			return outcome{condition: conditions.True(api.CertificateRotated, "ClientCertificateUpdated", "The add-on's certificates are up to date."), recheck: due}
		}
	}

	waiting, err := c.obtain(ctx, addon, secret, registration.SignerName, subject, session)
	switch {
	case apierrors.IsConflict(err):
		return outcome{err: err}
	case err != nil:
		return outcome{condition: failed(err.Error()), err: err}
	case waiting == nil:
		return outcome{} // The Secret's change brings the add-on back here.
	}
	// The cluster has no right to watch, which would show it the requests of others.
	age := now.Sub(waiting.asked)
	o := outcome{recheck: now.Add(min(max(age, 200*time.Millisecond), overdue))}
	if age >= overdue {
		o.condition = failed(fmt.Sprintf(`addon-deploy has not signed the request: on the hub, see "kubectl describe csr %s"`, waiting.name))
	}
	return o
}

// due is now for a certificate that cannot be used.
func (c *controller) due(secret *corev1.Secret, subject pkix.Name, now time.Time) time.Time {
	asked, _ := time.Parse(time.RFC3339Nano, secret.Annotations[askedAnnotation]) // Without it, renewal is long overdue.
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil || describe(pair.Leaf.Subject) != describe(subject) {
		return now
	}
	return c.policy.Due(asked, pair.Leaf.NotAfter.Sub(pair.Leaf.NotBefore), now)
}

// describe ignores the order of names, which encoding changes.
func describe(name pkix.Name) string {
	return fmt.Sprintf("%q %q %q", name.CommonName, sets.List(sets.New(name.Organization...)), sets.List(sets.New(name.OrganizationalUnit...)))
}

// obtain takes one step toward a new certificate, and returns the request if that is still waited for.
func (c *controller) obtain(ctx context.Context, addon *addOn, secret *corev1.Secret, signer string, subject pkix.Name, session *hublink.Session) (*request, error) {
	stored, _ := c.pending.Load(secret.Name)
	r, _ := stored.(*request)
	if r == nil || r.subject != describe(subject) {
		r, err := c.ask(ctx, addon, signer, subject, session)
		if err != nil {
			return nil, fmt.Errorf("asking the hub for a certificate of %s: %w", signer, err)
		}
		c.pending.Store(secret.Name, r)
		return r, nil
	}
	csr, err := session.Kube.CertificatesV1().CertificateSigningRequests().Get(ctx, r.name, metav1.GetOptions{})
	if err != nil {
		if apierrors.IsNotFound(err) {
			c.pending.Delete(secret.Name)
		}
		return nil, fmt.Errorf("reading the request %s: %w", r.name, err)
	}
	if slices.ContainsFunc(csr.Status.Conditions, func(c certificatesv1.CertificateSigningRequestCondition) bool {
		return c.Type != certificatesv1.CertificateApproved
	}) {
		return nil, fmt.Errorf("the request %s was denied, or has failed: delete it on the hub to ask again", r.name)
	} else if len(csr.Status.Certificate) == 0 {
		return r, nil
	}
	secret.Data = map[string][]byte{corev1.TLSCertKey: csr.Status.Certificate, corev1.TLSPrivateKeyKey: r.key}
	secret.Annotations[askedAnnotation] = r.asked.UTC().Format(time.RFC3339Nano)
	if err = c.put(ctx, secret); err == nil {
		c.pending.Delete(secret.Name)
	}
	return nil, err
}

func (c *controller) ask(ctx context.Context, addon *addOn, signer string, subject pkix.Name, session *hublink.Session) (*request, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	r := &request{subject: describe(subject), asked: time.Now()}
	if r.key, err = keyutil.MarshalPrivateKeyToPEM(key); err != nil {
		return nil, err
	}
	encoded, err := cert.MakeCSRFromTemplate(key, &x509.CertificateRequest{Subject: subject, DNSNames: []string{addon.Name + "." + addonv1alpha1.GroupName}})
	if err != nil {
		return nil, err
	}
	csr, err := session.Kube.CertificatesV1().CertificateSigningRequests().Create(ctx, &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: "addon-" + c.cluster + "-" + addon.Name + "-",
			Labels:       map[string]string{clusterv1.ClusterNameLabelKey: c.cluster, addonv1alpha1.AddonLabelKey: addon.Name},
		},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request: encoded, SignerName: signer,
			Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment, certificatesv1.UsageClientAuth},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	r.name = csr.Name
	return r, nil
}
