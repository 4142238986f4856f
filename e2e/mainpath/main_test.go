// Package mainpath_test takes add-ons through their life with all the services
// running, by way of the commands behind "make demo" and "make up".
package mainpath_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"pennant.dev/pennant/devfleet/process"
	"pennant.dev/pennant/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// machine gives devfleet a temporary folder of its own, by which to tell what
// it leaves behind.
type machine struct{ tmp, checkout string }

func newMachine(t *testing.T) machine {
	// The path of t.TempDir can be too long for etcd's socket.
	tmp, err := os.MkdirTemp("", "mainpath-")
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, os.RemoveAll(tmp)) })
	return machine{tmp: tmp, checkout: harness.Fleet(t).Root}
}

func (m machine) start(t *testing.T, args ...string) *process.Process {
	t.Helper()
	binary, err := harness.Fleet(t).Binary("devfleet")
	harness.Check(t, err)
	p, err := process.Command{
		Path: binary, Args: args, Dir: m.checkout, Env: []string{"TMPDIR=" + m.tmp}, LogFile: filepath.Join(t.TempDir(), "log"),
	}.Start()
	harness.Check(t, err)
	t.Cleanup(p.Kill)
	return p
}

func expect(t *testing.T, p *process.Process, code int, texts ...string) {
	t.Helper()
	if got := p.ExitCode(); got != code {
		t.Fatalf("exit code %d, want %d:\n%s", got, code, p.Logs())
	}
	for _, text := range texts {
		if !strings.Contains(p.Logs(), text) {
			t.Errorf("the output lacks %q:\n%s", text, p.Logs())
		}
	}
}

// processes returns the programs that run with a file of this machine's.
func (m machine) processes(t *testing.T) (programs []string) {
	t.Helper()
	all, err := procfs.AllProcs()
	harness.Check(t, err)
	for _, proc := range all {
		if args, _ := proc.CmdLine(); strings.Contains(strings.Join(args, " "), m.tmp) {
			programs = append(programs, filepath.Base(args[0]))
		}
	}
	return programs
}

func (m machine) expectClean(t *testing.T) {
	t.Helper()
	files, err := os.ReadDir(m.tmp)
	harness.Check(t, err)
	if programs := m.processes(t); len(programs) > 0 || len(files) > 0 {
		t.Errorf("left behind: processes %v, files %v", programs, files)
	}
}
