// Package guard_test holds this checkout to what Pennant has shipped. One test
// upgrades a fleet that the release set up, and another looks for anything of the
// release's surface that is gone.
package guard_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pennant.dev/pennant/e2e/harness"
)

// shipped are the commits that users run. Add each new one.
var shipped = []string{"b2f9770"}

func TestMain(m *testing.M) { harness.Main(m) }

// built returns the folder of a release, which is built on first use.
func built(t *testing.T, release string) string {
	t.Helper()
	return strings.TrimSpace(run(t, exec.Command(filepath.Join(harness.Fleet(t).Root, "hack", "shipped"), release)))
}

// chartCRDs returns a folder with the CRDs that a checkout's chart installs, in
// hub/ and agent/.
func chartCRDs(t *testing.T, root string) string {
	t.Helper()
	chart := t.TempDir()
	run(t, exec.Command(filepath.Join(root, "hack", "chart-crds"), chart))
	return filepath.Join(chart, "files")
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(output)
}

func equal[T comparable](what string, want, got T) error {
	if got != want {
		return fmt.Errorf("%s is %v, want %v", what, got, want)
	}
	return nil
}
