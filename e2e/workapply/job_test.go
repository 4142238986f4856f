package workapply_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
)

func (c *cluster) job() ref.Object { return c.object("batch/v1", "Job", "job") }

func jobOf(image, spec string) string {
	return strings.NewReplacer("image: job", "image: "+image, "parallelism: 1,", spec).Replace(job)
}

// says waits until the first manifest is applied, with a reason.
func (w work) says(reason string) {
	w.t.Helper()
	harness.WaitFor(w.t, w.Hub, w.ref, func(got *workv1.ManifestWork) error {
		if len(got.Status.ResourceStatus.Manifests) == 0 {
			return errors.New("it has no status")
		}
		return matches(got.Status.ResourceStatus.Manifests[0].Conditions, got.Generation, "True", reason, "")
	})
}

func TestAJobRunsOnceForEachVersion(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		c.Managed.Simulate(c.t, c.Name)
		const ttl = "ttlSecondsAfterFinished: 0,"
		runs := func() int { return c.agent.ManagedProxy.Count(proxy.Resource("jobs"), proxy.Code(201)) }
		w := c.addOn("a", 0).apply(options, jobOf("v1", ttl))
		w.says(api.ReasonJobRan)
		c.agent.Restart(c.t)
		w.apply(options, jobOf("v1", ttl), configMap("a", ""))
		c.staysAbsent(c.job())
		equal(c.t, "runs", runs(), 1)

		w.apply(options, strings.Replace(jobOf("v2", ttl), "name: job}", "name: job, annotations: {simulator.pennant.dev/state: broken}}", 1))
		w.says(api.ReasonJobFailed)
		equal(c.t, "runs", runs(), 2)
	})
}

func TestAJobThatCameAndWentDuringACrashHasRun(t *testing.T) {
	c := startCollected(t)
	killed := make(chan struct{})
	c.agent.ManagedProxy.Inject(proxy.After(func(proxy.Request) { c.agent.Kill(); close(killed) }), proxy.Verb("create"), proxy.Resource("jobs"), proxy.Times(1))
	w := c.work("w").put("", job)
	harness.Receive(t, killed, "the Job's creation")
	c.Managed.Delete(t, c.job())
	// The dead replica's Lease would hold the work for some seconds.
	harness.Check(t, c.Managed.Kube.CoordinationV1().Leases(c.AgentNamespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	c.agent.Start(t)
	w.says(api.ReasonJobRan)
	c.Managed.WaitGone(t, c.job())
	c.staysAbsent(c.job())
}

func TestAJobThatGoesUnfinishedDuringItsFirstReadRunsAgain(t *testing.T) {
	c := start(t)
	c.work("w").apply(jobCompletes, job)
	c.work("other").apply("", strings.Replace(job, "name: job}", "name: witness, labels: {k: v}}", 1))
	c.loseDuringFirstRead(c.job(), c.object("batch/v1", "Job", "witness"))
	c.Managed.WaitExists(t, c.job())
}

func TestAJobHasFailedThoughItsWatchSaysSoLate(t *testing.T) {
	c := startCollected(t)
	w := c.work("w").apply("", strings.Replace(jobOf("v1", "ttlSecondsAfterFinished: 0,"), "name: job}", "name: job, annotations: {simulator.pennant.dev/state: broken}}", 1))

	c.agent.Stop(t)
	reading := make(chan struct{})
	gone, markGone := context.WithCancel(t.Context())
	defer markGone()
	c.agent.ManagedProxy.Inject(proxy.Before(func(proxy.Request) {
		close(reading)
		<-gone.Done()
	}), proxy.Verb("get"), proxy.Resource("jobs"), proxy.Times(1))
	resume := c.agent.ManagedProxy.Hang(proxy.Watches, proxy.Resource("jobs"))
	c.agent.Start(t)
	harness.Receive(t, reading, "the first read")
	c.Managed.Simulate(t, c.Name)
	c.Managed.WaitGone(t, c.job())
	markGone()
	w.says(api.ReasonJobRan)

	resume()
	w.says(api.ReasonJobFailed)
}

func TestAChangedJobWaitsForTheOneBeforeIt(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		w := c.addOn("a", 0).apply(options, jobOf("v1", ""))
		w.put(options, jobOf("v2", "")).reports("False", api.ReasonAwaitingJob, "")
		c.keeps(c.job(), "{..image}", "v1")

		stop := c.Managed.Simulate(c.t, c.Name)
		w.reports("True", "AppliedManifestWorkComplete", "")
		c.has(c.job(), "{..image}{.metadata.finalizers}", "v2")
		c.Managed.WaitCondition(c.t, c.job(), "Complete", "True", "")
		stop()

		// Nor is one that the add-on drops ended in the middle of its work.
		account := c.object("v1", "ServiceAccount", "job")
		w.apply(options, jobOf("v3", ""), core("ServiceAccount", "job", "", ""))
		c.Managed.PatchStatus(c.t, c.job(), `status: {active: 1, startTime: "2020-01-01T00:00:00Z"}`)
		c.agent.ManagedProxy.Inject(proxy.Delay(2*time.Second), proxy.Verb("get"), proxy.Resource("jobs"), proxy.Times(2))
		w.put(options, configMap("a", "")).reports("True", "AppliedManifestWorkComplete", "the Job is still running")
		c.Managed.PatchStatus(c.t, c.job(), "status: {active: 0, failed: 1}") // It waits to try again.
		c.survives(c.job())
		c.get(account)
		c.Managed.PatchStatus(c.t, c.job(), `status: {conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]}`)
		c.Managed.WaitGone(c.t, c.job())
		c.Managed.WaitGone(c.t, account)
	})
}
