package observability

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/devfleet/traces"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/played"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/readiness"
)

// startTime is how long a hook runs, and a pod takes to start.
const startTime = time.Second

// charted is a chart with a hook on a traced fleet's cluster.
type charted struct {
	*fleet
	t         *testing.T
	collector *traces.Collector
	name      string
	renderOn  string
}

func installChart(t *testing.T, renderOn string) *charted {
	t.Helper()
	f, collector := startTraced(t)
	c := &charted{fleet: f, t: t, collector: collector, name: harness.Name(t), renderOn: renderOn}
	f.addon, f.services["chart-release"] = ref.Addon(f.Name, c.name), f.Start(t, "chart-release", harness.Env(f.agentEnv...))
	f.Managed.Simulate(t, f.Name)
	f.Hub.Put(t, fixtures.Files{
		"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
		"templates/agent.yaml": fixtures.MakeDeployment(f.Name, "agent").Image("agent:{{ .Values.tag }}").
			PodAnnotation(simulator.FaultAnnotation, "{{ .Values.fault }}").PodAnnotation(simulator.StartTimeAnnotation, "{{ .Values.start }}").String(),
		"templates/migrate.yaml": fixtures.MakeJob(f.Name, "migrate").HelmHook("pre-upgrade").PodAnnotation(simulator.StartTimeAnnotation, "{{ .Values.start }}").String(),
	}.ConfigMap("pennant", c.name))
	c.edit("1", simulator.NoFault)
	f.Hub.Put(t, fixtures.MakeDefinition(c.name).Chart(c.name), fixtures.MakeAddOn(f.Name, c.name))
	f.Hub.WaitCondition(t, f.addon, "Progressing", "False", "Completed")
	return c
}

func (c *charted) edit(tag, fault string) {
	c.t.Helper()
	start := startTime
	if tag == "2" { // Its waits must show in the trace, also to an agent that is late.
		start *= 5
	}
	c.Hub.Put(c.t, fixtures.MakeChart(c.name).FromConfigMap(c.name).ReleaseNamespace(c.Name).
		Values(fmt.Sprintf("{tag: v%s, fault: %s, start: %s}", tag, fault, start)).Merge("spec: {renderOn: "+c.renderOn+"}"))
}

func (c *charted) awaitPhase(revision int64, phase v1alpha1.RolloutPhase) v1alpha1.AddOnRolloutStatus {
	c.t.Helper()
	return harness.WaitFor(c.t, c.Hub, ref.To("pennant.dev/v1alpha1", "AddOnRollout", "", c.name), func(r *v1alpha1.AddOnRollout) error {
		if r.Status.Revision != revision || r.Status.Phase != phase {
			return fmt.Errorf("revision %d is %s", r.Status.Revision, r.Status.Phase)
		}
		return nil
	}).Status
}

// why returns the trace that the plugin names for the add-on's last change, and checks its link.
func (c *charted) why() string {
	c.t.Helper()
	binary, err := harness.Fleet(c.t).Binary("kubectl-pennant")
	harness.Check(c.t, err)
	command := exec.CommandContext(c.t.Context(), binary, "why", c.Name+"/"+c.name, "-o", "json", "--kubeconfig", c.Hub.Kubeconfig)
	command.Env = append(command.Environ(), "PENNANT_TRACE_VIEWER=https://jaeger.example")
	output, _ := command.Output() // It exits with 1 for an add-on that is unwell.
	var report struct {
		Traces struct{ LastChange, LastChangeURL string }
	}
	harness.Check(c.t, json.Unmarshal(output, &report))
	if want := "https://jaeger.example/trace/" + report.Traces.LastChange; report.Traces.LastChangeURL != want {
		c.t.Errorf("the link is %q, want %q", report.Traces.LastChangeURL, want)
	}
	return report.Traces.LastChange
}

// awaitTrace waits until a trace is one tree, in which some spans start in this order.
// Each is given as "service: name", which " | key=value" may follow.
func (c *charted) awaitTrace(id string, want ...string) (found traces.Spans) {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		trace := c.collector.Spans().Trace(id)
		found = nil
		for _, span := range trace {
			if path, err := trace.Path(span); err != nil || path[0].ID != trace[slices.IndexFunc(trace, isRoot)].ID {
				return fmt.Errorf("%q does not hang from the root of %q: %w", span, trace, err)
			}
			if len(found) < len(want) && matches(span, want[len(found)]) {
				found = append(found, span)
			}
		}
		if len(found) < len(want) {
			return fmt.Errorf("after %q, there is no %q in %q", found, want[len(found)], trace)
		}
		return nil
	})
	return found
}

func isRoot(span traces.Span) bool { return span.ParentID == "" }

func matches(span traces.Span, want string) bool {
	name, attribute, _ := strings.Cut(want, " | ")
	key, value, _ := strings.Cut(attribute, "=")
	return span.String() == name && span.Attributes[key] == value
}

