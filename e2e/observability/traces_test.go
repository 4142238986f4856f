package observability

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/traces"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

const quiet = time.Second

func (f *fleet) settle(t *testing.T) {
	t.Helper()
	harness.Settle(t, quiet, f.services["work-status"].HubProxy, proxy.Work)
	harness.Settle(t, quiet, f.services["addon-deploy"].Proxy, proxy.Work)
}

func TestAStatusChangeIsOneTrace(t *testing.T) {
	f, collector := startTraced(t)
	f.install(t)
	f.settle(t)

	f.setReady(t, 0)
	path := awaitPath(t, collector, withAttributes("addon-deploy",
		"pennant.cluster="+f.Name, "pennant.addon=hello",
		"pennant.condition.Available.old_status=True", "pennant.condition.Available.old_reason=ProbeAvailable",
		"pennant.condition.Available.status=False", "pennant.condition.Available.reason=ProbeUnavailable",
		"http.request.method=PATCH", "http.response.status_code=200"))
	expectWrites(t, path, "work-status: patch ManifestWork status", "addon-deploy: patch ManagedClusterAddOn status")

	root := path[0]
	if got, want := root.Attributes["pennant.causes"], "deployments.apps "+f.Name+"/hello"; got != want {
		t.Errorf("the trace's cause is %q, want %q", got, want)
	}
	if got := root.Attributes["pennant.work"]; got != "addon-hello-deploy-0" {
		t.Errorf("the trace's work is %q", got)
	}
	for _, reconcile := range []traces.Span{root, path[2]} {
		waited := func(s traces.Span) bool { return s.ParentID == reconcile.ID && s.Name == "queue wait" }
		harness.Eventually(t, func() error {
			if !slices.ContainsFunc(collector.Spans(), waited) {
				return fmt.Errorf("%q shows no queue wait", reconcile)
			}
			return nil
		})
	}
	f.services["addon-deploy"].WaitLog(t, "condition changed", "ProbeUnavailable", root.TraceID)
	harness.Eventually(t, func() error { return checkExemplar(t, f.services["addon-deploy"], root.TraceID) })

	t.Run("and a change that is not reported makes no span", func(t *testing.T) {
		harness.WaitFor(t, f.Hub, ref.Cluster(f.Name), func(cluster *metav1.PartialObjectMetadata) error {
			return harness.Contains(cluster.Labels["feature.open-cluster-management.io/addon-hello"], "unhealthy")
		})
		f.settle(t)
		start := time.Now()
		f.Managed.Patch(t, f.deployment, "metadata: {labels: {noise: a}}")
		f.Hub.Patch(t, f.addon, "metadata: {labels: {noise: a}}")
		harness.Consistently(t, quiet, func() error {
			for _, span := range collector.Spans().Since(start) {
				if span.Attributes["pennant.cluster"] == f.Name {
					return fmt.Errorf("got %q", span)
				}
			}
			return nil
		})
	})
}

