// Package hublink is the connection to whichever hub the wallet names, with the caches
// of the cluster's objects there. They do not count toward readiness: a cluster that has
// not joined, or whose hub has no cluster-register, is no reason to fail an upgrade.
package hublink

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/cluster-identity/internal/wallet"
)

// Link follows the wallet.
type Link struct {
	svc       *app.Service
	wallet    *wallet.Wallet
	session   atomic.Pointer[Session]
	clusterID atomic.Pointer[string]
	onSession []func(*Session)
}

// Session is the connection of one identity to one hub.
type Session struct {
	// Cluster has the agents' rights.
	*kubeclient.Cluster
	Requests *credential.Requests

	Request *informer.Cache[*identity.CredentialRequest]
	Self    *informer.Cache[*clusterv1.ManagedCluster]
	AddOns  *informer.Cache[*addonv1alpha1.ManagedClusterAddOn]

	name     string
	identity types.UID
	address  credential.Address
	tried    atomic.Bool
}

// New registers the link with svc.
func New(svc *app.Service, w *wallet.Wallet) *Link {
	l := &Link{svc: svc, wallet: w}
	changed := make(chan struct{}, 1)
	w.OnChange(func(telemetry.Cause) {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	svc.Go(func(ctx context.Context) { l.run(ctx, changed) })
	return l
}

// OnSession calls handle with each new session, before its caches start. It is for Setup.
func (l *Link) OnSession(handle func(*Session)) { l.onSession = append(l.onSession, handle) }

// For returns the session of a state, or nil if there is none yet.
func (l *Link) For(state wallet.State) *Session {
	if s := l.session.Load(); s != nil && s.identity == state.Identity && reflect.DeepEqual(s.address, state.Hub) {
		return s
	}
	return nil
}

// ClusterID returns the UID of the managed cluster's kube-system namespace.
func (l *Link) ClusterID(ctx context.Context) (string, error) {
	if id := l.clusterID.Load(); id != nil {
		return *id, nil
	}
	system, err := l.svc.Managed.Kube.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("reading the cluster's ID: %w", err)
	}
	l.clusterID.Store(new(string(system.UID)))
	return string(system.UID), nil
}

func (l *Link) run(ctx context.Context, changed <-chan struct{}) {
	stop := func() {}
	defer func() { stop() }()
	for {
		if held, err := l.wallet.Read(); err == nil && held.State.Identity != "" && l.For(held.State) == nil {
			stop()
			if stop, err = l.open(ctx, held.State); err != nil {
				slog.Error("cannot connect to the hub", "server", held.State.Hub.Server, "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

func (l *Link) open(ctx context.Context, state wallet.State) (stop func(), err error) {
	l.session.Store(nil)
	s := &Session{name: l.svc.ClusterName, identity: state.Identity, address: state.Hub}
	// A token goes only to the hub that it came from.
	connect := func(pick func(wallet.State, string) []string) (*kubeclient.Cluster, error) {
		return Connect(state.Hub, func() []string {
			held, err := l.wallet.Read()
			if err != nil || held.State.Identity != state.Identity {
				return nil
			}
			if held.Given.Hub.Server != state.Hub.Server {
				held.Given.Token = ""
			}
			return pick(held.State, held.Given.Token)
		})
	}
	courier, err := connect(func(s wallet.State, agents string) []string { return []string{s.Courier, s.Recovery, agents} })
	if err == nil {
		s.Cluster, err = connect(func(_ wallet.State, agents string) []string { return []string{agents} })
	}
	var client credential.Client
	if err == nil {
		client, err = credential.NewClient(courier.Config, courier.HTTP)
	}
	if err != nil {
		return func() {}, err
	}

	named := func(name string) string { return fields.OneTermEqualSelector("metadata.name", name).String() }
	s.Requests = client.Requests(s.name)
	s.Request = informer.New(s.Requests, informer.Options[*identity.CredentialRequest]{
		Name: "this cluster's CredentialRequest, which cluster-register makes on the hub", FieldSelector: named(string(s.identity)),
	})
	s.Self = informer.New(s.Cluster.Cluster.ClusterV1().ManagedClusters(), informer.Options[*clusterv1.ManagedCluster]{FieldSelector: named(s.name)})
	s.AddOns = informer.New(s.Addon.AddonV1alpha1().ManagedClusterAddOns(s.name), informer.Options[*addonv1alpha1.ManagedClusterAddOn]{})
	s.Request.OnHealth(func(error) { s.tried.Store(true) })
	for _, handle := range l.onSession {
		handle(s)
	}
	l.session.Store(s)

	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, cache := range []app.Cache{s.Request, s.Self, s.AddOns} {
		running.Go(func() { cache.Run(ctx) })
	}
	return func() { cancel(); running.Wait() }, nil
}

// Mailbox returns the object that holds the cluster's request, or nil if it cannot be seen now.
func (s *Session) Mailbox() *identity.CredentialRequest {
	if s == nil || s.Request.Err() != nil {
		return nil
	}
	object, _ := s.Request.Get(s.name, string(s.identity))
	return object
}

// Stranded reports whether the hub has been asked for that object, and has not shown it.
func (s *Session) Stranded() bool { return s != nil && s.tried.Load() && s.Mailbox() == nil }

// OnRequest calls handle when the request, its answer or their reach changes.
func (s *Session) OnRequest(handle func(telemetry.Cause)) {
	s.Request.OnChange(func(change informer.Change[*identity.CredentialRequest]) { handle(change.Followed()) })
	s.Request.OnHealth(func(error) { handle(telemetry.Because("a watch broke or came back")) })
}
