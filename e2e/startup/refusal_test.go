package startup_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/e2e/harness"
)

func TestBadCommandLineGivesOneLine(t *testing.T) {
	forEachService(t, func(t *testing.T, s service) {
		kubeconfig := harness.Hub(t).Kubeconfig
		missing, garbled := filepath.Join(t.TempDir(), "missing"), filepath.Join(t.TempDir(), "garbled")
		harness.Check(t, os.WriteFile(garbled, []byte("not: [a\nkubeconfig"), 0o600))

		// So is the klusterlet's, where it reaches its hub through AWS.
		plugged := filepath.Join(t.TempDir(), "plugged")
		harness.Check(t, os.WriteFile(plugged, fmt.Appendf(nil, `{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {server: %q}}],
  users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: %q}}}]}`, harness.Hub(t).Admin.URL, missing), 0o600))
		good := []string{"--http-address=127.0.0.1:0", "--kubeconfig=" + kubeconfig}
		cases := map[string][]string{
			"--nonsense":              {"--nonsense", "--help"},
			"--workers=many":          {"--workers", "many"},
			"--log-format=xml":        {"--log-format", "text or json"},
			"stray":                   {"stray", "flags"},
			"--kubeconfig=":           {"--kubeconfig", "name a kubeconfig"},
			"--kubeconfig=" + missing: {"--kubeconfig", missing, "name a kubeconfig"},
			"--kubeconfig=" + garbled: {"--kubeconfig", garbled, "not a kubeconfig"},
			"--kubeconfig=" + plugged: {"--kubeconfig", missing, "a token or a certificate"},
		}
		if s.role != member {
			good = append(good, "--mode=standalone")
			cases["--mode="] = []string{"--mode is required", "standalone", "beside-ocm"}
			cases["--mode=both"] = []string{"both", "standalone", "beside-ocm"}
		}
		if s.role == agent {
			good = append(good, "--cluster-name=east", "--hub-kubeconfig="+kubeconfig)
			cases["--cluster-name="] = []string{"--cluster-name is required"}
			cases["--hub-kubeconfig="] = []string{"--hub-kubeconfig is required"}
			cases["--hub-kubeconfig="+missing] = []string{"--hub-kubeconfig", missing}
			cases["--managed-kubeconfig="+missing] = []string{"--managed-kubeconfig", missing}
		}

		binary, err := harness.Fleet(t).Binary(s.name)
		harness.Check(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
		defer cancel()
		for bad, want := range cases {
			cmd := exec.CommandContext(ctx, binary, append(slices.Clone(good), bad)...)
			cmd.Env = []string{} // Never the credentials of a pod that runs the tests.
			output, _ := cmd.CombinedOutput()
			checkRefusal(t, bad, cmd.ProcessState.ExitCode(), slices.Collect(strings.Lines(string(output))), want...)
		}
	})
}

func TestMissingCRDGivesOneLine(t *testing.T) {
	t.Parallel()
	// Joining takes the ManagedCluster CRD, and every service needs another.
	bare := harness.NewServer(t, devfleet.ServerOptions{CRDs: []devfleet.CRDs{devfleet.ClusterCRDs}})
	for _, s := range services {
		t.Run(s.name, func(t *testing.T) {
			start := bare.Start
			if s.role == agent {
				start = bare.Join(t, bare).Start
			}
			process := start(t, s.name, harness.NoWait(), harness.Args("--log-level=warn"))
			code := process.WaitExit(t)
			checkRefusal(t, "no CRDs", code, slices.Collect(strings.Lines(process.Logs())), "does not serve", "install", "pennant-crds")
		})
	}
}

func checkRefusal(t *testing.T, cause string, code int, lines []string, want ...string) {
	t.Helper()
	if code <= 0 || len(lines) != 1 {
		t.Errorf("%s: exit code %d and output %q, want a failure and one line", cause, code, lines)
		return
	}
	for _, text := range want {
		if !strings.Contains(lines[0], text) {
			t.Errorf("%s: %q lacks %q", cause, lines[0], text)
		}
	}
}
