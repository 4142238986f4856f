// Package pods tests the packaged charts and images on a real node, with
// nothing simulated. Its one cluster is both the hub and a managed cluster.
// "make test-pods" runs it. Each Test function is a scenario that installs
// Pennant for itself, so any can be run alone; they must not run in parallel.
package pods

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/helm"
	"pennant.dev/pennant/e2e/pods/node"
)

const (
	probeImage     = "localhost/pennant/probe:test"
	addonNamespace = "open-cluster-management-agent-addon"
)

var (
	hubServices   = []string{"addon-deploy", "addon-healthcheck", "addon-rollout"}
	agentServices = []string{"addon-lease", "work-status", "work-apply", "chart-release"}
	services      = slices.Concat(hubServices, agentServices, []string{"clusterset-member"})
)

// release is the output of one "make dist".
type release struct{ dir, version string }

var (
	stage   = os.Getenv("PENNANT_PODS_STAGE")
	current = release{filepath.Join(stage, "current"), os.Getenv("PENNANT_PODS_VERSION")}
	next    = release{filepath.Join(stage, "next"), current.version + "-next"}
)

func needStage(t *testing.T) {
	t.Helper()
	if stage == "" {
		t.Skip("needs root and a real node: run make test-pods")
	}
}

func (r release) chart(t *testing.T, name string) string {
	t.Helper()
	matches, _ := filepath.Glob(filepath.Join(r.dir, "charts", name+"-*.tgz"))
	if len(matches) != 1 {
		t.Fatalf("%s holds %d charts of %s", r.dir, len(matches), name)
	}
	return matches[0]
}

var startNode = sync.OnceValues(func() (*node.Cluster, error) {
	var archives []string
	for _, dir := range []string{stage, current.dir, next.dir} {
		matches, _ := filepath.Glob(filepath.Join(dir, "images", "*.tar"))
		archives = append(archives, matches...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*harness.Timeout)
	defer cancel()
	return node.Start(ctx, probeImage, archives)
})

// scenario is one test's use of the node. Pennant runs in one namespace, which
// admits only pods of the restricted Pod Security level.
type scenario struct {
	*harness.Server
	node      *node.Cluster
	helm      helm.Client
	namespace string
	// cluster is the name under which the cluster is joined to itself.
	cluster string
}

func newScenario(t *testing.T) *scenario {
	t.Helper()
	needStage(t)
	cluster, err := startNode()
	harness.Check(t, err)
	s := &scenario{Server: &harness.Server{Server: cluster.Server}, node: cluster, cluster: harness.Name(t)}
	s.namespace = s.cluster + "-pennant"
	s.helm = helm.Client{Path: "helm", Kubeconfig: s.Kubeconfig, Namespace: s.namespace}
	s.Apply(t, `
apiVersion: v1
kind: Namespace
metadata:
  name: %s
  labels: {pod-security.kubernetes.io/enforce: restricted}`, s.namespace)

	t.Cleanup(func() {
		if t.Failed() {
			t.Log(cluster.Describe(context.Background()))
		}
		s.uninstall(t)
	})
	return s
}

// installEach installs a release for each service, and joins the cluster.
func (s *scenario) installEach(t *testing.T) {
	t.Helper()
	s.helm.Run(t, "install", "pennant-crds", current.chart(t, "pennant-crds"), "--wait")
	s.join(t)
	for _, service := range services {
		s.helm.Run(t, append([]string{"install", service, current.chart(t, service)}, s.values(service)...)...)
	}
	s.awaitServices(t)
}

// values are all that a service's chart needs.
func (s *scenario) values(service string) []string {
	switch {
	case slices.Contains(hubServices, service):
		return []string{"--set", "mode=standalone"}
	case slices.Contains(agentServices, service):
		return []string{"--set", "mode=standalone", "--set", "clusterName=" + s.cluster}
	}
	return nil
}

// join gives the agents the cluster's own hub identity, with no more rights than it has in production.
func (s *scenario) join(t *testing.T) {
	t.Helper()
	identity, err := s.node.Join(t.Context(), s.cluster)
	harness.Check(t, err)
	kubeconfig, err := clientcmd.Write(identity.Kubeconfig())
	harness.Check(t, err)
	_, err = s.Kube.CoreV1().Secrets(s.namespace).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "pennant-hub-kubeconfig"},
		Data:       map[string][]byte{"kubeconfig": kubeconfig},
	}, metav1.CreateOptions{})
	harness.Check(t, err)
}

func (s *scenario) awaitServices(t *testing.T) {
	t.Helper()
	for _, service := range services {
		s.awaitRollout(t, service, current, 1)
	}
	s.WaitCondition(t, ref.Cluster(s.cluster), "ManagedClusterConditionAvailable", "True", "")
}

// applyFile applies files in which ${CLUSTER} stands for the cluster's name.
func (s *scenario) applyFile(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		documents, err := os.ReadFile(path)
		harness.Check(t, err)
		s.Apply(t, strings.ReplaceAll(string(documents), "${CLUSTER}", s.cluster))
	}
}
