//go:build unix

package render

import (
	"os/exec"
	"syscall"
	"time"
)

// niceness gives a child a third of the CPU that its parent gets when both want it.
const niceness = 5

// startHumbly starts a child at a lower priority than ours. Linux keeps a priority
// for each thread, and only a process group names them all.
func startHumbly(child *exec.Cmd) error {
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := child.Start(); err != nil {
		return err
	}
	// It is refused if we run at a lower priority still, which the child has inherited.
	_ = syscall.Setpriority(syscall.PRIO_PGRP, child.Process.Pid, niceness)
	return nil
}

func cpuTime() time.Duration {
	var use syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &use))
	return time.Duration(use.Utime.Nano() + use.Stime.Nano())
}
