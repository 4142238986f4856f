package workstatus

import (
	"errors"
	"net/http"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
)

var beside = harness.Mode("beside-ocm")

// reportAsAnotherAgent overwrites the first feedback value of the work's first entry.
func (w work) reportAsAnotherAgent(state string) {
	w.t.Helper()
	w.editStatus(func(mw *workv1.ManifestWork) {
		mw.Status.ResourceStatus.Manifests[0].StatusFeedbacks.Values[0].Value.String = &state
	})
}

func TestBesideStockNothingExtraIsReported(t *testing.T) {
	t.Parallel()
	c := start(t, beside)
	c.deliver("sets", wellKnownStatefulSets, c.statefulSet("db")).wait(facts{
		"db.Replicas": "",
		"db/StatusFeedbackSynced": "False StatusFeedbackSyncFailed@0: Sync status feedback failed with error " +
			"cannot find the wellknown statuses for resource with gvk apps/v1, Kind=StatefulSet",
	})

	w := c.deliver("complete", configs("", "configmaps", conditionRule("Complete", "done")), c.configMap("a", "{state: done}"))
	w.wait(facts{"Complete": "True*"})
	c.configMap("a", "{state: undone}")
	w.wait(facts{"Complete": "False*"})
}

func TestBesideStockANewerValueIsNotOverwrittenFromTheCache(t *testing.T) {
	t.Parallel()
	c := start(t, beside)
	w := c.deliver("w", reportsState, c.configMap("a", "{state: old}"))
	w.wait(facts{"a.state": "old"})

	c.agent.ManagedProxy.Hang(proxy.Watches, proxy.Resource("configmaps"))
	c.configMap("a", "{state: new}")
	w.reportAsAnotherAgent("new")
	w.keeps(facts{"a.state": "new"})

	w.reportAsAnotherAgent("wrong")
	w.wait(facts{"a.state": "new"})
}

func TestBesideStockUnreadableObjectsAreLeftToIt(t *testing.T) {
	t.Parallel()
	c := start(t, beside)
	heal := c.agent.ManagedProxy.Inject(proxy.Fail(http.StatusForbidden), proxy.Name("hidden"))
	w := c.deliver("w", reportsState, c.configMap("hidden", "{}"), c.configMap("a", "{state: one}"))
	w.wait(facts{"a.state": "one", "hidden/Available": "", "Available": ""})

	w.editStatus(func(mw *workv1.ManifestWork) {
		meta.SetStatusCondition(&mw.Status.ResourceStatus.Manifests[0].Conditions,
			metav1.Condition{Type: "Available", Status: "Unknown", Reason: "FetchingResourceFailed", Message: "stock may not"})
	})
	heal()
	harness.Eventually(t, func() error {
		if c.agent.ManagedProxy.Count(proxy.Name("hidden"), proxy.Code(http.StatusOK)) == 0 {
			return errors.New("the object has not been read")
		}
		return nil
	})
	c.configMap("a", "{state: two}")
	w.wait(facts{"a.state": "two", "hidden/Available": "Unknown FetchingResourceFailed@0: stock may not"})
}

func TestYieldsToAWriterThatKeepsUndoingAValue(t *testing.T) {
	t.Parallel()
	c := start(t, beside)
	w := c.deliver("w", reportsState, c.configMap("a", "{state: ours}"))
	w.wait(facts{"a.state": "ours"})

	harness.Eventually(t, func() error {
		w.reportAsAnotherAgent("theirs")
		if c.agent.Metric(t, "pennant_yielded_writes_total") < 2 {
			return errors.New("not yielding yet")
		}
		return nil
	})
	c.waitEvent("StatusContested")
	// Once the other writer stops, the hold runs out.
	w.wait(facts{"a.state": "ours"})
}

func TestTakingTurnsWithAnAgentThatAgreesIsNoContest(t *testing.T) {
	t.Parallel()
	c := start(t, beside)
	w := c.deliver("w", reportsState, c.configMap("a", "{state: up}"))
	for range 6 {
		w.wait(facts{"a.state": "up"})
		// The other agent is always first with the bad news.
		heal := c.agent.ManagedProxy.Hang(proxy.Watches, proxy.Resource("configmaps"))
		c.configMap("a", "{state: down}")
		w.reportAsAnotherAgent("down")
		harness.Settle(t, quiet/4, c.agent.ManagedProxy, proxy.Work)
		heal()
		c.configMap("a", "{state: up}")
	}
	w.wait(facts{"a.state": "up"})
	c.waitMetric(0, "pennant_yielded_writes_total")
}