func TestARolloutIsOneTrace(t *testing.T) {
	const pipeline = "0af7651916cd43dd8448eb211c80319c"
	f, collector := startTraced(t)
	f.install(t)

	// backToHub finds the hub's write that ends a rollout.
	backToHub := func(start time.Time, verb string) (first traces.Span, path traces.Spans) {
		path = awaitPath(t, collector, func(spans traces.Spans) (traces.Span, error) {
			i := slices.IndexFunc(spans, func(s traces.Span) bool {
				return s.Name == verb+" ManifestWork" && s.Attributes["pennant.cluster"] == f.Name && s.End.After(start)
			})
			if i < 0 {
				return traces.Span{}, fmt.Errorf("addon-deploy shows no %s of a work", verb)
			}
			first = spans[i]
			for _, span := range spans.Trace(first.TraceID) {
				path, err := spans.Path(span)
				if err == nil && len(path) > 2 && path[1].ID == first.ID && span.String() == "addon-deploy: patch ManagedClusterAddOn status" {
					return span, nil
				}
			}
			return traces.Span{}, fmt.Errorf("the rollout has not come back to the hub: %q", spans.Trace(first.TraceID))
		})
		harness.Eventually(t, func() error {
			spans := collector.Spans()
			for _, service := range []string{"work-apply", "work-status"} {
				write, err := spans.Trace(first.TraceID).Find(service, "pennant.work=addon-hello-deploy-0")
				if err != nil {
					return err
				}
				if way, err := spans.Path(write); err != nil || way[1].ID != first.ID {
					return fmt.Errorf("%q does not descend from the work's write: %q, %w", write, way, err)
				}
			}
			return nil
		})
		return first, path
	}

	created, path := backToHub(time.Time{}, "create")
	if len(path[0].LinkedTraces) > 0 {
		t.Errorf("the install is %q, linked to %q despite a malformed traceparent", path, path[0].LinkedTraces)
	}

	f.settle(t)
	start := time.Now()
	f.applyTemplate(t, "hello:2", "00-"+pipeline+"-b7ad6b7169203331-01")
	patched, path := backToHub(start, "patch")
	if patched.TraceID == created.TraceID || !slices.Contains(path[0].LinkedTraces, pipeline) {
		t.Errorf("the upgrade is the trace %s, linked to %q", patched.TraceID, path[0].LinkedTraces)
	}
	work := harness.Get[workv1.ManifestWork](t, f.Hub, ref.Work(f.Name, "addon-hello-deploy-0"))
	if got, want := work.Annotations["tracing.k8s.io/traceparent"], "00-"+patched.TraceID+"-"+patched.ID+"-01"; got != want {
		t.Errorf("the work carries %q, want %q", got, want)
	}
}

func TestAnExpiredLeaseIsTraced(t *testing.T) {
	f, collector := startTraced(t)
	f.Managed.Put(t, fixtures.MakeLease(f.Name, "pulse", time.Now()))
	f.Hub.Put(t, fixtures.MakeAddOn(f.Name, "pulse").Annotation("pennant.dev/lease-grace", "5s").InstallNamespace(f.Name))

	path := awaitPath(t, collector, withAttributes("addon-lease",
		"pennant.addon=pulse", "pennant.condition.Available.reason=ManagedClusterAddOnLeaseUpdateStopped"))
	expectWrites(t, path, "addon-lease: patch ManagedClusterAddOn status")

	path = awaitPath(t, collector, func(spans traces.Spans) (traces.Span, error) {
		return spans.Trace(path[0].TraceID).Find("addon-healthcheck", "pennant.object="+f.Name)
	})
	expectWrites(t, path, "addon-lease: patch ManagedClusterAddOn status", "addon-healthcheck: patch ManagedCluster")
}

func TestALostHeartbeatFansOutInOneTrace(t *testing.T) {
	f, collector := startTraced(t)
	addons := []string{"a", "b", "c"}
	for _, name := range addons {
		f.Hub.Put(t, fixtures.MakeAddOn(f.Name, name))
		f.Hub.WaitCondition(t, ref.Addon(f.Name, name), "Available", "Unknown", "ManagedClusterAddOnLeaseNotFound")
	}
	f.services["addon-lease"].Stop(t)
	f.Hub.Patch(t, ref.Cluster(f.Name), "spec: {leaseDurationSeconds: 1}")

	roots := map[string]bool{}
	for _, name := range addons {
		path := awaitPath(t, collector, withAttributes("addon-healthcheck",
			"pennant.addon="+name, "pennant.condition.Available.reason=ManagedClusterLeaseUpdateStopped"))
		expectWrites(t, path, "addon-healthcheck: patch ManagedCluster status", "addon-healthcheck: patch ManagedClusterAddOn status")
		roots[path[0].ID] = true
	}
	if len(roots) != 1 {
		t.Errorf("the add-ons were marked in %d traces", len(roots))
	}
}
