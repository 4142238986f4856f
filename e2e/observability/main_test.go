// Package observability tests traces, metrics and alerts, with real OTLP from the
// separate processes.
package observability

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/traces"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func TestMain(m *testing.M) { harness.Main(m) }

// fleet is one cluster, with the services that deliver add-ons to it. It needs
// its hub to itself.
type fleet struct {
	*harness.Cluster
	services          map[string]*harness.Service
	addon, deployment ref.Object
	agentEnv          []string
}

func startFleet(t *testing.T, hub *harness.Server, hubEnv, agentEnv []string) *fleet {
	t.Helper()
	c := hub.Join(t, harness.Managed(t))
	f := &fleet{Cluster: c, agentEnv: agentEnv, services: map[string]*harness.Service{}, addon: ref.Addon(c.Name, "hello"), deployment: ref.Deployment(c.Name, "hello")}
	for _, name := range []string{"addon-deploy", "addon-healthcheck", "addon-rollout"} {
		f.services[name] = c.Hub.Start(t, name, harness.Proxied(), harness.Env(hubEnv...))
		// The Lease of a killed replica would keep its keys from the next test's.
		t.Cleanup(func() {
			if f.services[name].Process().Running() {
				f.services[name].Stop(t)
			}
		})
	}
	for _, name := range []string{"work-apply", "work-status", "addon-lease"} {
		f.services[name] = c.Start(t, name, harness.Proxied(), harness.Env(agentEnv...))
	}
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), "ManagedClusterConditionAvailable", "True", "")
	return f
}

// startTraced runs on the package's hub, so its tests take turns. The hub's spans
// come over gRPC, and the agents' over HTTP.
func startTraced(t *testing.T) (*fleet, *traces.Collector) {
	t.Helper()
	collector := startCollector(t)
	return startFleet(t, harness.Hub(t), collector.Env(traces.GRPC), collector.Env(traces.HTTP)), collector
}

func startCollector(t *testing.T) *traces.Collector {
	t.Helper()
	collector, err := traces.Start()
	harness.Check(t, err)
	t.Cleanup(collector.Close)
	return collector
}

func (f *fleet) applyTemplate(t *testing.T, image, traceparent string) {
	t.Helper()
	hello := fixtures.MakeDeployment(f.Name, "hello").Container("hello").Image(image)
	f.Hub.Put(t, fixtures.MakeTemplate("hello", hello).Annotation("tracing.k8s.io/traceparent", traceparent))
}

// install delivers the add-on, and makes it Available.
func (f *fleet) install(t *testing.T) {
	t.Helper()
	f.applyTemplate(t, "hello:1", "malformed")
	f.Hub.Put(t, fixtures.MakeDefinition("hello").Template("hello"), fixtures.MakeAddOn(f.Name, "hello"))
	t.Cleanup(func() { // Else the next test's services would render it again.
		harness.Check(t, f.Hub.Server.Delete(context.Background(), f.addon))
		harness.Check(t, f.Hub.Server.Delete(context.Background(), harness.Ref(fixtures.MakeTemplate("hello"))))
	})
	f.Managed.WaitExists(t, f.deployment)
	f.setReady(t, 1)
}

// setReady plays the Deployment's one pod, and waits until the hub knows.
func (f *fleet) setReady(t *testing.T, ready int) {
	t.Helper()
	f.Managed.PatchStatus(t, f.deployment,
		"status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: %d, availableReplicas: %[1]d}", ready)
	if ready > 0 {
		f.Hub.WaitCondition(t, f.addon, "Available", "True", "ProbeAvailable")
	} else {
		f.Hub.WaitCondition(t, f.addon, "Available", "False", "ProbeUnavailable")
	}
}

// awaitPath waits for the span that find chooses, and returns the way to it from
// the root of its trace.
func awaitPath(t *testing.T, collector *traces.Collector, find func(traces.Spans) (traces.Span, error)) (path traces.Spans) {
	t.Helper()
	harness.Eventually(t, func() error {
		spans := collector.Spans()
		span, err := find(spans)
		if err == nil {
			path, err = spans.Path(span)
		}
		return err
	})
	return path
}

func withAttributes(service string, attributes ...string) func(traces.Spans) (traces.Span, error) {
	return func(spans traces.Spans) (traces.Span, error) { return spans.Find(service, attributes...) }
}

// expectWrites checks a path's writes. Between them lie the reconciles that made them.
func expectWrites(t *testing.T, path traces.Spans, want ...string) {
	t.Helper()
	var got []string
	for pair := range slices.Chunk(path, 2) {
		reconcile, write := pair[0], pair[len(pair)-1]
		if reconcile.Attributes["pennant.key"] == "" || reconcile.Service != write.Service {
			t.Errorf("%q is not a reconcile that made %q", reconcile, write)
		}
		got = append(got, fmt.Sprint(write))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("writes from the root of the trace (-want +got):\n%s", diff)
	}
}
