// Package helm lets a test run the real helm.
package helm

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"pennant.dev/pennant/e2e/harness"
)

// timeout is beyond any --timeout that a test gives helm.
const timeout = 2 * harness.Timeout

// Client runs helm for one namespace.
type Client struct {
	// Path is helm's own.
	Path string
	// Kubeconfig is empty for a client that reaches no cluster.
	Kubeconfig string
	Namespace  string
}

// Run returns what helm printed, or fails the test.
func (c Client) Run(t testing.TB, args ...string) string {
	t.Helper()
	output, err := c.Try(t, args...)
	harness.Check(t, err)
	return output
}

// Try returns what helm printed. It also works while a test is cleaned up.
func (c Client) Try(t testing.TB, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.Path, append(args, "--namespace", c.Namespace)...)
	// None of the user's environment, which could name a real cluster.
	home := t.TempDir()
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "KUBECONFIG=" + os.DevNull}
	if c.Kubeconfig != "" {
		cmd.Args = append(cmd.Args, "--kubeconfig", c.Kubeconfig)
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("helm %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(output), nil
}
