package pods

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReleaseIsWholeAndKnowsItsVersion(t *testing.T) {
	needStage(t)
	verify := exec.Command("sha256sum", "--check", "--strict", "SHA256SUMS")
	verify.Dir = current.dir
	verified, err := verify.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, verified)
	}
	for _, service := range services {
		for _, dir := range []string{"bin/", "charts/", "images/"} {
			if !strings.Contains(string(verified), dir+service) {
				t.Errorf("SHA256SUMS lacks %s%s", dir, service)
			}
		}
	}

	for dir, version := range map[string]string{current.dir: current.version, next.dir: next.version, filepath.Join(stage, "installed"): current.version} {
		programs, _ := filepath.Glob(filepath.Join(dir, "bin", "*"))
		if len(programs) < len(services) {
			t.Errorf("%s holds only %q", dir, programs)
		}
		for _, program := range programs {
			output, err := exec.Command(program, "--version").CombinedOutput()
			if err != nil || !slices.Contains(strings.Fields(string(output)), version) {
				t.Errorf("%s --version: got %q and error %v, want %s", program, output, err, version)
			}
		}
	}
}
