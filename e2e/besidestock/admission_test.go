package besidestock_test

import (
	"strings"
	"testing"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// webhookLimit is the most bytes of manifests that stock's webhook accepts in one work.
const webhookLimit = 500 << 10

func TestAWorkMayBeAsLargeAsStocksWebhookAllows(t *testing.T) {
	t.Parallel()
	a := newAddOn(t)
	cluster := a.newCluster(t)
	fill := func(bytes int) {
		a.hub.Put(t, fixtures.MakeTemplate(a.name, fixtures.MakeConfigMap(a.name, "large").Data("k", strings.Repeat("x", bytes))))
	}
	size := func(work *workv1.ManifestWork) int { return work.Spec.Workload.Manifests[0].Size() }
	const nearly = webhookLimit - 1000
	fill(nearly)
	a.hub.Put(t, a.definition(fixtures.Templates, allAtOnce))
	a.place(cluster)
	a.hub.WaitExists(t, a.work(cluster))
	most := nearly + webhookLimit - size(harness.Get[workv1.ManifestWork](t, a.hub, a.work(cluster)))

	fill(most)
	harness.WaitFor(t, a.hub, a.work(cluster), func(work *workv1.ManifestWork) error { return equal(webhookLimit, size(work)) })
	fill(most + 1)
	a.pennant(t, 1, "why "+cluster+"/"+a.name, "it is 512001 bytes, and a work holds at most 512000")
}

func TestATemplateMayNameAnExecutor(t *testing.T) {
	t.Parallel()
	a := newAddOn(t)
	a.hub.Put(t, a.definition(fixtures.Templates, allAtOnce), fixtures.MakeTemplate(a.name, fixtures.MakeConfigMap(a.name, "settings")).
		Merge("spec: {agentSpec: {executor: {subject: {type: ServiceAccount, serviceAccount: {namespace: %s, name: team}}}}}", a.name))
	a.place(edge)
	a.wait(edge, arrived, "False", "", "not allowed to apply the resource")
	harness.Check(t, a.managed.CheckGone(t.Context(), ref.ConfigMap(a.name, "settings")))
}
