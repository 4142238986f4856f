package leases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-lease/internal/verdict"
)

const confirmTimeout = 5 * time.Second

var errNotListed = errors.New("the API server has not listed its namespace yet")

// Namespace is what is known of the Leases in one namespace.
type Namespace struct {
	client coordinationclient.LeaseInterface // Nil if the namespace can hold no add-on's Lease.
	notify func(addon string, cause telemetry.Cause)
	stop   func()

	mu                   sync.Mutex
	users                map[string]time.Time // Since when each add-on's Lease has been sought here.
	leases               map[string]*verdict.Sighting
	watchErr, confirmErr error
	outage               verdict.Outage
}

func newNamespace(notify func(string, telemetry.Cause)) *Namespace {
	return &Namespace{notify: notify, stop: func() {}, users: map[string]time.Time{}, leases: map[string]*verdict.Sighting{}}
}

func (n *Namespace) watch(ctx context.Context, client coordinationclient.LeaseInterface, name string) {
	n.client, n.watchErr, n.outage = client, errNotListed, verdict.Outage{Err: errNotListed, Start: time.Now()}
	cache := informer.New(client, informer.Options[*coordinationv1.Lease]{Name: "the Leases in " + name, KeepManagedFields: true})
	cache.OnChange(func(change informer.Change[*coordinationv1.Lease]) {
		lease, used := change.Object().Name, false
		n.update(func() {
			n.see(lease, change.New)
			_, used = n.users[lease]
		})
		if used {
			n.notify(lease, change.Observed())
		}
	})
	cache.OnHealth(func(err error) { n.update(func() { n.watchErr, n.confirmErr = err, nil }) })
	ctx, n.stop = context.WithCancel(ctx)
	go cache.Run(ctx)
}

func (n *Namespace) addUser(addon string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.users[addon] = time.Now()
}

func (n *Namespace) removeUser(addon string) (left int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.users, addon)
	return len(n.users)
}

// Read returns what is known of an add-on's Lease, without a request.
func (n *Namespace) Read(name string) verdict.Reading {
	n.mu.Lock()
	defer n.mu.Unlock()
	return verdict.Reading{Lease: n.leases[name], Outage: n.outage, SoughtSince: n.users[name]}
}

// Unconfirmed reports whether the last Confirm failed, and nothing has been
// heard since. Only a new attempt can end that outage.
func (n *Namespace) Unconfirmed() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.confirmErr != nil
}

// Confirm reads a Lease from the API server itself, because a watch that has
// stalled looks just like an add-on that has died. Read shows the outcome.
func (n *Namespace) Confirm(ctx context.Context, name string) error {
	if n.client == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	before := n.Read(name).Lease
	lease, err := n.client.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		lease, err = nil, nil
	} else if err != nil {
		err = fmt.Errorf("reading the Lease %s: %w", name, err)
	}
	n.update(func() {
		n.confirmErr = err
		if err == nil && n.leases[name] == before { // Otherwise the watch knows better.
			n.see(name, lease)
		}
	})
	return err
}

// see records the state of a Lease, which is nil if there is none.
func (n *Namespace) see(name string, lease *coordinationv1.Lease) {
	n.confirmErr = nil
	switch known, now := n.leases[name], time.Now(); {
	case lease == nil:
		delete(n.leases, name)
	case known == nil:
		n.leases[name] = &verdict.Sighting{Renewal: heartbeat.LastRenewal(lease), At: now}
	default:
		n.leases[name] = new(known.Then(heartbeat.LastRenewal(lease), now))
	}
}

// update runs edit under the lock, and announces an outage that it starts or ends.
func (n *Namespace) update(edit func()) {
	n.mu.Lock()
	edit()
	before, err := n.outage.Err, cmp.Or(n.watchErr, n.confirmErr)
	switch {
	case before == nil && err != nil:
		n.outage = verdict.Outage{Start: time.Now()}
	case errors.Is(before, errNotListed) && err == nil:
		n.outage = verdict.Outage{} // A first list that works was no outage.
	case before != nil && err == nil:
		n.outage.End = time.Now()
	}
	n.outage.Err = err
	var affected []string
	if (before == nil) != (err == nil) {
		affected = slices.Collect(maps.Keys(n.users))
	}
	n.mu.Unlock()
	for _, addon := range affected {
		n.notify(addon, telemetry.Because("Leases became readable or unreadable"))
	}
}
