package health_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/conditions"
)

// history is every status that the Available condition of a cluster or an add-on
// has had since the history began, starting with the one it had then.
type history struct {
	object   ref.Object
	mu       sync.Mutex
	statuses []metav1.ConditionStatus
}

func record(t *testing.T, hub *harness.Server, object ref.Object) *history {
	t.Helper()
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + object.Name}
	start := hub.Addons.AddonV1alpha1().ManagedClusterAddOns(object.Namespace).Watch
	if object.Kind == "ManagedCluster" {
		start = hub.Clusters.ClusterV1().ManagedClusters().Watch
	}
	found, err := hub.Get(t.Context(), object)
	harness.Check(t, err)
	options.ResourceVersion, options.ResourceVersionMatch, options.SendInitialEvents = found.GetResourceVersion(), metav1.ResourceVersionMatchNotOlderThan, new(true)
	w, err := start(t.Context(), options)
	harness.Check(t, err)
	h := &history{object: object}
	h.add(<-w.ResultChan())
	go func() {
		for event := range w.ResultChan() {
			h.add(event)
		}
	}()
	return h
}

func (h *history) add(event watch.Event) {
	var status metav1.ConditionStatus
	switch object := event.Object.(type) {
	case *clusterv1.ManagedCluster:
		status = conditions.Get(object.Status.Conditions, clusterAvailable).Status
	case *addonv1alpha1.ManagedClusterAddOn:
		status = conditions.Get(object.Status.Conditions, "Available").Status
	}
	if event.Type == watch.Added || event.Type == watch.Modified {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.statuses = slices.Compact(append(h.statuses, status))
	}
}

// is waits until the history is as long as want, and fails unless it equals it.
func (h *history) is(t *testing.T, want ...metav1.ConditionStatus) {
	t.Helper()
	var got []metav1.ConditionStatus
	harness.Eventually(t, func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		if got = slices.Clone(h.statuses); len(got) < len(want) {
			return fmt.Errorf("%s has been %q, want %q", h.object, got, want)
		}
		return nil
	})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("history of %s (-want +got):\n%s", h.object, diff)
	}
}

// waitEvent waits for an Event about an object, and returns it.
func waitEvent(t *testing.T, c *harness.Cluster, about ref.Object, eventType, reason string) (event eventsv1.Event) {
	t.Helper()
	harness.Eventually(t, func() error {
		list, err := c.Hub.Kube.EventsV1().Events(c.Name).List(t.Context(), metav1.ListOptions{
			FieldSelector: fmt.Sprintf("regarding.kind=%s,regarding.name=%s,type=%s,reason=%s", about.Kind, about.Name, eventType, reason),
		})
		if err != nil {
			return err
		}
		if len(list.Items) == 0 {
			return fmt.Errorf("no %s Event %s about %s", eventType, reason, about)
		}
		event = list.Items[0]
		return nil
	})
	return event
}

func waitMetric(t *testing.T, service *harness.Service, want float64, name string, labels ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := service.Metric(t, name, labels...); got != want {
			return fmt.Errorf("%s%v = %v, want %v", name, labels, got, want)
		}
		return nil
	})
}

func equal[V any](t *testing.T, what string, want, got V) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func waitRequests(t *testing.T, p *proxy.Proxy, atLeast int, matches ...proxy.Match) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := p.Count(matches...); got < atLeast {
			return fmt.Errorf("%d requests, want at least %d", got, atLeast)
		}
		return nil
	})
}