func expectWaited(t *testing.T, spans ...traces.Span) {
	t.Helper()
	for _, span := range spans {
		// The simulator counts from a pod's creation time, which is in whole seconds.
		if took := span.End.Sub(span.Start); took < startTime/10 {
			t.Errorf("%q took only %s", span, took)
		}
	}
}

const (
	verdict = "addon-deploy: patch ManagedClusterAddOn status | pennant.condition.Progressing.reason=Completed"
	halted  = "addon-rollout: halt"
	stopped = "addon-rollout: patch AddOnRollout status | pennant.condition.Ready.reason=TooManyFailures"
)

// answerOnceAwaited plays a work's agents. They are no faster than the add-on's status,
// or there would be no verdict to change. A failure shows in the test's waits.
func (c *charted) answerOnceAwaited(work *workv1.ManifestWork) {
	_ = devfleet.Until(c.t.Context(), func(ctx context.Context) error {
		if _, err := c.Hub.CheckCondition(ctx, ref.Addon(work.Namespace, c.name), "pennant.dev/Arrived", "Unknown", ""); err != nil {
			return err
		}
		return played.Answer(ctx, c.Hub.Works, work, readiness.Ready)
	})
}

// answerUndoLate keeps addon-rollout from hearing that its undo is stored, so that others act on it first.
func (c *charted) answerUndoLate() (hear func()) {
	late, hear := context.WithCancel(c.t.Context())
	c.services["addon-rollout"].Proxy.Inject(proxy.After(func(r proxy.Request) {
		if r.Code == http.StatusOK && bytes.Contains(r.Body, []byte(v1alpha1.StageUndone)) {
			<-late.Done()
		}
	}), proxy.Writes, proxy.Resource("addonledgers"))
	return hear
}

func TestAChangeAndAFailureAreOneTraceEach(t *testing.T) {
	c := installChart(t, "Cluster")
	later := c.Hub.JoinAs(t, c.Name+"-later", nil)
	c.Hub.PatchStatus(t, ref.Cluster(later.Name), `status: {version: {kubernetes: v1.33.0}, conditions: [
  {type: ManagedClusterConditionAvailable, status: "True", reason: Played, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`)
	played.Follow(t.Context(), c.Hub.Works, c.name, func(work *workv1.ManifestWork) {
		if work.Namespace == later.Name {
			go c.answerOnceAwaited(work)
		}
	})
	c.Hub.Patch(t, ref.Cluster(c.Name), "metadata: {labels: {ring: canary}}")
	c.Hub.Put(t, fixtures.MakeAddOn(later.Name, c.name))
	c.Hub.WaitCondition(t, ref.Addon(later.Name, c.name), "Progressing", "False", "Completed")
	c.Hub.Put(t, fixtures.MakeRollout(c.name,
		"{progressDeadline: 1m, waves: [{name: canary, clusterSelector: ring=canary, soak: 1s}, {name: prod, approval: Manual}]}"))
	c.awaitPhase(1, v1alpha1.PhaseComplete)

	c.edit("2", simulator.NoFault)
	status := c.awaitPhase(2, v1alpha1.PhaseAwaitingApproval)
	change := c.awaitTrace(c.why(),
		"addon-rollout: admit cluster | pennant.wave=canary", "addon-deploy: render", "addon-deploy: patch ManifestWork",
		"work-apply: reconcile work-apply", "chart-release: render", "chart-release: wait: pre-upgrade hook | pennant.hook=Job migrate",
		"chart-release: apply Deployment", "chart-release: patch ChartRelease status | pennant.condition.Progressing.reason=Completed",
		"work-status: patch ManifestWork status", verdict, "addon-rollout: patch AddOnLedger")
	expectWaited(t, change[5], c.awaitTrace(change[0].TraceID, "chart-release: wait: RollingOut")[0])

	// A restart breaks no trace, and does not write the context again.
	c.services["addon-rollout"].Restart(t)
	c.services["work-apply"].Restart(t)
	c.Hub.Apply(t, `{apiVersion: pennant.dev/v1alpha1, kind: AddOnApproval, metadata: {name: %s}, spec: {revision: 2, attempt: %d, waves: [prod]}}`, c.name, status.Attempt)
	c.awaitPhase(2, v1alpha1.PhaseComplete)
	if release := harness.Get[v1alpha1.ChartRelease](t, c.Managed, ref.To("pennant.dev/v1alpha1", "ChartRelease", "", c.name)); release.Generation != 2 ||
		!strings.Contains(release.Annotations["tracing.k8s.io/traceparent"], change[0].TraceID) {
		t.Errorf("the release is at generation %d, with %v", release.Generation, release.Annotations)
	}
	rollout := c.awaitTrace(change[0].LinkedTraces[0],
		"addon-deploy: reconcile revision", "addon-deploy: create AddOnRevision",
		"addon-rollout: wave canary", "addon-rollout: wait: Soaking", "addon-rollout: wait: AwaitingApproval", "addon-rollout: wave prod")
	expectWaited(t, rollout[2], rollout[3])
	if canary, prod := rollout[2].LinkedSpans, rollout[5].LinkedTraces; !slices.Equal(canary, []string{change[0].ID}) || len(prod) != 1 {
		t.Fatalf("the waves link to %q and %q", canary, prod)
	}
	harness.Eventually(t, func() error { // Its agents are played, and send no span.
		_, err := c.collector.Spans().Trace(rollout[5].LinkedTraces[0]).Find("addon-deploy",
			"pennant.cluster="+later.Name, "pennant.condition.Progressing.reason=Completed")
		return err
	})

	// The canary's pods crash after their change has arrived.
	c.edit("3", simulator.NoFault)
	c.awaitPhase(3, v1alpha1.PhaseAwaitingApproval)
	arrived := c.why()
	hear := c.answerUndoLate()
	c.Managed.Patch(t, ref.Deployment(c.Name, "agent"), "metadata: {annotations: {%s: %s}}", simulator.StateAnnotation, simulator.Broken)
	c.Hub.WaitCondition(t, c.addon, "pennant.dev/Revision", "True", "Revision2")
	hear()
	c.awaitPhase(3, v1alpha1.PhaseUndoing)
	c.Managed.Patch(t, ref.Deployment(c.Name, "agent"), "metadata: {annotations: {%s: null}}", simulator.StateAnnotation)
	c.awaitPhase(3, v1alpha1.PhaseUndone)
	failure := c.awaitTrace(c.why(),
		"chart-release: patch ChartRelease status | pennant.condition.Available.status=False", "work-status: patch ManifestWork status",
		"addon-deploy: patch ManagedClusterAddOn status | pennant.condition.Available.status=False", halted, "addon-rollout: undo",
		"addon-deploy: patch ManifestWork", "chart-release: apply Deployment", verdict)
	if failure[0].TraceID == arrived || !failure[3].Failed {
		t.Errorf("the failure is in the trace %s of the change before, or its halt is no error", arrived)
	}

	// Pods that never start are halted by a timer, which has no trace of its own.
	c.Hub.Patch(t, ref.To("pennant.dev/v1alpha1", "AddOnRollout", "", c.name), "spec: {progressDeadline: 4s, onFailure: Halt}")
	c.edit("4", simulator.ImagePull)
	c.awaitPhase(4, v1alpha1.PhaseHalted)
	c.awaitTrace(c.why(), "addon-rollout: admit cluster | pennant.revision=4", halted, stopped)
}

