// Package identity_test runs cluster-register and cluster-identity against a hub that caps
// tokens at an hour, which is the lowest cap that an API server takes.
package identity_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/helm"
	"pennant.dev/pennant/e2e/plugin"
	"pennant.dev/pennant/libs/credential"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	available = clusterv1.ManagedClusterConditionAvailable
	accepted  = clusterv1.ManagedClusterConditionHubAccepted
	works     = "manifestworks.work.open-cluster-management.io"
	// window is how long a test watches for something that must not happen.
	window = 2 * time.Second
)

var capped struct {
	once sync.Once
	hub  *harness.Server
	err  error
}

// cappedHub runs the hub's services, with cluster-register's admission policies in force.
func cappedHub(t *testing.T) *harness.Server {
	t.Helper()
	capped.once.Do(func() {
		ctx, policies := context.Background(), rendered(t, "cluster-register", "mode=standalone")
		server, err := harness.Fleet(t).StartServer(ctx, devfleet.ServerOptions{
			Name: "capped", CRDs: devfleet.HubCRDs(), Args: []string{"--service-account-max-token-expiration=1h"},
		})
		if err == nil {
			_, err = server.StartControllers(ctx, devfleet.ServiceAccountTokens)
		}
		objects, _ := devfleet.Decode(policies) // Helm has checked the YAML.
		for _, object := range objects {
			if err == nil && strings.HasPrefix(object.GetKind(), "ValidatingAdmissionPolicy") {
				err = server.Apply(ctx, object)
			}
		}
		capped.hub, capped.err = &harness.Server{Server: server}, err
	})
	harness.Check(t, capped.err)
	lifetime := "24h"
	if realExpiry {
		lifetime = credential.ShortestLifetime.String()
	}
	capped.hub.Shared(t, "cluster-register", harness.Args("--token-lifetime="+lifetime))
	capped.hub.Shared(t, "addon-healthcheck")
	return capped.hub
}

func deployer(t *testing.T, hub *harness.Server) {
	t.Helper()
	hub.Shared(t, "addon-deploy", harness.Args("--registration"),
		harness.Values("registration.enabled=true", "registration.roles={configmap-reader}", "registration.signers={example.com/agents}"))
}

func rendered(t *testing.T, chart string, values ...string) string {
	t.Helper()
	path, err := harness.Fleet(t).Helm()
	harness.Check(t, err)
	return helm.Client{Path: path, Namespace: "pennant"}.Run(t, "template", chart, filepath.Join(harness.Fleet(t).Root, "charts", chart), "--set", strings.Join(values, ","))
}

// pennant waits until the plugin gives the exit code and says the texts, and returns its standard output.
func pennant(t *testing.T, kubeconfig string, code int, args string, texts ...string) string {
	t.Helper()
	return plugin.User{T: t, Kubeconfig: kubeconfig}.Eventually(strings.Fields(args), code, texts...).Stdout
}

// site is the agents' namespace on a managed cluster.
type site struct {
	*harness.Cluster
	t *testing.T
}

func newSite(t *testing.T, hub *harness.Server, name string) *site {
	t.Helper()
	managed := harness.Managed(t)
	return &site{&harness.Cluster{Name: name, AgentNamespace: managed.NewNamespace(t), Hub: hub, Managed: managed, Identity: hub.Admin}, t}
}

// joined returns a cluster that has joined with a token which accepts it.
func joined(t *testing.T, args ...string) (*site, *harness.Service) {
	t.Helper()
	s := newSite(t, cappedHub(t), harness.Name(t))
	s.giveToken(s.admin(0, "token create --accept"))
	service := s.startIdentity(args...)
	s.waitWorking(s.token)
	return s, service
}

func (s *site) admin(code int, args string, texts ...string) string {
	s.t.Helper()
	return pennant(s.t, s.Hub.Kubeconfig, code, args, texts...)
}

func (s *site) join(code int, flags string, texts ...string) {
	s.t.Helper()
	s.admin(code, fmt.Sprintf("join %s --managed-kubeconfig %s -n %s %s", s.Name, s.Managed.Kubeconfig, s.AgentNamespace, flags), texts...)
}

func (s *site) startIdentity(args ...string) *harness.Service {
	s.t.Helper()
	return s.Managed.Start(s.t, "cluster-identity", harness.Namespace(s.AgentNamespace), harness.Values("clusterName=any"),
		harness.Args(append(args, "--cluster-name="+s.Name)...))
}

