package guard_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const (
	// edge has the add-ons, and host the agents of those that are hosted. Both
	// live on one API server, in the namespaces of their names.
	edge, host = "edge", "host"
	// home is the namespace of the hub's services.
	home = "pennant"
)

// stage is a fleet whose services each come from the release or from this checkout.
type stage struct {
	t            *testing.T
	current      string
	hub, managed *harness.Server
	clusters     []*harness.Cluster
	// running has each service's replicas by checkout, one for each place where it runs.
	running map[string]map[string][]*harness.Service
	witness *witness
}

// newStage returns a fleet that has nothing but the release.
func newStage(t *testing.T, released string) *stage {
	s := &stage{
		t: t, current: harness.Fleet(t).Root, running: map[string]map[string][]*harness.Service{},
		hub: harness.NewServer(t, devfleet.ServerOptions{}), managed: harness.NewServer(t, devfleet.ServerOptions{}),
	}
	s.installCRDs(released)
	s.hub.CollectGarbage(t)
	s.managed.CollectGarbage(t, devfleet.TTLAfterFinished)
	s.managed.Simulate(t, "")
	for _, name := range []string{edge, host} {
		harness.Check(t, s.managed.EnsureNamespace(t.Context(), name))
		s.clusters = append(s.clusters, &harness.Cluster{Name: name, AgentNamespace: name + "-agent", Hub: s.hub, Managed: s.managed})
	}
	s.join(released)
	for _, name := range servicesOf(t, released) {
		s.start(name, released)
	}
	for _, c := range s.clusters {
		s.hub.WaitCondition(t, ref.Cluster(c.Name), "ManagedClusterConditionAvailable", "True", "")
	}
	return s
}

func servicesOf(t *testing.T, root string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(root, "services"))
	harness.Check(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (s *stage) installCRDs(root string) {
	crds := chartCRDs(s.t, root)
	harness.Check(s.t, s.hub.InstallCRDs(s.t.Context(), devfleet.CRDs(filepath.Join(crds, "hub", "*"))))
	harness.Check(s.t, s.managed.InstallCRDs(s.t.Context(), devfleet.CRDs(filepath.Join(crds, "agent", "*"))))
}

// join joins the clusters with a checkout's plugin, which decides their rights on the hub.
func (s *stage) join(root string) {
	for _, c := range s.clusters {
		cmd := exec.Command(filepath.Join(root, "bin", "kubectl-pennant"), "join", c.Name, "--secret-file=-", "--labels=role="+c.Name)
		cmd.Env = []string{"KUBECONFIG=" + s.hub.Kubeconfig, "HOME=" + s.t.TempDir()}
		var secret corev1.Secret
		harness.Check(s.t, yaml.Unmarshal([]byte(run(s.t, cmd)), &secret))
		secret.Namespace = c.AgentNamespace
		harness.Check(s.t, s.managed.EnsureNamespace(s.t.Context(), secret.Namespace))
		_, err := s.managed.Kube.CoreV1().Secrets(secret.Namespace).Create(s.t.Context(), &secret, metav1.CreateOptions{})
		harness.Check(s.t, err)
		config, err := clientcmd.RESTConfigFromKubeConfig(secret.Data["kubeconfig"])
		harness.Check(s.t, err)
		c.Identity = s.hub.Admin
		c.Identity.Token = config.BearerToken
	}
}

// start adds a replica from a checkout wherever the service runs, which its flags
// tell. As in a Helm upgrade, that chart's rights replace those of all replicas.
func (s *stage) start(name, root string) {
	var started []*harness.Service
	switch help := run(s.t, exec.Command(filepath.Join(root, "bin", name), "--help")); {
	case strings.Contains(help, " --hub-kubeconfig "):
		for _, c := range s.clusters {
			started = append(started, c.Start(s.t, name, harness.From(root)))
		}
	case strings.Contains(help, " --cluster-name "): // It finds the hub in the Secret that join made.
		for _, c := range s.clusters {
			started = append(started, s.managed.Start(s.t, name, harness.From(root), harness.Namespace(c.AgentNamespace),
				harness.Values("clusterName="+c.Name), harness.Args("--cluster-name="+c.Name)))
		}
	case strings.Contains(help, " --mode "):
		started = append(started, s.hub.Start(s.t, name, harness.From(root)))
	default:
		started = append(started, s.managed.Start(s.t, name, harness.From(root), harness.Namespace(edge)))
	}
	if s.running[name] == nil {
		s.running[name] = map[string][]*harness.Service{}
	}
	s.running[name][root] = started
	s.awaitGroups(name)
}

// stop ends a checkout's replicas of a service.
func (s *stage) stop(name, root string) {
	for _, replica := range s.running[name][root] {
		replica.Stop(s.t)
	}
	delete(s.running[name], root)
	s.awaitGroups(name)
}

// awaitGroups waits until a service's replicas are working, and see each other.
func (s *stage) awaitGroups(name string) {
	for _, replicas := range s.running[name] {
		for _, replica := range replicas {
			harness.Eventually(s.t, func() error {
				return errors.Join(
					equal("the group of "+replica.Name, float64(len(s.running[name])), replica.Metric(s.t, "pennant_shard_members")),
					equal("the activity of "+replica.Name, 1, replica.Metric(s.t, "pennant_shard_active")),
				)
			})
		}
	}
}
