package mainpath_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"pennant.dev/pennant/devfleet/demo"
	"pennant.dev/pennant/e2e/harness"
)

func TestDemoPassesAndCleansUp(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	var titles []string
	for _, step := range demo.Steps {
		titles = append(titles, step.Title)
	}
	p := m.start(t, "demo")
	expect(t, p, 0, append(titles, "steps passed")...)
	t.Log(p.Logs())
	m.expectClean(t)
}

func TestDemoCleansUpAfterCtrlC(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	p := m.start(t, "demo")
	harness.Eventually(t, func() error {
		if programs := m.processes(t); !slices.Contains(programs, "kube-apiserver") {
			return fmt.Errorf("no API server among %v: %s", programs, p.Logs())
		}
		return nil
	})
	harness.Check(t, syscall.Kill(p.PID(), syscall.SIGINT))
	expect(t, p, 130, "Interrupted")
	m.expectClean(t)
}

func TestDemoFailsAndSaysWhy(t *testing.T) {
	t.Parallel()
	for missing, want := range map[string][]string{
		"bin":      {`is missing`, `"make build"`},
		"examples": {"✗", "step 1:", "hello/addon.yaml"},
	} {
		t.Run("without "+missing, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.checkout = linkAllBut(t, m.checkout, missing)
			expect(t, m.start(t, "demo"), 1, want...)
			m.expectClean(t)
		})
	}
}

// linkAllBut returns a folder that is like dir, but lacks one entry.
func linkAllBut(t *testing.T, dir, missing string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	harness.Check(t, err)
	links := t.TempDir()
	for _, entry := range entries {
		if name := entry.Name(); name != missing {
			harness.Check(t, os.Symlink(filepath.Join(dir, name), filepath.Join(links, name)))
		}
	}
	return links
}
