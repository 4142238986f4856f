package devfleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"pennant.dev/pennant/devfleet/internal/port"
	"pennant.dev/pennant/devfleet/process"
)

const (
	// startTimeout is far beyond what a start takes on an idle machine.
	startTimeout       = 5 * time.Minute
	credentialLifetime = 365 * 24 * time.Hour
	// signingKeyFile lies beside a server's kubeconfig.
	signingKeyFile = "service-accounts.key"
)

// ServerOptions describe an API server.
type ServerOptions struct {
	Name string
	// CRDs are installed before StartServer returns.
	CRDs []CRDs
	// Args are further flags for kube-apiserver.
	Args []string
	// PodAddress is for a server that the caller gives a real node and controllers.
	// It listens there instead of on loopback, and its pods get ServiceAccount tokens.
	PodAddress netip.AddrPort
}

// Server is one kube-apiserver, and an administrator's client for it.
type Server struct {
	*Client
	Name string
	// Admin is the access that Client uses, and Kubeconfig a file that holds it.
	Admin      Access
	Kubeconfig string

	fleet   *Fleet
	prefix  string
	command process.Command
	process atomic.Pointer[process.Process]
}

// StartServer starts an API server and waits until it is ready. It may be
// called from several goroutines at once.
func (f *Fleet) StartServer(ctx context.Context, options ServerOptions) (*Server, error) {
	s, err := f.newServer(options)
	if err != nil {
		return nil, fmt.Errorf("preparing API server %s: %w", options.Name, err)
	}
	f.onClose(s.Stop)
	if err = s.Restart(ctx); err == nil {
		err = s.InstallCRDs(ctx, options.CRDs...)
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (f *Fleet) newServer(options ServerOptions) (*Server, error) {
	dir, err := f.newDir(options.Name)
	if err != nil {
		return nil, err
	}
	address, args := options.PodAddress, options.Args
	if !address.IsValid() {
		reserved, err := port.Reserve()
		if err != nil {
			return nil, err
		}
		f.onClose(reserved.Free)
		address = reserved.Address
		// No controller makes the default ServiceAccount that pods would need.
		args = append([]string{"--disable-admission-plugins=ServiceAccount"}, args...)
	}
	// Each server signs its own tokens, so that no other accepts them.
	_, signingKey, err := newKey()
	if err != nil {
		return nil, err
	}

	s := &Server{
		Name:       options.Name,
		Admin:      Access{Name: options.Name, URL: "https://" + address.String(), CA: f.pki.certPEM, Token: rand.Text()},
		Kubeconfig: filepath.Join(dir, "kubeconfig"),
		fleet:      f,
		prefix:     "/" + filepath.Base(dir) + "/",
	}
	keyFile, tokenFile := filepath.Join(dir, signingKeyFile), filepath.Join(dir, "tokens.csv")
	s.command = process.Command{
		Path:    f.apiServer,
		LogFile: filepath.Join(dir, "log"),
		Env:     []string{"GOGC=200"},
		Args: append([]string{
			"--bind-address=" + address.Addr().String(),
			"--advertise-address=" + address.Addr().String(),
			"--secure-port=" + strconv.Itoa(int(address.Port())),
			"--permit-port-sharing",
			"--tls-cert-file=" + f.pki.certFile,
			"--tls-private-key-file=" + f.pki.keyFile,
			"--etcd-servers=" + f.etcd.url,
			"--etcd-prefix=" + s.prefix,
			"--authorization-mode=RBAC",
			"--token-auth-file=" + tokenFile,
			"--service-account-issuer=https://kubernetes.default.svc",
			"--service-account-key-file=" + keyFile,
			"--service-account-signing-key-file=" + keyFile,
			"--service-cluster-ip-range=10.96.0.0/16",
			"--allow-privileged",
			// The rest saves CPU.
			"--endpoint-reconciler-type=none",
			"--enable-priority-and-fairness=false",
			"--etcd-count-metric-poll-period=0",
			"--etcd-db-metric-poll-interval=0",
			"--profiling=false",
		}, args...),
	}
	if s.Client, err = NewClient(s.Admin); err != nil {
		return nil, err
	}
	return s, errors.Join(
		os.WriteFile(keyFile, signingKey, 0o600),
		os.WriteFile(tokenFile, []byte(s.Admin.Token+",admin,admin,system:masters\n"), 0o600),
		s.Admin.WriteKubeconfig(s.Kubeconfig),
	)
}

// Stop kills the server. Its data stays, and its address refuses connections.
func (s *Server) Stop() {
	if p := s.process.Load(); p != nil {
		p.Kill()
	}
}

// Restart starts the server again, with the same address and data, and waits
// until it is ready.
func (s *Server) Restart(ctx context.Context) error {
	s.Stop()
	p, err := s.command.Start()
	if err != nil {
		return fmt.Errorf("starting API server %s: %w", s.Name, err)
	}
	s.process.Store(p)
	err = awaitReady(ctx, p, func(ctx context.Context) error {
		return s.Kube.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	if err != nil {
		return fmt.Errorf("starting API server %s: %w", s.Name, err)
	}
	return nil
}

// Process returns the server's latest run.
func (s *Server) Process() *process.Process { return s.process.Load() }
