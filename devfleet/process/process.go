// Package process runs child processes that cannot outlive their parent.
package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// stopTimeout is Kubernetes' default grace period, doubled for busy machines.
const stopTimeout = time.Minute

// Command describes a process.
type Command struct {
	Path string
	Args []string
	// Dir is the working directory, if not the parent's.
	Dir string
	// Env is added to the parent's environment.
	Env []string
	// LogFile has the process's output appended to it.
	LogFile string
}

// Process is one run of a Command.
type Process struct {
	cmd       *exec.Cmd
	logFile   string
	logOffset int64
	done      chan struct{}
	err       error // Set before done is closed.
}

// Start runs the command.
func (c Command) Start() (*Process, error) {
	log, err := os.OpenFile(c.LogFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	info, err := log.Stat()
	if err != nil {
		return nil, err
	}

	cmd := exec.Command(c.Path, c.Args...)
	cmd.Dir = c.Dir
	cmd.Env = append(cmd.Environ(), c.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	// In a group of its own, the child misses the terminal's Ctrl-C, which
	// leaves the order of shutdown to the parent.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := startTied(cmd)
	if err != nil {
		return nil, err
	}

	p := &Process{cmd: cmd, logFile: c.LogFile, logOffset: info.Size(), done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer lifeline.Close()
		p.err = cmd.Wait()
	}()
	return p, nil
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// ExitCode waits for the process to end. It returns -1 if a signal ended it.
func (p *Process) ExitCode() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Check returns nil while the process runs, and afterwards an error that
// quotes its last words.
func (p *Process) Check() error {
	if p.Running() {
		return nil
	}
	return fmt.Errorf("%s ended (%s):\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, Tail(p.Logs(), 10))
}

// Stop sends SIGTERM and waits. It fails unless the process exits 0 in time.
func (p *Process) Stop() error {
	p.signal(syscall.SIGTERM)
	p.Thaw()
	select {
	case <-p.done:
		if p.err != nil {
			return p.Check()
		}
		return nil
	case <-time.After(stopTimeout):
		p.Kill()
		return errors.Join(fmt.Errorf("still running %s after SIGTERM", stopTimeout), p.Check())
	}
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	p.signal(syscall.SIGKILL)
	<-p.done
}

// Freeze suspends the process, as a paused virtual machine would be, and
// returns once it has stopped running.
func (p *Process) Freeze() {
	p.signal(syscall.SIGSTOP)
	for p.Running() {
		if stat, err := p.stat(); err != nil || stat.State == "T" {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// Thaw resumes a frozen process.
func (p *Process) Thaw() { p.signal(syscall.SIGCONT) }

func (p *Process) signal(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // It fails only if the process has ended.
}

// ResidentBytes returns the process's resident memory, or 0 once it has ended.
func (p *Process) ResidentBytes() int {
	stat, err := p.stat()
	if err != nil || !p.Running() {
		return 0
	}
	return stat.ResidentMemory()
}

func (p *Process) stat() (procfs.ProcStat, error) {
	proc, err := procfs.NewProc(p.PID())
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return proc.Stat()
}

// Logs returns what this run has printed so far.
func (p *Process) Logs() string {
	logs, err := os.ReadFile(p.logFile)
	if err != nil {
		return fmt.Sprintf("(no logs: %v)", err)
	}
	return string(logs[min(p.logOffset, int64(len(logs))):])
}

// Tail returns the last n lines of text.
func Tail(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
