package process_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"pennant.dev/pennant/devfleet/process"
)

// Keeping the first thread for the main goroutine puts the child's exec on another.
func init() { runtime.LockOSThread() }

// TestMain also plays a parent, and a child that re-executes itself.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "parent":
		if _, err := self("child", os.Getenv("LOG")).Start(); err != nil {
			panic(err)
		}
	case "child":
		go func() { panic(syscall.Exec(os.Args[0], os.Args, []string{"ROLE=reborn"})) }()
	case "reborn":
		fmt.Println(os.Getpid())
	default:
		m.Run()
		return
	}
	time.Sleep(2 * time.Minute)
}

func self(role, log string) process.Command {
	return process.Command{Path: os.Args[0], Env: []string{"ROLE=" + role, "LOG=" + log}, LogFile: log}
}

func start(t *testing.T, role string) (p *process.Process, rebornPID int) {
	t.Helper()
	p, err := self(role, filepath.Join(t.TempDir(), "log")).Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Kill)
	await(t, "the child to print its ID", func() bool {
		_, err := fmt.Sscanf(p.Logs(), "%d\n", &rebornPID)
		return err == nil
	})
	return p, rebornPID
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// state returns the kernel's letter for a process, with Z for one that has ended.
func state(pid int) string {
	proc, _ := procfs.NewProc(pid)
	if stat, err := proc.Stat(); err == nil {
		return stat.State
	}
	return "Z"
}

func TestChildDiesWithKilledParent(t *testing.T) {
	parent, child := start(t, "parent")
	if state(child) == "Z" {
		t.Fatal("the child ended before its parent")
	}
	parent.Kill()
	await(t, "the child to end", func() bool { return state(child) == "Z" })
}

func TestFreezeThawAndStop(t *testing.T) {
	p, pid := start(t, "reborn")
	if p.ResidentBytes() < 1<<20 {
		t.Errorf("resident memory is %d bytes", p.ResidentBytes())
	}
	if p.Freeze(); state(pid) != "T" {
		t.Errorf("state after Freeze is %s", state(pid))
	}
	p.Thaw()
	await(t, "the process to run", func() bool { return state(pid) != "T" })

	p.Freeze()
	if err := p.Stop(); err == nil || !strings.Contains(err.Error(), "terminated") {
		t.Errorf("stopping a process that dies of SIGTERM gave %v", err)
	}
}
