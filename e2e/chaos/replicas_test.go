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
	workApply        = "work-apply"
	workStatus       = "work-status"
	clustersetMember = "clusterset-member"
)

// service says how often to strike a service, and about how many writes it makes in a step.
type service struct {
	name           string
	weight, writes int
}

var (
	services = []service{{workApply, 5, 8}, {addonDeploy, 3, 5}, {workStatus, 2, 2}, {addonLease, 1, 1}, {addonHealthcheck, 1, 1}, {clustersetMember, 1, 3}}
	// agents have the cluster's identity on the hub.
	agents = []string{workApply, workStatus, addonLease}
)

func serviceNamed(name string) service {
	return services[slices.IndexFunc(services, func(s service) bool { return s.name == name })]
}

// replicas are the one or two processes of a service, behind the same proxies.
type replicas struct {
	name, namespace string
	home            user
	proxies         []*proxy.Proxy
	toHub           *proxy.Proxy

	// mu gives the processes to one fault at a time.
	mu sync.Mutex
	// running has the oldest first.
	running []*harness.Service
	spare   *harness.Service
}

func newReplicas(name string, home user, namespace string, first *harness.Service) *replicas {
	r := &replicas{name: name, namespace: namespace, home: home, running: []*harness.Service{first}, proxies: []*proxy.Proxy{first.Proxy}, toHub: first.Proxy}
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

func (r *replicas) scaleUp(t *testing.T) {
	if r.spare == nil {
		r.spare = r.running[0].Replica(t)
	} else {
		r.spare.Start(t)
	}
	r.running, r.spare = append(r.running, r.spare), nil
}

// scaleDown stops the older replica.
func (r *replicas) scaleDown(t *testing.T) {
	r.spare, r.running = r.running[0], r.running[1:]
	r.spare.Stop(t)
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
	for _, replica := range append(slices.Clone(r.running), r.spare) {
		if replica != nil {
			replica.SetToken(t, flag, token)
		}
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
