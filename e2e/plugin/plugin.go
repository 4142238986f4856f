// Package plugin runs the built kubectl-pennant for a test, and checks what it says.
package plugin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/e2e/harness"
)

// User is somebody with a kubeconfig for the hub.
type User struct {
	T          *testing.T
	Kubeconfig string
	Stdin      string
}

// Admin returns the administrator of a hub.
func Admin(t *testing.T, hub *harness.Server) User { return User{T: t, Kubeconfig: hub.Kubeconfig} }

// As returns the user who has this access.
func As(t *testing.T, access devfleet.Access) User {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	harness.Check(t, access.WriteKubeconfig(path))
	return User{T: t, Kubeconfig: path}
}

// Command has an environment of its own, so that it can find no other cluster.
func (u User) Command(args ...string) *exec.Cmd {
	u.T.Helper()
	binary, err := harness.Fleet(u.T).Binary("kubectl-pennant")
	harness.Check(u.T, err)
	cmd := exec.CommandContext(u.T.Context(), binary, args...)
	cmd.Env = []string{"KUBECONFIG=" + u.Kubeconfig, "HOME=" + u.T.TempDir()}
	cmd.Stdin = strings.NewReader(u.Stdin)
	return cmd
}

// Run runs a command to its end.
func (u User) Run(args ...string) Result {
	u.T.Helper()
	return u.Begin(args...).Wait()
}

// Expect runs the words of a line, fails as [Result.Want] does, and returns the standard output.
func (u User) Expect(line string, code int, texts ...string) string {
	u.T.Helper()
	return u.Run(strings.Fields(line)...).Want(code, texts...).Stdout
}

// Eventually repeats a command until it gives what [Result.Want] would accept. A short
// --timeout needs it, as a busy machine may run out of time at an earlier step.
func (u User) Eventually(args []string, code int, texts ...string) (r Result) {
	u.T.Helper()
	harness.Eventually(u.T, func() error {
		r = u.Run(args...)
		return r.Check(code, texts...)
	})
	return r.Want(code)
}

// Running is a command whose output can be read while it runs.
type Running struct {
	Cmd            *exec.Cmd
	Stdout, Stderr Output

	t *testing.T
}

// Begin starts a command.
func (u User) Begin(args ...string) *Running {
	u.T.Helper()
	r := &Running{t: u.T, Cmd: u.Command(args...)}
	r.Cmd.Stdout, r.Cmd.Stderr = &r.Stdout, &r.Stderr
	harness.Check(u.T, r.Cmd.Start())
	return r
}

// Wait waits for the command's end.
func (r *Running) Wait() Result {
	_ = r.Cmd.Wait() // The exit code says it all.
	return Result{r.t, r.Cmd.Args[1:], r.Stdout.String(), r.Stderr.String(), r.Cmd.ProcessState.ExitCode()}
}

// Output is what a command has written so far.
type Output struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data.String()
}

// Await waits until the output has each text.
func (o *Output) Await(t *testing.T, texts ...string) {
	t.Helper()
	harness.Eventually(t, func() error { return harness.Contains(o.String(), texts...) })
}

// Result is how a command ended.
type Result struct {
	T              *testing.T
	Args           []string
	Stdout, Stderr string
	Code           int
}

// Check returns an error unless the command exited with code, and printed each text.
// A text without runs of spaces also matches across columns and wrapped lines.
func (r Result) Check(code int, texts ...string) error {
	output := r.Stdout + r.Stderr
	if r.Code != code {
		return fmt.Errorf("%s: exit code %d, want %d, after:\n%s", r.line(), r.Code, code, output)
	}
	words := strings.Join(strings.Fields(output), " ")
	for _, text := range texts {
		if !strings.Contains(output, text) && !strings.Contains(words, text) {
			return fmt.Errorf("%s: no %q in:\n%s", r.line(), text, output)
		}
	}
	return nil
}

// Want fails if [Result.Check] does.
func (r Result) Want(code int, texts ...string) Result {
	r.T.Helper()
	harness.Check(r.T, r.Check(code, texts...))
	if testing.Verbose() {
		r.T.Logf("$ %s\n%s%s", r.line(), r.Stdout, r.Stderr)
	}
	return r
}

// Lacks fails if the command printed any of the texts.
func (r Result) Lacks(texts ...string) Result {
	r.T.Helper()
	for _, text := range texts {
		if strings.Contains(r.Stdout+r.Stderr, text) {
			r.T.Fatalf("%s printed %q:\n%s%s", r.line(), text, r.Stdout, r.Stderr)
		}
	}
	return r
}

func (r Result) line() string { return "kubectl pennant " + strings.Join(r.Args, " ") }

// Decode reads the JSON that a command printed.
func Decode[T any](r Result) (value T) {
	r.T.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), &value); err != nil {
		r.T.Fatalf("%v in:\n%s%s", err, r.Stdout, r.Stderr)
	}
	return value
}
