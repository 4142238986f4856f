// Package stock runs the programs of stock Open Cluster Management in a fleet,
// as peers for tests and benchmarks. They are built elsewhere, and the variable
// STOCK_OCM_BIN names their folder. Roles and webhook configurations are read from
// the checkout that STOCK_OCM_SRC names. Stock's webhook servers listen on every
// address, so a program that uses this package first calls [Isolate].
package stock

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/internal/port"
	"pennant.dev/pennant/devfleet/process"
)

const binVariable = "STOCK_OCM_BIN"

// ErrAbsent is the reason to skip what needs stock.
var ErrAbsent = errors.New(binVariable + " does not name a folder with stock OCM's addon, registration and work binaries")

// Find returns the folder of stock's binaries, or ErrAbsent if none is named.
func Find() (string, error) {
	dir := os.Getenv(binVariable)
	if dir == "" {
		return "", ErrAbsent
	}
	if !filepath.IsAbs(dir) {
		return "", fmt.Errorf("%s=%s: the path must be absolute, since each test runs in its own folder", binVariable, dir)
	}
	for _, name := range []string{"addon", "registration", "work"} {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
			return "", fmt.Errorf("%s: %w", binVariable, err)
		}
	}
	return dir, nil
}

// Options configure stock's programs.
type Options struct {
	// QPS replaces their client-side limit of 50 requests a second.
	QPS int
}

// OCM starts stock's programs, and ends them on Close.
type OCM struct {
	fleet   *devfleet.Fleet
	bin     string
	options Options

	mu       sync.Mutex
	cleanups []func()
}

// New prepares to run stock in a fleet. It refuses to unless the process is in
// a network that has only loopback.
func New(fleet *devfleet.Fleet, options Options) (*OCM, error) {
	bin, err := Find()
	if err != nil {
		return nil, err
	}
	if err := checkIsolated(); err != nil {
		return nil, err
	}
	return &OCM{fleet: fleet, bin: bin, options: options}, nil
}

// Close ends all that was started through o.
func (o *OCM) Close() {
	o.mu.Lock()
	cleanups := o.cleanups
	o.cleanups = nil
	o.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

func (o *OCM) onClose(cleanup func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.cleanups = append(o.cleanups, cleanup)
}

func (o *OCM) newDir(name string) (string, error) {
	return os.MkdirTemp(o.fleet.Dir, "stock-"+name+"-")
}

// run starts one of the binaries, with its log and temporary files in dir.
func (o *OCM) run(dir, binary string, args ...string) (*process.Process, error) {
	p, err := process.Command{
		Path: filepath.Join(o.bin, binary), Args: args, Dir: dir,
		Env: []string{"TMPDIR=" + dir}, LogFile: filepath.Join(dir, "log"),
	}.Start()
	if err != nil {
		return nil, fmt.Errorf("starting stock's %s %s: %w", binary, args[0], err)
	}
	o.onClose(p.Kill)
	return p, nil
}

// runController adds the flags that all of stock's controllers and agents take.
func (o *OCM) runController(dir string, access devfleet.Access, namespace, binary string, args ...string) (*process.Process, error) {
	kubeconfig := filepath.Join(dir, "kubeconfig")
	if err := access.WriteKubeconfig(kubeconfig); err != nil {
		return nil, err
	}
	listen, err := freePort()
	if err != nil {
		return nil, err
	}
	return o.run(dir, binary, slices.Concat(args, o.limit("kube-api"), []string{
		"--kubeconfig=" + kubeconfig, "--namespace=" + namespace, "--disable-leader-election", "--listen=127.0.0.1:" + listen,
	})...)
}

func (o *OCM) limit(client string) []string {
	if o.options.QPS == 0 {
		return nil
	}
	return []string{fmt.Sprintf("--%s-qps=%d", client, o.options.QPS), fmt.Sprintf("--%s-burst=%d", client, 2*o.options.QPS)}
}

// freePort lets its port go again, because stock cannot share one.
func freePort() (string, error) {
	reserved, err := port.Reserve()
	if err != nil {
		return "", err
	}
	defer reserved.Free()
	return strconv.Itoa(int(reserved.Address.Port())), nil
}
