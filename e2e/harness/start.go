package harness

import (
	"context"
	"path/filepath"
	"sync"
	"testing"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/proxy"
)

// Option changes how a service is started.
type Option func(*launch)

type launch struct {
	devfleet.ServiceOptions
	proxied, noWait bool
	host            *Server
}

// Mode replaces the default mode, standalone.
func Mode(mode string) Option { return func(l *launch) { l.Mode = mode } }

// Namespace replaces the service's namespace. The default is an agent's
// AgentNamespace, and otherwise "pennant".
func Namespace(namespace string) Option { return func(l *launch) { l.Namespace = namespace } }

// Program runs another binary of bin/ in the service's place, with its rights.
func Program(name string) Option { return func(l *launch) { l.Program = name } }

// From takes the service's program and chart from another built checkout.
func From(root string) Option { return func(l *launch) { l.Root = root } }

// Args adds flags, which win over the harness's own.
func Args(args ...string) Option { return func(l *launch) { l.Args = append(l.Args, args...) } }

// Env adds environment variables, each as KEY=value.
func Env(env ...string) Option { return func(l *launch) { l.Env = append(l.Env, env...) } }

// Values adds chart values, as "helm --set" takes them. They change only the
// service's rights.
func Values(values ...string) Option {
	return func(l *launch) { l.Values = append(l.Values, values...) }
}

// Proxied puts a proxy between the service and each of its API servers.
func Proxied() Option { return func(l *launch) { l.proxied = true } }

// NoWait returns as soon as the process runs, ready or not.
func NoWait() Option { return func(l *launch) { l.noWait = true } }

// HostedOn runs an agent outside its cluster, with --managed-kubeconfig. It has
// its chart's rights on both servers.
func HostedOn(host *Server) Option { return func(l *launch) { l.host = host } }

func newLaunch(name, namespace, cluster string, options []Option) launch {
	l := launch{ServiceOptions: devfleet.ServiceOptions{Name: name, Namespace: namespace, Cluster: cluster}}
	if name != "clusterset-member" {
		l.Mode = "standalone"
	}
	for _, option := range options {
		option(&l)
	}
	return l
}

// Start runs a hub service, or clusterset-member, until the test ends. It
// returns once the service is ready. A hub service acts on every cluster of its
// hub: on the shared hub, use Shared.
func (s *Server) Start(t testing.TB, name string, options ...Option) *Service {
	t.Helper()
	l := newLaunch(name, "pennant", "", options)
	service := &Service{launch: l}
	service.kubeconfigs.Local, service.Proxy = l.route(t, s, s.grant(t, l))
	return service.Replica(t)
}

// Start runs one of the cluster's agents until the test ends. It returns once
// the agent is ready.
func (c *Cluster) Start(t testing.TB, name string, options ...Option) *Service {
	t.Helper()
	l := newLaunch(name, c.AgentNamespace, c.Name, options)
	service := &Service{launch: l}
	service.kubeconfigs.Hub, service.HubProxy = l.route(t, c.Hub, c.Identity)
	managed, managedProxy := l.route(t, c.Managed, c.Managed.grant(t, l))
	service.kubeconfigs.Local, service.Proxy, service.ManagedProxy = managed, managedProxy, managedProxy
	if l.host != nil {
		service.kubeconfigs.Managed = managed
		service.kubeconfigs.Local, service.Proxy = l.route(t, l.host, l.host.grant(t, l))
	}
	return service.Replica(t)
}

func (s *Server) grant(t testing.TB, l launch) devfleet.Access {
	t.Helper()
	access, err := s.Grant(t.Context(), l.ServiceOptions)
	Check(t, err)
	return access
}

func (l launch) route(t testing.TB, server *Server, access devfleet.Access) (*devfleet.Access, *proxy.Proxy) {
	t.Helper()
	if !l.proxied {
		return &access, nil
	}
	p := server.NewProxy(t)
	access.URL = p.URL
	return &access, p
}

// sharedServices maps a service's name to a func() (*Service, error).
type sharedServices struct{ sync.Map }

// Shared returns a hub service that runs once for all of the package's tests.
// It is always proxied, and has the options of the first call. Pick a test's own
// requests with proxy.Namespace, and do not disturb the process.
func (s *Server) Shared(t testing.TB, name string, options ...Option) *Service {
	t.Helper()
	start, _ := s.services.LoadOrStore(name, sync.OnceValues(func() (*Service, error) {
		return s.startShared(context.Background(), newLaunch(name, "pennant", "", options))
	}))
	service, err := start.(func() (*Service, error))()
	Check(t, err)
	service.report(t)
	return service
}

func (s *Server) startShared(ctx context.Context, l launch) (*Service, error) {
	access, err := s.Grant(ctx, l.ServiceOptions)
	if err != nil {
		return nil, err
	}
	service := &Service{launch: l, kubeconfigs: devfleet.Kubeconfigs{Local: &access}}
	if service.Proxy, err = proxy.Start(access.URL, fleet.Certificate()); err != nil {
		return nil, err
	}
	access.URL = service.Proxy.URL
	if service.Service, err = fleet.NewService(l.ServiceOptions, service.kubeconfigs); err != nil {
		return nil, err
	}
	if err := service.Service.Start(); err != nil {
		return nil, err
	}
	return service, service.AwaitReady(ctx)
}

// Kubeconfig returns the file behind one of the service's flags, such as
// "hub-kubeconfig", for a test to rewrite.
func (s *Service) Kubeconfig(flag string) string { return filepath.Join(s.Dir, flag) }

// SetToken puts another token in the kubeconfig behind a flag. Replicas that are
// started from now on have it too.
func (s *Service) SetToken(t testing.TB, flag, token string) {
	t.Helper()
	slot := map[string]**devfleet.Access{
		"kubeconfig": &s.kubeconfigs.Local, "hub-kubeconfig": &s.kubeconfigs.Hub, "managed-kubeconfig": &s.kubeconfigs.Managed,
	}[flag]
	access := **slot
	access.Token = token
	*slot = &access
	Check(t, access.WriteKubeconfig(s.Kubeconfig(flag)))
}
