package workapply_test

import (
	"strings"
	"testing"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// likeStock leaves a work's record and objects as stock OCM's agent would have.
func (w work) likeStock(hubHash string, names ...string) ref.Object {
	w.t.Helper()
	record := recordNamed(hubHash + "-" + w.ref.Name)
	w.Managed.Apply(w.t, `
apiVersion: work.open-cluster-management.io/v1
kind: AppliedManifestWork
metadata: {name: %s, finalizers: [%s]}
spec: {hubHash: %q, agentID: klusterlet-uid, manifestWorkName: %s}`, record.Name, workv1.AppliedManifestWorkFinalizer, hubHash, w.ref.Name)
	var entries []string
	for _, name := range names {
		w.Managed.Apply(w.t, w.expand("---\n"+configMap(name, "k: v")))
		w.Managed.Patch(w.t, w.configMap(name), "metadata: {ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]}",
			record.APIVersion, record.Kind, record.Name, w.get(record).GetUID())
		entries = append(entries, "{resource: configmaps, version: v1, namespace: $NS, name: "+name+", uid: "+string(w.get(w.configMap(name)).GetUID())+"}")
	}
	w.Managed.PatchStatus(w.t, record, w.expand(`status: {evictionStartTime: "2020-01-01T00:00:00Z", appliedResources: [`+strings.Join(entries, ", ")+"]}"))
	return record
}

func TestTakesOverFromStockWithoutTouchingObjects(t *testing.T) {
	c := newCluster(t)
	w := c.work("w").put("", configMap("a", "k: v"))
	record := w.likeStock(strings.Repeat("a", 64), "a", "extra")
	applied := `[{type: Applied, status: "True", reason: AppliedManifestComplete, message: "", observedGeneration: 1, lastTransitionTime: "2020-01-01T00:00:00Z"}]`
	c.Hub.PatchStatus(t, w.ref, c.expand(`status: {resourceStatus: {manifests: [{conditions: `+applied+`,
  resourceMeta: {ordinal: 0, version: v1, kind: ConfigMap, resource: configmaps, namespace: $NS, name: a}}]}}`))

	c.run()
	// Stock knew the hub by another address, so "extra" may be another hub's.
	w.reports("True", "AppliedManifestWorkComplete", "configmaps $NS/extra is kept")
	equal(t, "record", w.record(), record)
	c.has(record, "{.spec.agentID}{.status.evictionStartTime}", "pennant-$NS")
	equal(t, "writes to objects", c.agent.ManagedProxy.Count(proxy.Writes, proxy.Resource("configmaps")), 0)

	w.delete()
	c.Managed.WaitGone(t, c.configMap("a"))
	c.Managed.WaitGone(t, record)
}

func TestTakesOverAndPrunesForTheSameHub(t *testing.T) {
	c := start(t)
	hubHash := c.work("first").apply("", configMap("first", "")).records()[0].Spec.HubHash
	w := c.work("w")
	record := w.likeStock(hubHash, "a", "removed")
	uid := string(c.get(c.configMap("a")).GetUID())

	w.apply("", configMap("a", "k: v2"))
	equal(t, "record", w.record(), record)
	c.has(c.configMap("a"), "{.metadata.uid} {.data.k}", uid+" v2")
	c.Managed.WaitGone(t, c.configMap("removed"))
}

func TestYieldsToAnAgentThatTakesTheRecordBack(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("a", ""))
	record := w.record()
	harness.Eventually(t, func() error {
		c.edit(record, "spec: {agentID: klusterlet-uid}")
		got := harness.Get[workv1.ManifestWork](t, c.Hub, w.ref)
		return matches(got.Status.Conditions, 1, "False", "AppliedManifestWorkFailed", "stop stock OCM's work agent")
	})
	w.reports("True", "AppliedManifestWorkComplete", "")
}

func TestRecordNamedForAnotherAgentIsReported(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("a", ""))
	c.agent.Stop(t)
	c.Start(t, "work-apply", harness.Args("--agent-id=another", "--hub-kubeconfig="+c.agent.Kubeconfig("hub-kubeconfig")))
	w.reports("False", "AppliedManifestWorkFailed", `belongs to agent "pennant-$NS"`)
	w.delete()
	c.survives(c.configMap("a"))
}

func TestOtherAgentsRecordsAreNeverTouched(t *testing.T) {
	c := start(t)
	theirs := c.work("w").apply("", configMap("a", ""))
	stock := c.work("stock").likeStock(strings.Repeat("b", 64), "b")
	records := map[ref.Object]string{}
	for _, record := range []ref.Object{theirs.record(), stock} {
		records[record] = c.get(record).GetResourceVersion()
	}

	neighbour := (&cluster{Cluster: harness.NewCluster(t), t: t}).run(harness.Args("--evict-after=1ms"))
	namesake := work{cluster: neighbour, ref: ref.Work(neighbour.Name, theirs.ref.Name)}
	namesake.apply("", configMap("a", "")).delete()
	for record, version := range records {
		c.keeps(record, "{.metadata.resourceVersion}", version)
	}
}
