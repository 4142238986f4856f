// Package cli_test runs kubectl-pennant against real API servers and services.
package cli_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/plugin"
)

func TestMain(m *testing.M) { harness.Main(m) }

// member is a cluster that the CLI has joined, and that has the label test=<its name>.
type member struct {
	*harness.Cluster
	plugin.User
	agents map[string]*harness.Service
}

// sharedHub runs both hub services.
func sharedHub(t *testing.T) *harness.Server {
	t.Helper()
	hub := harness.Hub(t)
	hub.Shared(t, "addon-deploy")
	hub.Shared(t, "addon-healthcheck")
	return hub
}

// join takes a new cluster on the shared managed server as far as its Secret.
func join(t *testing.T, hub *harness.Server) *member {
	t.Helper()
	name := harness.Name(t)
	m := &member{
		Cluster: &harness.Cluster{Name: name, AgentNamespace: name + "-agent", Hub: hub, Managed: harness.Managed(t)},
		User:    plugin.Admin(t, hub), agents: map[string]*harness.Service{},
	}
	harness.Check(t, m.Managed.EnsureNamespace(t.Context(), name))
	harness.Check(t, m.join("--labels", "test="+name).Check(0))
	m.Identity = m.identity()
	return m
}

func (m *member) join(args ...string) plugin.Result {
	m.T.Helper()
	return m.Run(m.joining(args...)...)
}

func (m *member) joining(args ...string) []string {
	return append([]string{"join", m.Name, "--managed-kubeconfig", m.Managed.Kubeconfig, "-n", m.AgentNamespace}, args...)
}

// mounted returns the kubeconfig that the agents' pods would see.
func (m *member) mounted() []byte {
	m.T.Helper()
	return harness.Get[corev1.Secret](m.T, m.Managed, ref.To("v1", "Secret", m.AgentNamespace, "pennant-hub-kubeconfig")).Data["kubeconfig"]
}

func (m *member) identity() devfleet.Access {
	m.T.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig(m.mounted())
	harness.Check(m.T, err)
	return devfleet.Access{Name: "hub", URL: config.Host, CA: config.CAData, Token: config.BearerToken}
}

// online starts the agents and the simulator, and waits for the heartbeat.
func (m *member) online(options ...harness.Option) *member {
	m.T.Helper()
	for _, name := range []string{"work-apply", "work-status", "addon-lease"} {
		m.agents[name] = m.Start(m.T, name, options...)
	}
	m.Managed.Simulate(m.T, m.Name)
	m.Hub.WaitCondition(m.T, ref.Cluster(m.Name), "ManagedClusterConditionAvailable", "True", "")
	return m
}

// lose silences the cluster until the hub gives up on it.
func (m *member) lose() {
	m.T.Helper()
	for _, agent := range m.agents {
		agent.Kill()
	}
	m.Hub.Patch(m.T, ref.Cluster(m.Name), "spec: {leaseDurationSeconds: 1}")
	m.Hub.WaitCondition(m.T, ref.Cluster(m.Name), "ManagedClusterConditionAvailable", "Unknown", "")
}
