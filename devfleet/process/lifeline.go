package process

import (
	"errors"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// startTied starts a child that the kernel kills when lifeline is closed, as it
// is when this process ends in any way. The child's standard input is a pipe
// that signals its reader on hang-up. Pdeathsig would not do: a Go program
// loses it when it re-executes itself, as the services do for new credentials.
func startTied(cmd *exec.Cmd) (lifeline *os.File, err error) {
	stdin, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	cmd.Stdin = stdin
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	for _, setting := range [][2]int{
		{unix.F_SETOWN, cmd.Process.Pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC},
	} {
		if _, err := unix.FcntlInt(stdin.Fd(), setting[0], setting[1]); err != nil {
			return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait(), lifeline.Close())
		}
	}
	return lifeline, nil
}
