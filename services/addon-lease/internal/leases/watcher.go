// Package leases follows the Leases of add-ons. It watches a namespace for as
// long as an add-on keeps its Lease there, and remembers when it saw each
// renewal and when it could see none.
package leases

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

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
	w.namespaces[place].addUser(addon)
}

// Drop stops following the add-on's Lease.
func (w *Watcher) Drop(addon string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drop(addon)
}

// Find returns the namespace at place, if the add-on's Lease is followed there.
func (w *Watcher) Find(addon string, place verdict.Place) (*Namespace, bool) {
	place = w.canonical(place)
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.namespaces[place], w.addons[addon] == place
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
	if namespace.removeUser(addon) == 0 {
		namespace.stop()
		delete(w.namespaces, place)
	}
}

func (w *Watcher) open(place verdict.Place) *Namespace {
	namespace := newNamespace(w.notify)
	// No add-on's Lease can be in these, and the nodes' would flood us.
	if place.Namespace == corev1.NamespaceNodeLease || len(validation.IsDNS1123Label(place.Namespace)) > 0 {
		return namespace
	}
	cluster := w.managed
	if place.Hosted {
		cluster = w.hosting
	}
	namespace.watch(w.ctx, cluster.Kube.CoordinationV1().Leases(place.Namespace), place.Namespace)
	return namespace
}
