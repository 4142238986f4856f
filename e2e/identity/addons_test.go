package identity_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/signer"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/fixtures"
)

const kubeClient = "{type: KubeClient, kubeClient: {hubPermissions: [{type: CurrentCluster, currentCluster: {clusterRoleName: configmap-reader}}]}}"

func (s *site) allowRegistration() {
	s.t.Helper()
	deployer(s.t, s.Hub)
	s.Hub.Apply(s.t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: configmap-reader},
  rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}, {apiGroups: [""], resources: [secrets], verbs: [create]}]}`)
}

// install gives the cluster an add-on of its own name, which runs in the agents' namespace.
func (s *site) install(registration string) {
	s.t.Helper()
	s.allowRegistration()
	s.Hub.Put(s.t,
		fixtures.MakeTemplate(s.Name, fixtures.MakeDeployment(s.AgentNamespace, "agent")).Merge("spec: {registration: [%s]}", registration),
		fixtures.MakeDefinition(s.Name), fixtures.MakeAddOn(s.Name, s.Name).Config(fixtures.Templates, "", s.Name))
}

func (s *site) addOnToken() string {
	s.t.Helper()
	_, token := credential.ReadSecret(s.data(s.Name + "-hub-kubeconfig"))
	return token
}

func TestAddOnGetsRenewedCredentialsThatEndWithIt(t *testing.T) {
	t.Parallel()
	s, _ := joined(t, "--max-age=3s")
	ca, err := signer.NewCA()
	harness.Check(t, err)
	s.Hub.Apply(t, `{apiVersion: v1, kind: Secret, metadata: {namespace: pennant, name: %s}, stringData: {tls.crt: %q, tls.key: %q}}`, s.Name, ca.CertPEM, ca.KeyPEM)
	s.install(kubeClient + ", {type: CustomSigner, customSigner: {signerName: example.com/agents, signingCA: {name: " + s.Name + "}}}")
	addon, certificate, reads := ref.Addon(s.Name, s.Name), s.Name+"-example.com-agents-client-cert", "get configmaps "+s.Name

	harness.Eventually(t, func() error { return s.may(true, s.addOnToken(), reads) })
	token := s.addOnToken()
	harness.Check(t, s.may(false, token, "get configmaps default", "list "+works+" "+s.Name, "patch credentialrequests.identity.pennant.dev "+s.Name))
	harness.Check(t, s.may(false, s.token(), reads))
	harness.Check(t, harness.Contains(string(s.data(s.Name + "-hub-kubeconfig")["cluster-name"]), s.Name))
	harness.Check(t, harness.Contains(fmt.Sprint(dryRun(t, s.client(token), fixtures.FromYAML(`{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
  metadata: {namespace: %s, name: x, annotations: {kubernetes.io/service-account.name: pennant-agent}}}`, s.Name))), "may not create a Secret for a ServiceAccount's token"))

	first := s.data(certificate)
	pair, err := tls.X509KeyPair(first[corev1.TLSCertKey], first[corev1.TLSPrivateKeyKey])
	harness.Check(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.CertPEM)
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	harness.Check(t, errors.Join(err, harness.Contains(pair.Leaf.Subject.CommonName, "cluster:"+s.Name+":addon:"+s.Name)))
	for _, condition := range []string{"RegistrationApplied", api.TokenRefreshed, api.CertificateRotated} {
		s.Hub.WaitCondition(t, addon, condition, "True", "")
	}
	harness.Eventually(t, func() error {
		if s.addOnToken() == token || string(s.data(certificate)[corev1.TLSCertKey]) == string(first[corev1.TLSCertKey]) {
			return errors.New("the token and the certificate are not both renewed")
		}
		return nil
	})

	s.Hub.Patch(t, ref.Cluster(s.Name), "spec: {hubAcceptsClient: false}")
	s.waitDead(token)
	s.admin(0, "accept "+s.Name)
	harness.Eventually(t, func() error { return s.may(true, s.addOnToken(), reads) })

	token = s.addOnToken()
	s.Hub.Delete(t, addon)
	s.waitDead(token)
	s.Managed.WaitGone(t, s.secret(s.Name+"-hub-kubeconfig"))
	s.Managed.WaitGone(t, s.secret(certificate))
}

func TestAddOnSaysWhichServiceItLacksAndOverwritesNoSecret(t *testing.T) {
	t.Parallel()
	s := newSite(t, cappedHub(t), harness.Name(t))
	s.join(0, "")
	name, addon := s.Name+"-hub-kubeconfig", ref.Addon(s.Name, s.Name)
	s.put(name, map[string][]byte{"kubeconfig": []byte("made by hand")})
	s.install(kubeClient)
	missing := s.Hub.WaitCondition(t, addon, "RegistrationApplied", "False", api.ReasonIdentityServiceMissing)
	harness.Check(t, harness.Contains(missing.Message, "cluster-register", "cluster-identity"))

	s.startIdentity()
	s.Hub.WaitCondition(t, addon, "RegistrationApplied", "True", "")
	refused := s.Hub.WaitCondition(t, addon, api.TokenRefreshed, "False", "")
	harness.Check(t, errors.Join(harness.Contains(refused.Message, "was not made by cluster-identity"), harness.Contains(string(s.data(name)["kubeconfig"]), "made by hand")))
	s.Managed.Delete(t, s.secret(name))
	s.Hub.WaitCondition(t, addon, api.TokenRefreshed, "True", "")
}

func TestChartGetsATokenAndItsArchiveOnlyWhileAccepted(t *testing.T) {
	t.Parallel()
	s, _ := joined(t)
	s.allowRegistration()
	s.Hub.Put(t,
		fixtures.Files{"templates/settings.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"}.ConfigMap("pennant", s.Name),
		fixtures.MakeChart(s.Name).ReleaseNamespace(s.AgentNamespace).Merge("spec: {renderOn: Cluster, registration: [%s]}", kubeClient),
		fixtures.FromYAML(`{%s, kind: ClusterManagementAddOn, metadata: {name: %s},
  spec: {supportedConfigs: [{group: pennant.dev, resource: addoncharts, defaultConfig: {name: %[2]s}}]}}`, addonAPI, s.Name),
		fixtures.MakeAddOn(s.Name, s.Name))
	harness.Eventually(t, func() error { return s.may(true, s.addOnToken(), "get configmaps "+s.Name) })

	stored := harness.Get[v1alpha1.AddOnChart](t, s.Hub, harness.Ref(fixtures.MakeChart(s.Name))).Status.Archive
	archive := "get secrets " + strings.Replace(stored, "/", " ", 1)
	for _, accepted := range []bool{true, false, true} {
		s.Hub.Patch(t, ref.Cluster(s.Name), "spec: {hubAcceptsClient: %t}", accepted)
		harness.Eventually(t, func() error { return s.may(accepted, s.token(), archive) })
	}
}
