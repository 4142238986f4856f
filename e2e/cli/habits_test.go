package cli_test

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/plugin"
	"pennant.dev/pennant/libs/fixtures"
)

func TestMistakesGetOneLineAndCodeTwo(t *testing.T) {
	t.Parallel()
	hub := harness.Hub(t)
	u := plugin.Admin(t, hub)
	for line, want := range map[string]string{
		"stauts":                       "Did you mean",
		"rollout stauts":               "unknown command",
		"status -o table":              "one of json, yaml, wide",
		"status -l a=(":                "--selector",
		"status --context nowhere":     `"nowhere" does not exist`,
		"status absent":                `no add-on "absent"`,
		"why":                          "expected one argument",
		"why absent/hello":             `no cluster "absent"`,
		"why a/b/c":                    "expected CLUSTER[/ADDON]",
		"render hello":                 "expected CLUSTER/ADDON",
		"pause a/b -l x=y":             "--selector does not apply",
		"pause absent":                 `no add-on "absent"`,
		"rollout status absent":        `no add-on "absent"`,
		"rollout status a --timeout 5": "such as 90s",
		"join Edge_1":                  "is not a name",
		"join edge1":                   "say where the credential goes",
		"join edge1 --secret-file=- --lifetime=1m":                   "at least 10m",
		"join edge1 --secret-file=- --labels=a=b/c":                  "--labels",
		"join edge1 --secret-file=- --hub-server=http://127.0.0.1:1": "https://",
	} {
		if r := u.Run(strings.Fields(line)...).Want(2, want); strings.Count(r.Stderr, "\n") != 1 || r.Stdout != "" {
			t.Errorf("%q printed:\n%s%s", line, r.Stdout, r.Stderr)
		}
	}

	addon := harness.Name(t)
	hub.Put(t, definition(addon, "env in prod"))
	u.Run("status", addon).Want(1, addon+"  InvalidSelector")
	u.Run("rollout", "status", addon).Want(2, "is not a label selector")

	plugin.User{T: t, Kubeconfig: filepath.Join(t.TempDir(), "absent")}.Run("status").Want(2, "no cluster is configured")
	plugin.Admin(t, harness.Managed(t)).Run("status").Want(2, "is not a hub")
	plugin.Admin(t, harness.Managed(t)).Run("why", "a/b").Want(2, "is not a hub")
	route, access := hub.NewProxy(t), hub.Admin
	access.URL = route.URL
	heal := route.Hang()
	plugin.As(t, access).Run("join", "edge1", "--secret-file=-", "--timeout=1s").Want(3, "timed out after 1s")
	heal()
	route.Cut()
	plugin.As(t, access).Run("status", "--watch").Want(2, "cannot reach "+route.URL)
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	m, addon := join(t, harness.Hub(t)), harness.Name(t)
	m.Hub.Put(t, definition(addon, ""), fixtures.MakeAddOn(m.Name, addon))
	m.Run("__complete", "why", m.Name).Want(0, m.Name+"/\n")
	m.Run("__complete", "why", m.Name+"/").Want(0, m.Name+"/"+addon+"\n")
	m.Run("__complete", "rollout", "status", "").Want(0, addon+"\n")
	m.Run("__complete", "status", "--context", "").Want(0, "hub\n")
}

// onTerminal runs a command on a pseudo-terminal, and types into it.
func onTerminal(u plugin.User, typed string, env []string, args ...string) plugin.Result {
	u.T.Helper()
	cmd := u.Command(args...)
	cmd.Stdin, cmd.Env = nil, append(cmd.Env, env...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200})
	harness.Check(u.T, err)
	defer terminal.Close()
	_, err = io.WriteString(terminal, typed)
	harness.Check(u.T, err)
	output, _ := io.ReadAll(terminal) // Linux ends it with an error.
	_ = cmd.Wait()
	return plugin.Result{T: u.T, Args: args, Stdout: string(output), Code: cmd.ProcessState.ExitCode()}
}

func TestOnATerminal(t *testing.T) {
	t.Parallel()
	m := join(t, harness.Hub(t))
	const colour = "\x1b["
	onTerminal(m.User, "", nil, "why", m.Name).Want(1, colour)
	onTerminal(m.User, "", []string{"NO_COLOR=1"}, "why", m.Name).Want(1).Lacks(colour)
	onTerminal(m.User, "", nil, "why", m.Name, "-o", "json").Want(1).Lacks(colour)
	m.Run("why", m.Name).Want(1, "never reported").Lacks(colour)

	onTerminal(m.User, "\n", nil, "unjoin", m.Name).Want(1, "Go ahead?", "Nothing has changed")
	m.Hub.WaitExists(t, ref.Cluster(m.Name))
	onTerminal(m.User, "y\n", nil, "unjoin", m.Name).Want(0)
	m.forgotten()
}
