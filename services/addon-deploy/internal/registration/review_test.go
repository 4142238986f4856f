package registration_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/services/addon-deploy/internal/registration"
)

const (
	ocm   = "system:open-cluster-management:"
	group = ocm + "cluster:c1:addon:logs"
	both  = `[{type: KubeClient}, {type: CustomSigner, customSigner: {signerName: example.com/logs, subject: {user: shipper, organizationUnit: [eu]}}}]`
)

var publicKey, privateKey, _ = ed25519.GenerateKey(nil)

func plan(t *testing.T, cluster, specs string) (registration.Plan, error) {
	t.Helper()
	var parsed []addonv1alpha1.RegistrationSpec
	if err := yaml.UnmarshalStrict([]byte(specs), &parsed); err != nil {
		t.Fatal(err)
	}
	return registration.NewPlan(types.NamespacedName{Namespace: cluster, Name: "logs"}, parsed)
}

type request struct {
	certificatesv1.CertificateSigningRequestSpec
	x509.CertificateRequest
}

// review submits what stock's agent on c1 would, after an edit.
func review(t *testing.T, cluster string, edit func(*request)) (registration.Grant, error) {
	t.Helper()
	var r request
	r.Username, r.Groups = ocm+"c1:x7k2p", []string{ocm + "c1", ocm + "managed-clusters"}
	r.SignerName = certificatesv1.KubeAPIServerClientSignerName
	r.Usages = []certificatesv1.KeyUsage{"digital signature", "key encipherment", "client auth"}
	r.Subject = pkix.Name{CommonName: group + ":agent:logs-agent", Organization: []string{group, ocm + "addon:logs"}}
	r.DNSNames = []string{"logs.addon.open-cluster-management.io"}
	edit(&r)
	der, err := x509.CreateCertificateRequest(rand.Reader, &r.CertificateRequest, privateKey)
	if err != nil {
		t.Fatal(err)
	}
	if r.Request == nil {
		r.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
	}
	p, err := plan(t, cluster, both)
	if err != nil {
		t.Fatal(err)
	}
	return p.Review(r.CertificateSigningRequestSpec)
}

func custom(r *request) {
	r.SignerName = "example.com/logs"
	r.Subject = pkix.Name{CommonName: "shipper", Organization: []string{group}, OrganizationalUnit: []string{"eu"}}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("the error is %v, want %q", err, text)
	}
}

func TestReviewTakesOnlyTheExactSubjectAndRequester(t *testing.T) {
	commonName := asn1.ObjectIdentifier{2, 5, 4, 3}
	for name, test := range map[string]struct {
		edit    func(*request)
		refusal string
	}{
		"the agent's own":         {func(*request) {}, ""},
		"groups in another order": {func(r *request) { slices.Reverse(r.Subject.Organization) }, ""},
		"the custom subject":      {custom, ""},

		"a cluster whose name starts alike": {func(r *request) { r.Username, r.Groups = ocm+"c10:x", []string{ocm + "c10"} }, "requester"},
		"the user without the group":        {func(r *request) { r.Groups = r.Groups[1:] }, "requester"},
		"the group without the user":        {func(r *request) { r.Username = "alice" }, "requester"},
		"custom, from another cluster":      {func(r *request) { custom(r); r.Username, r.Groups = ocm+"c2:x", []string{ocm + "c2"} }, "requester"},

		"a third group":   {func(r *request) { r.Subject.Organization = append(r.Subject.Organization, "admins") }, "subject"},
		"a missing group": {func(r *request) { r.Subject.Organization = r.Subject.Organization[1:] }, "subject"},
		"another user":    {func(r *request) { r.Subject.CommonName += "2" }, "subject"},
		"an unknown attribute": {func(r *request) {
			r.Subject.ExtraNames = []pkix.AttributeTypeAndValue{{Type: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57683, 2}, Value: "uid"}}
		}, "subject"},
		"two common names": {func(r *request) {
			r.Subject.ExtraNames = []pkix.AttributeTypeAndValue{{Type: commonName, Value: "admin"}, {Type: commonName, Value: r.Subject.CommonName}}
		}, "subject"},
		"the custom subject for Kubernetes": {func(r *request) { custom(r); r.SignerName = certificatesv1.KubeAPIServerClientSignerName }, "subject"},
		"custom, with another unit":         {func(r *request) { custom(r); r.Subject.OrganizationalUnit = []string{"us"} }, "subject"},

		"another signer": {func(r *request) { r.SignerName = "example.com/other" }, "signer"},
		"a server's use": {func(r *request) { r.Usages = append(r.Usages, "server auth") }, "usage"},
		"another host":   {func(r *request) { r.DNSNames = append(r.DNSNames, "hub.example.com") }, "alternative name"},
		"an address":     {func(r *request) { r.IPAddresses = []net.IP{net.IPv6loopback} }, "alternative name"},
		"no PEM":         {func(r *request) { r.Request = []byte("hello") }, "PEM"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := review(t, "c1", test.edit)
			wantError(t, err, test.refusal)
		})
	}
}

