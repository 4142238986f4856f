package workstatus

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/readiness"
)

// addOnWork delivers a simulated Deployment in a work that is labelled as an add-on's.
func (c cluster) addOnWork(web *fixtures.Workload[appsv1.Deployment]) work {
	c.t.Helper()
	c.Managed.Simulate(c.t, c.Name)
	c.Managed.Put(c.t, web)
	w := work{c, ref.Work(c.Name, "addon-web-deploy-0")}
	w.setSpec(configs("apps", "deployments", "feedbackRules: [{type: WellKnownStatus}]"))
	c.Hub.Patch(c.t, w.ref, "metadata: {labels: {open-cluster-management.io/addon-name: web}}")
	w.applied(c.object("apps", "Deployment", "web"))
	return w
}

func (w work) waitReport(health readiness.Health, progress readiness.Progress, reason readiness.Reason) {
	w.t.Helper()
	harness.WaitFor(w.t, w.Hub, w.ref, func(work *workv1.ManifestWork) error {
		r := readiness.Read(work.Status.ResourceStatus.Manifests[0].Conditions, readiness.OnManifest)
		if r.Health != health || r.Progress != progress || r.HealthCause.Reason != reason {
			return fmt.Errorf("the report is %+v", r)
		}
		return nil
	})
}

func (c cluster) steer(fault string) {
	c.t.Helper()
	c.Managed.Patch(c.t, ref.Deployment(c.Name, "web"), "metadata: {annotations: {%s: %s}}", simulator.FaultAnnotation, fault)
}

func (c cluster) waitRestarts(count int32) {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		pods, err := c.Managed.Kube.CoreV1().Pods(c.Name).List(c.t.Context(), metav1.ListOptions{})
		if err == nil && !slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool {
			return len(p.Status.ContainerStatuses) > 0 && p.Status.ContainerStatuses[0].RestartCount >= count
		}) {
			err = fmt.Errorf("no pod has restarted %d times", count)
		}
		return err
	})
}

func TestACrashLoopIsToldOnceAndItsPodsAreThenLetGo(t *testing.T) {
	t.Parallel()
	c := start(t)
	w := c.addOnWork(fixtures.MakeDeployment(c.Name, "web").Replicas(2))
	w.waitReport(readiness.Serving, readiness.Arrived, "")
	c.waitMetric(0, "pennant_open_watches", "resource=pods")

	c.steer("CrashLoop=42")
	w.waitReport(readiness.Unavailable, readiness.Arrived, readiness.ReasonCrashing)
	c.waitMetric(1, "pennant_open_watches", "resource=pods")
	harness.Settle(t, quiet, c.agent.HubProxy, statusWrites)
	c.waitRestarts(5)
	c.agent.Restart(t)
	c.waitMetric(1, "pennant_open_watches", "resource=pods")
	harness.Quiet(t, 2*time.Second, c.agent.HubProxy, statusWrites)
	if writes := c.agent.HubProxy.Count(statusWrites); writes > 0 {
		t.Errorf("more crashes, and a restart of the agent, cost %d writes", writes)
	}

	c.Managed.Patch(t, ref.Deployment(c.Name, "web"), "{metadata: {annotations: {%s: null}}, spec: {template: {metadata: {annotations: {fixed: 'true'}}}}}", simulator.FaultAnnotation)
	w.waitReport(readiness.Serving, readiness.Arrived, "")
	c.waitMetric(0, "pennant_open_watches", "resource=pods")
	c.waitMetric(0, "pennant_open_watches", "resource=events")
	harness.Settle(t, quiet, c.agent.Proxy, proxy.Work)
}

