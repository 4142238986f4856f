package stock

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"pennant.dev/pennant/devfleet"
)

const isolatedVariable = "PENNANT_PRIVATE_NETWORK"

// Isolate moves the program into a network namespace that has only loopback.
// Call it first in main or TestMain: it runs the program again in the namespace,
// returns in that run, and exits with that run's status. Without STOCK_OCM_BIN
// it does nothing.
func Isolate() error {
	switch _, err := Find(); {
	case errors.Is(err, ErrAbsent):
		return nil
	case err != nil:
		return err
	case os.Getenv(isolatedVariable) != "":
		if err := checkIsolated(); err != nil {
			return err
		}
		return raiseLoopback()
	}
	// Nothing can be downloaded from inside.
	if err := devfleet.InstallTools(); err != nil {
		return err
	}
	status, err := runIsolated()
	if err != nil {
		return fmt.Errorf("entering a private network namespace, which needs root or user namespaces: %w", err)
	}
	os.Exit(status)
	return nil
}

func runIsolated() (status int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), isolatedVariable+"=true")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET, Pdeathsig: unix.SIGKILL}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	runtime.LockOSThread() // Pdeathsig is sent when the starting thread ends.
	defer runtime.UnlockOSThread()
	err = cmd.Run()
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		return max(exit.ExitCode(), 1), nil
	}
	return 0, err
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil {
		return fmt.Errorf("bringing loopback up: %w", err)
	}
	return nil
}

func checkIsolated() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("stock's webhook server would listen on %s: call stock.Isolate first", i.Name)
		}
	}
	return nil
}