func (s *site) secret(name string) ref.Object { return ref.To("v1", "Secret", s.AgentNamespace, name) }

func (s *site) data(name string) map[string][]byte {
	s.t.Helper()
	return harness.WaitFor(s.t, s.Managed, s.secret(name), func(*corev1.Secret) error { return nil }).Data
}

func (s *site) put(name string, data map[string][]byte) {
	s.t.Helper()
	secrets := s.Managed.Kube.CoreV1().Secrets(s.AgentNamespace)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}
	_, err := secrets.Update(s.t.Context(), secret, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = secrets.Create(s.t.Context(), secret, metav1.CreateOptions{})
	}
	harness.Check(s.t, err)
}

func (s *site) giveToken(text string) {
	s.t.Helper()
	s.put(credential.JoinTokenSecret, map[string][]byte{credential.TokenKey: []byte(text)})
}

// token returns the one that the agents have now.
func (s *site) token() string {
	s.t.Helper()
	_, token := credential.ReadSecret(s.data(credential.AgentsSecret))
	return token
}

// startAgent runs an agent on the agents' Secret, which it keeps in files as a kubelet would.
func (s *site) startAgent(name string) *harness.Service {
	s.t.Helper()
	dir, done := s.t.TempDir(), make(chan struct{})
	mount := func(data map[string][]byte) {
		for _, key := range []string{credential.TokenKey, credential.KubeconfigKey} {
			if path := filepath.Join(dir, key); os.WriteFile(path+".new", data[key], 0o600) == nil {
				_ = os.Rename(path+".new", path) // The next round tries again.
			}
		}
	}
	mount(s.data(credential.AgentsSecret))
	go func() {
		defer close(done)
		for ctx := s.t.Context(); ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
			if secret, err := s.Managed.Kube.CoreV1().Secrets(s.AgentNamespace).Get(ctx, credential.AgentsSecret, metav1.GetOptions{}); err == nil {
				mount(secret.Data)
			}
		}
	}()
	s.t.Cleanup(func() { <-done })
	return s.Start(s.t, name, harness.Args("--hub-kubeconfig="+filepath.Join(dir, credential.KubeconfigKey)))
}

// awaitRenewals waits until the agents have had so many new tokens.
func (s *site) awaitRenewals(n int) {
	s.t.Helper()
	seen := map[string]bool{}
	harness.Eventually(s.t, func() error {
		if seen[s.token()] = true; len(seen) <= n {
			return fmt.Errorf("there were %d renewals, want %d", len(seen)-1, n)
		}
		return nil
	})
}

func (s *site) waitWorking(token func() string) {
	s.t.Helper()
	harness.Eventually(s.t, func() error { return s.may(true, token(), "list "+works+" "+s.Name) })
}

func (s *site) client(token string) *devfleet.Client {
	s.t.Helper()
	access := s.Hub.Admin
	access.Token = token
	client, err := devfleet.NewClient(access)
	harness.Check(s.t, err)
	return client
}

// may checks requests of the form "verb resource[.group][/subresource] [namespace [name]]".
func (s *site) may(want bool, token string, requests ...string) error {
	for _, request := range requests {
		words := append(strings.Fields(request), "", "")
		name, subresource, _ := strings.Cut(words[1], "/")
		resource := schema.ParseGroupResource(name)
		review, err := s.client(token).Kube.AuthorizationV1().SelfSubjectAccessReviews().Create(s.t.Context(), &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: words[0], Group: resource.Group, Resource: resource.Resource, Subresource: subresource, Namespace: words[2], Name: words[3],
			}},
		}, metav1.CreateOptions{})
		if err != nil && !apierrors.IsUnauthorized(err) {
			return err
		} else if got := err == nil && review.Status.Allowed; got != want {
			return fmt.Errorf("%s: allowed is %t (%w)", request, got, err)
		}
	}
	return nil
}

// waitDead waits until the hub no longer knows a token at all.
func (s *site) waitDead(token string) {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		if _, err := s.client(token).Kube.CoreV1().Namespaces().Get(s.t.Context(), s.Name, metav1.GetOptions{}); !apierrors.IsUnauthorized(err) {
			return fmt.Errorf("the token still authenticates: %w", err)
		}
		return nil
	})
}

func (s *site) cluster() *clusterv1.ManagedCluster {
	s.t.Helper()
	return harness.Get[clusterv1.ManagedCluster](s.t, s.Hub, ref.Cluster(s.Name))
}
