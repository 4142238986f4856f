// Package cli_test runs kubectl-pennant against real API servers and services.
package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// user is somebody with a kubeconfig for the hub.
type user struct {
	t          *testing.T
	kubeconfig string
	stdin      string
}

func admin(t *testing.T, hub *harness.Server) user { return user{t: t, kubeconfig: hub.Kubeconfig} }

func as(t *testing.T, access devfleet.Access) user {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	harness.Check(t, access.WriteKubeconfig(path))
	return user{t: t, kubeconfig: path}
}

// command has an environment of its own, so that it can find no other cluster.
func (u user) command(args ...string) *exec.Cmd {
	u.t.Helper()
	binary, err := harness.Fleet(u.t).Binary("kubectl-pennant")
	harness.Check(u.t, err)
	cmd := exec.CommandContext(u.t.Context(), binary, args...)
	cmd.Env = []string{"KUBECONFIG=" + u.kubeconfig, "HOME=" + u.t.TempDir()}
	cmd.Stdin = strings.NewReader(u.stdin)
	return cmd
}

type result struct {
	t              *testing.T
	args           []string
	stdout, stderr string
	code           int
}

func (u user) run(args ...string) result {
	u.t.Helper()
	return u.start(args...).wait()
}

// running is a command whose output can be read while it runs.
type running struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr buffer
}

type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

func (b *buffer) await(t *testing.T, texts ...string) {
	t.Helper()
	harness.Eventually(t, func() error { return contains(b.String(), texts...) })
}

func (u user) start(args ...string) *running {
	u.t.Helper()
	r := &running{t: u.t, cmd: u.command(args...)}
	r.cmd.Stdout, r.cmd.Stderr = &r.stdout, &r.stderr
	harness.Check(u.t, r.cmd.Start())
	return r
}

func (r *running) wait() result {
	_ = r.cmd.Wait() // The exit code says it all.
	return result{r.t, r.cmd.Args[1:], r.stdout.String(), r.stderr.String(), r.cmd.ProcessState.ExitCode()}
}

func (r result) check(code int, texts ...string) error {
	err := contains(r.stdout+r.stderr, texts...)
	if r.code != code {
		err = fmt.Errorf("exit code %d, want %d, after:\n%s%s", r.code, code, r.stdout, r.stderr)
	}
	if err != nil {
		return fmt.Errorf("kubectl pennant %s: %w", strings.Join(r.args, " "), err)
	}
	return nil
}

// want fails unless the command exited with code, and printed each text.
func (r result) want(code int, texts ...string) result {
	r.t.Helper()
	harness.Check(r.t, r.check(code, texts...))
	if testing.Verbose() {
		r.t.Logf("$ kubectl pennant %s\n%s%s", strings.Join(r.args, " "), r.stdout, r.stderr)
	}
	return r
}

func (r result) lacks(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.stdout+r.stderr, text) {
			r.t.Fatalf("kubectl pennant %s printed %q:\n%s%s", strings.Join(r.args, " "), text, r.stdout, r.stderr)
		}
	}
	return r
}

// eventually repeats a command until it gives what want would accept. A short
// --timeout needs it, as a busy machine may run out of time at an earlier step.
func (u user) eventually(args []string, code int, texts ...string) (r result) {
	u.t.Helper()
	harness.Eventually(u.t, func() error {
		r = u.run(args...)
		return r.check(code, texts...)
	})
	return r.want(code)
}

func decode[T any](r result) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &value); err != nil {
		r.t.Fatalf("%v in:\n%s%s", err, r.stdout, r.stderr)
	}
	return value
}

func contains(output string, texts ...string) error {
	for _, text := range texts {
		if !strings.Contains(output, text) {
			return fmt.Errorf("no %q in:\n%s", text, output)
		}
	}
	return nil
}

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "addon.yaml")
	harness.Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// member is a cluster that the CLI has joined, and that has the label test=<its name>.
type member struct {
	*harness.Cluster
	user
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
		user:    admin(t, hub), agents: map[string]*harness.Service{},
	}
	harness.Check(t, m.Managed.EnsureNamespace(t.Context(), name))
	harness.Check(t, m.join("--labels", "test="+name).check(0))
	m.Identity = m.identity()
	return m
}

func (m *member) join(args ...string) result {
	m.t.Helper()
	return m.run(m.joining(args...)...)
}

func (m *member) joining(args ...string) []string {
	return append([]string{"join", m.Name, "--managed-kubeconfig", m.Managed.Kubeconfig, "-n", m.AgentNamespace}, args...)
}

// mounted returns the kubeconfig that the agents' pods would see.
func (m *member) mounted() []byte {
	m.t.Helper()
	return harness.Get[corev1.Secret](m.t, m.Managed, ref.To("v1", "Secret", m.AgentNamespace, "pennant-hub-kubeconfig")).Data["kubeconfig"]
}

func (m *member) identity() devfleet.Access {
	m.t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig(m.mounted())
	harness.Check(m.t, err)
	return devfleet.Access{Name: "hub", URL: config.Host, CA: config.CAData, Token: config.BearerToken}
}

// online starts the agents and the simulator, and waits for the heartbeat.
func (m *member) online(options ...harness.Option) *member {
	m.t.Helper()
	for _, name := range []string{"work-apply", "work-status", "addon-lease"} {
		m.agents[name] = m.Start(m.t, name, options...)
	}
	m.Managed.Simulate(m.t, m.Name)
	m.Hub.WaitCondition(m.t, ref.Cluster(m.Name), "ManagedClusterConditionAvailable", "True", "")
	return m
}

// lose silences the cluster until the hub gives up on it.
func (m *member) lose() {
	m.t.Helper()
	for _, agent := range m.agents {
		agent.Kill()
	}
	m.Hub.Patch(m.t, ref.Cluster(m.Name), "spec: {leaseDurationSeconds: 1}")
	m.Hub.WaitCondition(m.t, ref.Cluster(m.Name), "ManagedClusterConditionAvailable", "Unknown", "")
}
