package demo

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"pennant.dev/pennant/devfleet"
)

const plugin = "kubectl-pennant"

// The plugin's exit codes for its two answers.
const (
	healthy   = 0
	unhealthy = 1
)

// pennant runs the plugin against the hub, and returns what it printed.
func (s *Stage) pennant(ctx context.Context, wantCode int, args ...string) (string, error) {
	binary, err := s.Fleet.Binary(plugin)
	if err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, append(args, "--kubeconfig", s.Hub.Kubeconfig)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return "", err
	}
	if code := cmd.ProcessState.ExitCode(); code != wantCode {
		return "", fmt.Errorf("kubectl pennant %s exited with %d, not %d:\n%s%s", args[0], code, wantCode, &stdout, &stderr)
	}
	return stdout.String(), nil
}

// showPennant runs the plugin for the audience, once it gives the expected answer.
func (s *Stage) showPennant(ctx context.Context, n *Narrator, wantCode int, args ...string) error {
	var output string
	err := until(ctx, func(ctx context.Context) (err error) {
		output, err = s.pennant(ctx, wantCode, args...)
		return err
	})
	if err == nil {
		n.Show("kubectl pennant "+strings.Join(args, " "), output)
	}
	return err
}

// enrol joins a cluster as a user would, and returns the access that its agents'
// pods would mount.
func (s *Stage) enrol(ctx context.Context, c *Cluster) (devfleet.Access, error) {
	if _, err := s.pennant(ctx, healthy, "join", c.Name, "--managed-kubeconfig", c.Kubeconfig, "--namespace", namespace); err != nil {
		return devfleet.Access{}, err
	}
	return c.HubAccess(ctx, namespace, s.Hub.Name)
}
