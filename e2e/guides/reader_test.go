package guides_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pennant.dev/pennant/e2e/harness"
)

// reader is somebody at a shell, in a checkout of their own.
type reader struct {
	dir string
	env []string
	// exports are the commands that have set variables so far.
	exports string
}

// makeStandIn does what "make up" and "make down" do after their build, which would
// replace the programs under the other tests.
const makeStandIn = `#!/bin/sh
state=$PWD/.fleet
cd "$CHECKOUT" && exec bin/devfleet "$@" --dir "$state"
`

func newReader(t *testing.T) reader {
	t.Helper()
	root, dir, tools := harness.Fleet(t).Root, t.TempDir(), t.TempDir()
	for _, folder := range []string{"bin", "charts", "examples"} {
		harness.Check(t, os.Symlink(filepath.Join(root, folder), filepath.Join(dir, folder)))
	}
	for _, tool := range []string{"helm", "kubectl"} {
		find := exec.Command(filepath.Join(root, "hack", "tool"), tool)
		find.Stderr = os.Stderr
		path, err := find.Output()
		harness.Check(t, err)
		harness.Check(t, os.Symlink(strings.TrimSpace(string(path)), filepath.Join(tools, tool)))
	}
	harness.Check(t, os.WriteFile(filepath.Join(tools, "make"), []byte(makeStandIn), 0o700))
	// Until the tutorial names the local fleet, no command can reach a cluster.
	env := append(os.Environ(), "KUBECONFIG="+os.DevNull, "KUBECACHEDIR="+t.TempDir(), "CHECKOUT="+root, "PATH="+tools+":"+os.Getenv("PATH"))
	r := reader{dir: dir, env: env}
	t.Cleanup(func() { _, _ = r.try(step{command: "make down"}) }) // In case the test does not get that far.
	return r
}

// looks matches the commands that change nothing. A reader is slower than the fleet and
// a test is not, so these are repeated until they show what the page does.
var looks = regexp.MustCompile(`^(kubectl (--context \S+ )?get|kubectl pennant (status|why|render|diff|rollout history|rollout status \S+ --timeout)|helm (list|history)) |^kubectl pennant status$|--dry-run`)

func (r *reader) follow(t *testing.T, steps []step) {
	t.Helper()
	for _, s := range steps {
		var output string
		attempt := func() (err error) {
			output, err = r.try(s)
			return err
		}
		switch {
		case strings.HasPrefix(s.command, "export "):
			r.exports += s.command + "\n"
		case looks.MatchString(s.command):
			harness.Eventually(t, attempt)
		default:
			harness.Check(t, attempt())
		}
		t.Logf("$ %s\n%s", s.command, output)
	}
}

// try runs a step once, and fails unless it ends as the page says.
func (r *reader) try(s step) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*harness.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", r.exports+s.command)
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.dir, r.env, harness.Timeout
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return "", err
	}
	if code := cmd.ProcessState.ExitCode(); code != s.code {
		return "", fmt.Errorf("$ %s\nexited with %d, not %d:\n%s", s.command, code, s.code, output)
	}
	if missing := s.lacks(string(output)); missing != "" {
		return "", fmt.Errorf("$ %s\ndid not print %q:\n%s", s.command, missing, output)
	}
	return string(output), nil
}
