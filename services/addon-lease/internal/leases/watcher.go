// Package leases follows the Leases of add-ons. It watches a namespace for as
// long as an add-on keeps its Lease there, and remembers when it saw each
// renewal and when it could see none.
package leases

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"pennant.dev/pennant/libs/kubeclient"
	"pennant.dev/pennant/libs/telemetry"
	"pennant.dev/pennant/services/addon-lease/internal/verdict"
)

// Watcher holds one watch for each namespace in use.
type Watcher struct {
	ctx              context.Context // Bounds the watches.
	managed, hosting *kubeclient.Cluster
	notify           func(addon string, cause telemetry.Cause)

	mu         sync.Mutex
	addons     map[string]verdict.Place
	namespaces map[verdict.Place]*Namespace
}

// NewWatcher returns a watcher that calls notify, which must not block, when the
// reading for an add-on may have changed. The two clusters may be the same.
func NewWatcher(ctx context.Context, managed, hosting *kubeclient.Cluster, notify func(addon string, cause telemetry.Cause)) *Watcher {
	return &Watcher{
		ctx: ctx, managed: managed, hosting: hosting, notify: notify,
		addons: map[string]verdict.Place{}, namespaces: map[verdict.Place]*Namespace{},
	}
}

// Follow follows the add-on's Lease at place, and nowhere else.
func (w *Watcher) Follow(addon string, place verdict.Place) {
	place = w.canonical(place)
	w.mu.Lock()
	defer w.mu.Unlock()
	if old, ok := w.addons[addon]; ok && old == place {
		return
	}
	w.drop(addon)
	w.addons[addon] = place
	if w.namespaces[place] == nil {
		w.namespaces[place] = w.open(place)
	}
	w.namespaces[place].users++
}

// Drop stops following the add-on's Lease.
func (w *Watcher) Drop(addon string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drop(addon)
}

// At returns the namespace at place, if any add-on's Lease is followed there.
func (w *Watcher) At(place verdict.Place) (*Namespace, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	namespace, ok := w.namespaces[w.canonical(place)]
	return namespace, ok
}

func (w *Watcher) canonical(place verdict.Place) verdict.Place {
	place.Hosted = place.Hosted && w.hosting != w.managed
	return place
}

func (w *Watcher) drop(addon string) {
	place, ok := w.addons[addon]
	if !ok {
		return
	}
	delete(w.addons, addon)
	namespace := w.namespaces[place]
	if namespace.users--; namespace.users == 0 {
		namespace.stop()
		delete(w.namespaces, place)
	}
}

func (w *Watcher) open(place verdict.Place) *Namespace {
	// No add-on's Lease can be in these, and the nodes' would flood us.
	if place.Namespace == corev1.NamespaceNodeLease || len(validation.IsDNS1123Label(place.Namespace)) > 0 {
		return &Namespace{stop: func() {}}
	}
	return watchNamespace(w.ctx, w.client(place), place.Namespace, func(lease string, cause telemetry.Cause) {
		for _, addon := range w.usersOf(place, lease) {
			w.notify(addon, cause)
		}
	})
}

func (w *Watcher) client(place verdict.Place) coordinationclient.LeaseInterface {
	cluster := w.managed
	if place.Hosted {
		cluster = w.hosting
	}
	return cluster.Kube.CoordinationV1().Leases(place.Namespace)
}

// usersOf returns the add-ons that a change to a Lease, or to everyLease, concerns.
func (w *Watcher) usersOf(place verdict.Place, lease string) (addons []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if lease != everyLease {
		if w.addons[lease] == place {
			return []string{lease}
		}
		return nil
	}
	for addon, at := range w.addons {
		if at == place {
			addons = append(addons, addon)
		}
	}
	return addons
}
