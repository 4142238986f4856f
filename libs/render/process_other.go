//go:build !unix

package render

import (
	"os/exec"
	"time"
)

// Only the CLI runs here, for one user, so the clock may stand in for CPU time.

var started = time.Now()

func startHumbly(child *exec.Cmd) error { return child.Start() }

func cpuTime() time.Duration { return time.Since(started) }
