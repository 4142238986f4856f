package workapply_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
)

var complete = metav1.Condition{Type: "Complete", Status: "True", Reason: "ConditionRuleEvaluated", LastTransitionTime: metav1.Now()}

const jobCompletes = `manifestConfigs: [{resourceIdentifier: {group: batch, resource: jobs, namespace: $NS, name: job},
	conditionRules: [{type: WellKnownConditions, condition: Complete}]}]`

// editStatus plays work-status.
func (w work) editStatus(edit func(*workv1.ManifestWorkStatus)) {
	w.t.Helper()
	harness.Check(w.t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		got := harness.Get[workv1.ManifestWork](w.t, w.Hub, w.ref)
		edit(&got.Status)
		_, err := w.Hub.Works.WorkV1().ManifestWorks(w.Name).UpdateStatus(w.t.Context(), got, metav1.UpdateOptions{})
		return err
	}))
}

func TestCompleteManifestIsNotRunAgain(t *testing.T) {
	c := start(t)
	theJob := c.object("batch/v1", "Job", "job")
	w := c.work("w").apply(jobCompletes, job)

	// The Job is cleaned up before its completion reaches the hub.
	harness.Check(t, c.Managed.Kube.BatchV1().Jobs(c.Name).Delete(t.Context(), "job", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
	w.editStatus(func(s *workv1.ManifestWorkStatus) {
		entry := &s.ResourceStatus.Manifests[0]
		entry.Conditions = append(entry.Conditions, complete)
	})

	got := w.put(jobCompletes, configMap("a", ""), job).reports("True", "AppliedManifestWorkComplete", "")
	equal(t, "first condition of the moved entry", got.Status.ResourceStatus.Manifests[1].Conditions[0].Type, "Complete")
	harness.Consistently(t, 6*time.Second, func() error { return c.Managed.CheckGone(t.Context(), theJob) })
}

func TestUnfinishedJobIsCreatedAgain(t *testing.T) {
	c := start(t)
	c.work("w").apply(jobCompletes, job)
	harness.Check(t, c.Managed.Kube.BatchV1().Jobs(c.Name).Delete(t.Context(), "job", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
	c.Managed.WaitExists(t, c.object("batch/v1", "Job", "job"))
}

func TestCompleteWorkIsOnlyOrphanedOrRemoved(t *testing.T) {
	c := start(t)
	a, b := c.configMap("a"), c.configMap("b")
	w := c.work("w").apply("", configMap("a", "k: v1"), configMap("b", ""))
	w.editStatus(func(s *workv1.ManifestWorkStatus) { s.Conditions = append(s.Conditions, complete) })
	harness.Settle(t, window, c.agent.HubProxy, proxy.Work)

	w.put(`deleteOption: {propagationPolicy: SelectivelyOrphan, selectivelyOrphans: {orphaningRules: [{resource: configmaps, namespace: $NS, name: a}]}}`,
		configMap("a", "k: v2"), configMap("new", ""))
	c.gets(a, owners, "")
	c.survives(b)
	c.has(a, "{.data.k}", "v1")
	harness.Check(t, c.Managed.CheckGone(t.Context(), c.configMap("new")))
	equal(t, "hub writes", c.agent.HubProxy.Count(proxy.Writes), 0)

	w.delete()
	c.get(a)
	c.Managed.WaitGone(t, b)
}
