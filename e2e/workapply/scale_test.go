package workapply_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
)

// It has the servers to itself, because it would starve the other tests.
func TestFiveHundredWorksConvergeBesideWorkStatus(t *testing.T) {
	const works = 500
	c := (&cluster{Cluster: harness.NewHub(t).Join(t, harness.NewManaged(t)), t: t}).run()
	c.Start(t, "work-status")

	converge := func(generation int64, count int) {
		t.Helper()
		for i := range count {
			name := "cm" + strconv.Itoa(i)
			c.work(name).put(`manifestConfigs: [{resourceIdentifier: {resource: configmaps, namespace: $NS, name: "*"},
				feedbackRules: [{type: JSONPaths, jsonPaths: [{name: k, path: .data.k}]}]}]`, configMap(name, fmt.Sprint("k: v", generation)))
		}
		for i := range count {
			harness.WaitFor(t, c.Hub, c.work("cm"+strconv.Itoa(i)).ref, func(w *workv1.ManifestWork) error { return hasBothParts(w, generation) })
		}
	}
	converge(1, works)
	converge(2, works/5)

	harness.Settle(t, window, c.agent.HubProxy, proxy.Work)
	harness.Settle(t, window, c.agent.ManagedProxy, proxy.Work)
	harness.Quiet(t, 2*time.Second, c.agent.ManagedProxy, proxy.Work)
	equal(t, "idle hub requests", c.agent.HubProxy.Count(proxy.Work), 0)
	list, err := c.Hub.Works.WorkV1().ManifestWorks(c.Name).List(t.Context(), metav1.ListOptions{})
	harness.Check(t, err)
	equal(t, "works", len(list.Items), works)
	for _, w := range list.Items {
		harness.Check(t, hasBothParts(&w, w.Generation))
	}
}

// hasBothParts checks for the fields of work-apply and of work-status.
func hasBothParts(w *workv1.ManifestWork, generation int64) error {
	var got []string
	for _, conditionType := range []string{"Applied", "Available"} {
		if c := meta.FindStatusCondition(w.Status.Conditions, conditionType); c != nil {
			got = append(got, fmt.Sprint(c.Status, c.ObservedGeneration))
		}
	}
	for _, entry := range w.Status.ResourceStatus.Manifests {
		for _, conditionType := range []string{"Applied", "Available", "StatusFeedbackSynced"} {
			got = append(got, strconv.FormatBool(meta.IsStatusConditionTrue(entry.Conditions, conditionType)))
		}
		for _, value := range entry.StatusFeedbacks.Values {
			got = append(got, *value.Value.String)
		}
	}
	if got, want := strings.Join(got, " "), fmt.Sprintf("True%[1]d True%[1]d true true true v%[1]d", generation); got != want {
		return fmt.Errorf("work %s has %q, want %q", w.Name, got, want)
	}
	return nil
}