func TestReadinessAddsNoWriteToASoundRollout(t *testing.T) {
	t.Parallel()
	c := start(t)
	w := c.addOnWork(fixtures.MakeDeployment(c.Name, "web").Replicas(2).Annotation(simulator.StateAnnotation, simulator.Ignored))
	step := func(replicas, updated, ready int, progress readiness.Progress) {
		c.Managed.PatchStatus(t, ref.Deployment(c.Name, "web"),
			"status: {observedGeneration: 1, replicas: %d, updatedReplicas: %d, readyReplicas: %d, availableReplicas: %[3]d}", replicas, updated, ready)
		w.waitReport(readiness.Serving, progress, "")
	}
	costs := func(want int) {
		check := func() error {
			if writes := c.agent.HubProxy.Count(statusWrites); writes != want {
				return fmt.Errorf("%d steps cost %d writes", want, writes)
			}
			return nil
		}
		harness.Eventually(t, check)
		harness.Consistently(t, quiet, check)
	}
	step(2, 2, 2, readiness.Arrived)
	harness.Settle(t, quiet, c.agent.HubProxy, statusWrites)

	// Each step changes the feedback, and so would cost one write anyway.
	step(3, 1, 2, readiness.UnderWay)
	c.waitMetric(1, "pennant_open_watches", "resource=pods")
	costs(1)
	step(3, 2, 3, readiness.UnderWay)
	costs(2)
	step(2, 2, 2, readiness.Arrived)
	costs(3)
}

// The arrival of the version before must not pass for that of one which was out of sight at first.
func TestAVersionThatIsSeenLateHasYetToArrive(t *testing.T) {
	t.Parallel()
	const unnoticed = "{metadata: {annotations: {" + simulator.StateAnnotation + ": " + simulator.Ignored + "}}, spec: {template: {metadata: {labels: {v: b}}}}}"
	// Each case delivers the version, and returns what ends the delay.
	for name, deliver := range map[string]func(w work) (end func()){
		"it cannot be read": func(w work) func() {
			heal := w.agent.Proxy.Inject(proxy.Fail(http.StatusTooManyRequests), proxy.Reads, proxy.Resource("deployments"))
			w.Managed.Patch(w.t, ref.Deployment(w.Name, "web"), unnoticed)
			w.applied(w.object("apps", "Deployment", "web"))
			w.wait(facts{"web/Available": "Unknown FetchingResourceFailed*"})
			return heal
		},
		"it is refused": func(w work) func() {
			w.editStatus(func(mw *workv1.ManifestWork) {
				refused := conditions.For(mw.Generation, conditions.False("Applied", "Refused", ""))
				conditions.Set(&mw.Status.Conditions, refused)
				conditions.Set(&mw.Status.ResourceStatus.Manifests[0].Conditions, refused)
			})
			w.wait(facts{"Available": "True ResourcesAvailable@2*"})
			return func() {
				w.Managed.Patch(w.t, ref.Deployment(w.Name, "web"), unnoticed)
				w.applied(w.object("apps", "Deployment", "web"))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := start(t)
			w := c.addOnWork(fixtures.MakeDeployment(c.Name, "web"))
			w.waitReport(readiness.Serving, readiness.Arrived, "")
			w.setSpec(reportsState)
			end := deliver(w)
			c.agent.Stop(t) // It must not depend on the agent's memory.
			end()
			c.agent.Start(t)
			w.wait(facts{"web/pennant.dev/Progressing": "True*", readiness.JudgedCondition: "True " + readiness.JudgedReason + "@2: "})
		})
	}
}

func TestPodsThatCannotBeReadHideOnlyTheCause(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.agent.Proxy.Inject(proxy.Fail(http.StatusForbidden), proxy.Resource("pods"))
	w := c.addOnWork(fixtures.MakeDeployment(c.Name, "web").Annotation(simulator.FaultAnnotation, simulator.ImagePull))
	w.waitReport(readiness.Unavailable, readiness.UnderWay, readiness.ReasonPodsWaiting)
	harness.Settle(t, quiet, c.agent.Proxy, proxy.Resource("pods"))
}

// A report that nobody keeps up would be believed over feedback that is current.
func TestReportsGoWhenTheWorkIsNoLongerJudged(t *testing.T) {
	t.Parallel()
	c := start(t)
	w := c.addOnWork(fixtures.MakeDeployment(c.Name, "web"))
	c.Hub.WaitCondition(t, w.ref, readiness.JudgedCondition, "True", "")
	c.agent.Stop(t)

	c.Start(t, "work-status", harness.Mode("beside-ocm"))
	harness.WaitFor(t, c.Hub, w.ref, func(work *workv1.ManifestWork) error {
		if status := fmt.Sprint(work.Status); strings.Contains(status, "pennant.dev/") {
			return fmt.Errorf("the status is %s", status)
		}
		return nil
	})
}
