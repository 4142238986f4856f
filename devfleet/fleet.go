// Package devfleet runs a fleet of Kubernetes clusters on one machine, for the
// demo, the end-to-end tests and benchmarks. Each cluster is a real
// kube-apiserver on loopback, and all share one embedded etcd. Pennant's
// services run on them as the built binaries, with the rights that their charts
// grant. There is no kubelet and no controller manager: package simulator plays
// the workloads, and nothing collects garbage.
package devfleet

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Options configure a Fleet. The zero value works anywhere inside a checkout.
type Options struct {
	// Root holds bin/, charts/, examples/ and hack/. The default is the checkout
	// around the working directory.
	Root string
	// Progress is told of slow first-time set-up. The default is standard error.
	Progress io.Writer
	// Addresses are those, besides loopback, that the servers' certificate is for.
	Addresses []netip.Addr
}

// Fleet owns etcd, and every API server and service that is started through it.
type Fleet struct {
	// Root is the checkout that the fleet runs.
	Root string
	// Dir holds keys, kubeconfigs, logs and data, until Close.
	Dir string

	progress  io.Writer
	apiServer string
	pki       *pki
	etcd      *etcd
	charts    *charts
	ocmModule func() (string, error)

	mu       sync.Mutex
	names    map[string]int
	cleanups []func()
}

// Start starts a fleet that has no clusters yet.
func Start(options Options) (_ *Fleet, err error) {
	f := &Fleet{Root: options.Root, progress: options.Progress, names: map[string]int{}}
	if f.progress == nil {
		f.progress = os.Stderr
	}
	if f.Root == "" {
		if f.Root, err = findRoot(); err != nil {
			return nil, err
		}
	}
	f.charts = newCharts(f.Root, f.progress)
	f.ocmModule = sync.OnceValues(f.findOCMModule)
	if f.apiServer, err = findAPIServer(f.progress); err != nil {
		return nil, err
	}

	defer func() {
		if err != nil {
			f.Close()
		}
	}()
	if err = f.makeDir(); err != nil {
		return nil, err
	}
	if f.pki, err = newPKI(f.Dir, options.Addresses); err != nil {
		return nil, fmt.Errorf("making keys: %w", err)
	}
	if f.etcd, err = startEtcd(f.Dir); err != nil {
		return nil, fmt.Errorf("starting etcd: %w", err)
	}
	f.onClose(f.etcd.close)
	return f, nil
}

// Close ends every process of the fleet and removes its files.
func (f *Fleet) Close() {
	f.mu.Lock()
	cleanups := f.cleanups
	f.cleanups = nil
	f.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

// Certificate returns the certificate for 127.0.0.1 that every cluster serves.
func (f *Fleet) Certificate() tls.Certificate { return f.pki.serving }

func (f *Fleet) onClose(cleanup func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cleanups = append(f.cleanups, cleanup)
}

func findRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.work")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("found no go.work here or above: run this inside a checkout of Pennant")
}