func TestHooksThatTheHubRunsStayInTheTrace(t *testing.T) {
	c := installChart(t, "Hub")
	installed := c.why()
	c.edit("2", simulator.NoFault)
	c.Hub.WaitCondition(t, c.addon, "Progressing", "True", "")
	c.Hub.WaitCondition(t, c.addon, "Progressing", "False", "Completed")
	// A wait begins when it is reported, which may be before or after another service's step.
	change := c.awaitTrace(c.why(), "addon-deploy: render", "work-apply: apply Job", "work-apply: apply Deployment", verdict)
	waits := c.awaitTrace(change[0].TraceID, "addon-deploy: wait: HooksRunning", "work-status: wait: RollingOut", verdict)
	if expectWaited(t, waits[1]); change[0].TraceID == installed {
		t.Error("the change is in the trace of the installation")
	}
}

func TestAClustersNoteDecidesNothingAndCostsNoWrite(t *testing.T) {
	const foreign = "0af7651916cd43dd8448eb211c80319c"
	f, collector := startTraced(t)
	f.install(t)
	for _, message := range []string{strings.Repeat("junk ", 6000), "00-" + foreign + "-b7ad6b7169203331-00 since 1970-01-01T00:00:01Z"} {
		f.settle(t)
		deployer := f.services["addon-deploy"].Proxy
		deployer.Reset()
		status := harness.Get[addonv1alpha1.ManagedClusterAddOn](t, f.Hub, f.addon)
		conditions.Set(&status.Status.Conditions, conditions.For(status.Generation, conditions.True("pennant.dev/Trace", "Forged", message)))
		forged, err := json.Marshal(status.Status)
		harness.Check(t, err)
		f.Hub.PatchStatus(t, f.addon, "status: %s", forged)
		harness.Quiet(t, quiet, deployer, proxy.Writes, proxy.Work, proxy.Namespace(f.Name))

		f.setReady(t, 0)
		f.setReady(t, 1)
		if note := f.Hub.WaitCondition(t, f.addon, "pennant.dev/Trace", "True", "Settled"); len(note.Message) != 55 {
			t.Errorf("the note is %q", note.Message)
		}
	}
	// The context is followed, though it asks not to be sampled. The wait is not believed.
	harness.Eventually(t, func() error {
		_, err := collector.Spans().Trace(foreign).Find("addon-deploy", "pennant.condition.Available.status=False")
		return err
	})
	for _, span := range collector.Spans() {
		if span.Start.Year() == 1970 {
			t.Errorf("a cluster has made up the span %q", span)
		}
	}
}