func TestAnAddOnAgentDoesNotPassForAClusterNamedCluster(t *testing.T) {
	_, err := review(t, "cluster", func(r *request) { r.Username, r.Groups = group+":agent:logs-agent", []string{ocm + "cluster"} })
	wantError(t, err, "requester")
}

func TestPlanRefusesWhatItCannotGrantSafely(t *testing.T) {
	for specs, refusal := range map[string]string{
		both: "",
		`[{type: CustomSigner, customSigner: {signerName: kubernetes.io/kube-apiserver-client, subject: {user: admin}}}]`:      "belongs to Kubernetes",
		`[{type: CustomSigner, customSigner: {signerName: a.io/b}}, {type: CustomSigner, customSigner: {signerName: a.io/b}}]`: "[1]: the signer a.io/b is listed twice",
		`[{type: CustomSigner}]`: "needs the field customSigner",
		`[{type: KubeClient, kubeClient: {hubPermissions: [{type: CurrentCluster}]}}]`:                                     "hubPermissions[0]: the type CurrentCluster needs",
		`[{type: KubeClient, kubeClient: {hubPermissions: [{type: SingleNamespace, singleNamespace: {namespace: ""}}]}}]`:  "not the name of a namespace",
		`[{type: KubeClient, kubeClient: {hubPermissions: [{type: SingleNamespace, singleNamespace: {namespace: one}}]}}]`: "Role or a ClusterRole",
	} {
		_, err := plan(t, "c1", specs)
		wantError(t, err, refusal)
	}
}

func TestACertificateLastsADayAndNeverOutlastsItsCA(t *testing.T) {
	grant, err := review(t, "c1", custom)
	wantError(t, err, "")
	now := time.Now().Truncate(time.Second)
	key, _ := x509.MarshalPKCS8PrivateKey(privateKey)
	for name, test := range map[string]struct {
		isCA       bool
		left, want time.Duration
		refusal    string
	}{
		"a young CA":    {isCA: true, left: 100 * time.Hour, want: 24 * time.Hour},
		"an old CA":     {isCA: true, left: time.Hour, want: time.Hour},
		"an expired CA": {isCA: true, left: -time.Hour, refusal: "expired"},
		"no CA":         {left: time.Hour, refusal: "not that of a CA"},
	} {
		t.Run(name, func(t *testing.T) {
			ca := &x509.Certificate{NotAfter: now.Add(test.left), IsCA: test.isCA, BasicConstraintsValid: true}
			der, err := x509.CreateCertificate(rand.Reader, ca, ca, publicKey, privateKey)
			wantError(t, err, "")
			issued, err := grant.Sign(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), now)
			if wantError(t, err, test.refusal); err != nil {
				return
			}
			block, _ := pem.Decode(issued)
			certificate, err := x509.ParseCertificate(block.Bytes)
			wantError(t, err, "")
			if got := certificate.NotAfter.Sub(now); got != test.want || certificate.IsCA {
				t.Errorf("it lasts %s and has IsCA=%t, want %s and false", got, certificate.IsCA, test.want)
			}
		})
	}
}
