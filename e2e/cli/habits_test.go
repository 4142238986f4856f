package cli_test

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestMistakesGetOneLineAndCodeTwo(t *testing.T) {
	t.Parallel()
	hub := harness.Hub(t)
	u := admin(t, hub)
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
		if r := u.run(strings.Fields(line)...).want(2, want); strings.Count(r.stderr, "\n") != 1 || r.stdout != "" {
			t.Errorf("%q printed:\n%s%s", line, r.stdout, r.stderr)
		}
	}

	addon := harness.Name(t)
	hub.Apply(t, definition(addon, "env in prod"))
	u.run("status", addon).want(1, addon+"  InvalidSelector")
	u.run("rollout", "status", addon).want(2, "is not a label selector")

	user{t: t, kubeconfig: filepath.Join(t.TempDir(), "absent")}.run("status").want(2, "no cluster is configured")
	admin(t, harness.Managed(t)).run("status").want(2, "is not a hub")
	admin(t, harness.Managed(t)).run("why", "a/b").want(2, "is not a hub")
	route, access := hub.NewProxy(t), hub.Admin
	access.URL = route.URL
	heal := route.Hang()
	as(t, access).run("join", "edge1", "--secret-file=-", "--timeout=1s").want(3, "timed out after 1s")
	heal()
	route.Cut()
	as(t, access).run("status", "--watch").want(2, "cannot reach "+route.URL)
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	m, addon := join(t, harness.Hub(t)), harness.Name(t)
	m.Hub.Apply(t, definition(addon, "")+installation(m.Name, addon))
	m.run("__complete", "why", m.Name).want(0, m.Name+"/\n")
	m.run("__complete", "why", m.Name+"/").want(0, m.Name+"/"+addon+"\n")
	m.run("__complete", "rollout", "status", "").want(0, addon+"\n")
	m.run("__complete", "status", "--context", "").want(0, "hub\n")
}

// onTerminal runs a command on a pseudo-terminal, and types into it.
func (u user) onTerminal(typed string, env []string, args ...string) result {
	u.t.Helper()
	cmd := u.command(args...)
	cmd.Stdin, cmd.Env = nil, append(cmd.Env, env...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200})
	harness.Check(u.t, err)
	defer terminal.Close()
	_, err = io.WriteString(terminal, typed)
	harness.Check(u.t, err)
	output, _ := io.ReadAll(terminal) // Linux ends it with an error.
	_ = cmd.Wait()
	return result{t: u.t, args: args, stdout: string(output), code: cmd.ProcessState.ExitCode()}
}

func TestOnATerminal(t *testing.T) {
	t.Parallel()
	m := join(t, harness.Hub(t))
	const colour = "\x1b["
	m.onTerminal("", nil, "why", m.Name).want(1, colour)
	m.onTerminal("", []string{"NO_COLOR=1"}, "why", m.Name).want(1).lacks(colour)
	m.onTerminal("", nil, "why", m.Name, "-o", "json").want(1).lacks(colour)
	m.run("why", m.Name).want(1, "never reported").lacks(colour)

	m.onTerminal("\n", nil, "unjoin", m.Name).want(1, "Go ahead?", "Nothing has changed")
	m.Hub.WaitExists(t, ref.Cluster(m.Name))
	m.onTerminal("y\n", nil, "unjoin", m.Name).want(0)
	m.forgotten()
}
