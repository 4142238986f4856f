package chaos_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
)

const (
	addonDeploy      = "addon-deploy"
	addonHealthcheck = "addon-healthcheck"
	addonLease       = "addon-lease"
	addonRollout     = "addon-rollout"
	chartRelease     = "chart-release"
	clusterIdentity  = "cluster-identity"
	clusterRegister  = "cluster-register"
	clustersetMember = "clusterset-member"
	workApply        = "work-apply"
	workStatus       = "work-status"
)

type role int

const (
	onHub role = iota
	// An agent has the cluster's identity on the hub, in a file.
	agent
	// A guest runs on a cluster too, and finds its way to the hub in a Secret.
	guest
)

type service struct {
	name string
	role role
	// weight is how often to strike it, and writes about how many it makes in a step.
	weight, writes int
	// shipped is true if the shipped version has it.
	shipped bool
}

var (
	services = []service{
		{addonDeploy, onHub, 3, 8, true},
		{addonHealthcheck, onHub, 1, 1, true},
		{addonRollout, onHub, 6, 4, false},
		{clusterRegister, onHub, 3, 3, false},
		{workApply, agent, 5, 10, true},
		{workStatus, agent, 2, 3, true},
		{addonLease, agent, 2, 1, true},
		{chartRelease, agent, 8, 12, false},
		{clusterIdentity, guest, 4, 4, false},
		{clustersetMember, guest, 3, 3, true},
	}
	// everyCluster are the agents of a second cluster.
	everyCluster = []string{workApply, workStatus, addonLease}
)

func roleOf(name string) role {
	return services[slices.IndexFunc(services, func(s service) bool { return s.name == name })].role
}

// replicas are the one or two processes of a service, behind the same proxies.
type replicas struct {
	name, namespace string
	home            *user
	proxies         []*proxy.Proxy
	toHub           *proxy.Proxy

	// mu gives the processes to one fault at a time.
	mu sync.Mutex
	// running has the oldest first.
	running, spares []*harness.Service
}

func newReplicas(home *user, first *harness.Service) *replicas {
	r := &replicas{
		name: first.Options().Name, namespace: first.Options().Namespace, home: home,
		running: []*harness.Service{first}, proxies: []*proxy.Proxy{first.Proxy}, toHub: first.Proxy,
	}
	if first.HubProxy != nil {
		r.proxies, r.toHub = append(r.proxies, first.HubProxy), first.HubProxy
	}
	return r
}

// each does something to every proxy, and returns what undoes it all.
func (r *replicas) each(do func(*proxy.Proxy) (heal func())) (heal func()) {
	var heals []func()
	for _, p := range r.proxies {
		heals = append(heals, do(p))
	}
	return func() {
		for _, heal := range heals {
			heal()
		}
	}
}

// root is the folder of the shipped version if that is what runs, and otherwise "".
func (r *replicas) root() string { return r.running[len(r.running)-1].Options().Root }

// add starts a replica from a checkout. As in a Helm upgrade, that chart's rights replace those of all replicas.
func (r *replicas) add(t *testing.T, root string) {
	if options := r.running[0].Options(); root != r.root() {
		options.Root = root
		harness.Check(t, await(t.Context(), func(ctx context.Context) error {
			_, err := r.home.Grant(ctx, options)
			return err
		}))
	}
	i := slices.IndexFunc(r.spares, func(spare *harness.Service) bool { return spare.Options().Root == root })
	if i < 0 {
		r.running = append(r.running, r.running[0].ReplicaFrom(t, root))
		return
	}
	spare := r.spares[i]
	r.running, r.spares = append(r.running, spare), slices.Delete(r.spares, i, i+1)
	spare.Start(t)
}

func (r *replicas) stopOldest(t *testing.T) {
	oldest := r.running[0]
	r.running, r.spares = r.running[1:], append(r.spares, oldest)
	oldest.Stop(t)
}

// replace is a rolling update, which leaves one replica.
func (r *replicas) replace(t *testing.T, root string) {
	if len(r.running) == 2 {
		r.stopOldest(t)
	}
	r.add(t, root)
	r.stopOldest(t)
}

func (r *replicas) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, *patience)
	defer cancel()
	var errs []error
	for _, replica := range r.running {
		errs = append(errs, replica.AwaitReady(ctx))
	}
	return errors.Join(errs...)
}

// expireLeases spares the wait for the Leases of replicas that are all dead.
func (r *replicas) expireLeases(ctx context.Context) error {
	return await(ctx, func(ctx context.Context) error {
		return r.home.Kube.CoordinationV1().Leases(r.namespace).DeleteCollection(ctx, metav1.DeleteOptions{},
			metav1.ListOptions{LabelSelector: "pennant.dev/service=" + r.name})
	})
}

// setToken rewrites the kubeconfig behind a flag, and returns a check that the
// running replicas have taken it up.
func (r *replicas) setToken(t *testing.T, flag, token string) (taken func() error) {
	const start = `"msg":"serving"`
	starts := map[*harness.Service]int{}
	for _, replica := range r.running {
		starts[replica] = strings.Count(replica.Logs(), start)
	}
	for _, replica := range slices.Concat(r.running, r.spares) {
		replica.SetToken(t, flag, token)
	}
	return func() error {
		for replica, before := range starts {
			if strings.Count(replica.Logs(), start) == before {
				return errors.New(replica.Name + " has not taken up its new " + flag)
			}
		}
		return nil
	}
}
