package workapply_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestAppliesUpdatesPrunesAndRemoves(t *testing.T) {
	c := start(t)
	a, app := c.configMap("a"), ref.Deployment(c.Name, "app")
	w := c.work("w").apply("", deployment("", "image: v1"), configMap("a", "k: v1, old: x"))

	got := harness.Get[workv1.ManifestWork](t, c.Hub, w.ref)
	applied := []metav1.Condition{{Type: "Applied", Status: "True", ObservedGeneration: 1, Reason: "AppliedManifestComplete", Message: "Apply manifest complete"}}
	equal(t, "finalizers", got.Finalizers, []string{"cluster.open-cluster-management.io/manifest-work-cleanup"})
	equal(t, "status", got.Status, workv1.ManifestWorkStatus{
		Conditions: []metav1.Condition{{Type: "Applied", Status: "True", ObservedGeneration: 1, Reason: "AppliedManifestWorkComplete", Message: "Apply manifest work complete"}},
		ResourceStatus: workv1.ManifestResourceStatus{Manifests: []workv1.ManifestCondition{
			{ResourceMeta: workv1.ManifestResourceMeta{Ordinal: 0, Group: "apps", Version: "v1", Kind: "Deployment", Resource: "deployments", Namespace: c.Name, Name: "app"}, Conditions: applied},
			{ResourceMeta: workv1.ManifestResourceMeta{Ordinal: 1, Version: "v1", Kind: "ConfigMap", Resource: "configmaps", Namespace: c.Name, Name: "a"}, Conditions: applied},
		}},
	}, cmpopts.IgnoreFields(metav1.Condition{}, "LastTransitionTime"))

	hubHash := fmt.Sprintf("%x", sha256.Sum256([]byte(c.agent.HubProxy.URL)))
	record := harness.Get[workv1.AppliedManifestWork](t, c.Managed, recordNamed(hubHash+"-"+w.ref.Name))
	equal(t, "record", record.Spec, workv1.AppliedManifestWorkSpec{HubHash: hubHash, AgentID: "pennant-" + c.Name, ManifestWorkName: w.ref.Name})
	equal(t, "record's finalizers", record.Finalizers, []string{"cluster.open-cluster-management.io/applied-manifest-work-cleanup"})
	equal(t, "recorded objects", record.Status.AppliedResources, []workv1.AppliedManifestResourceMeta{
		{ResourceIdentifier: workv1.ResourceIdentifier{Resource: "configmaps", Namespace: c.Name, Name: "a"}, Version: "v1", UID: string(c.get(a).GetUID())},
		{ResourceIdentifier: workv1.ResourceIdentifier{Group: "apps", Resource: "deployments", Namespace: c.Name, Name: "app"}, Version: "v1", UID: string(c.get(app).GetUID())},
	})
	equal(t, "owners", c.get(a).GetOwnerReferences(), []metav1.OwnerReference{
		{APIVersion: "work.open-cluster-management.io/v1", Kind: "AppliedManifestWork", Name: record.Name, UID: record.UID},
	})

	w.apply("", configMap("a", "k: v2"), configMap("b", ""))
	c.has(a, "{.data}", `{"k":"v2"}`)
	c.Managed.WaitGone(t, app)
	c.gets(w.record(), recorded, "a b")

	w.delete()
	harness.Check(t, c.Managed.CheckGone(t.Context(), a))
	harness.Check(t, c.Managed.CheckGone(t.Context(), c.configMap("b")))
	equal(t, "records left", len(w.records()), 0)
}

func TestAppliesWhatOthersNeedFirst(t *testing.T) {
	c := start(t)
	inNew := func(manifest string) string { return strings.ReplaceAll(manifest, "$NS", "$NS-new") }
	c.work("w").apply("",
		inNew(deployment("", "image: v1")), inNew(configMap("a", "")),
		`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: $NS-new, name: app}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: $NS-new, namespace: mistaken, uid: copied, resourceVersion: "7"}}`)

	var order []string
	for _, r := range c.agent.ManagedProxy.Requests(proxy.Verb("create"), proxy.Not(proxy.Resource("leases", "appliedmanifestworks", "secrets"))) {
		order = append(order, r.Resource)
	}
	equal(t, "creates", order, []string{"namespaces", "serviceaccounts", "configmaps", "deployments"})
}

func TestRecordStartsWithTheWorksLabels(t *testing.T) {
	c := newCluster(t)
	w := c.work("w").put("", configMap("a", ""))
	c.Hub.Patch(t, w.ref, "metadata: {labels: {team: blue}}")
	c.run()
	w.reports("True", "AppliedManifestWorkComplete", "")
	c.has(w.record(), "{.metadata.labels.team}", "blue")
}

func TestDeletionWaitsForObjects(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("a", ""), configMap("b", ""))
	c.edit(c.configMap("a"), "metadata: {finalizers: [example.com/hold]}")

	c.Hub.Delete(t, w.ref)
	c.gets(w.record(), recorded, "a")
	c.Hub.WaitCondition(t, w.ref, "Deleting", "True", "WorkDeleting")
	w.deleting("ManifestWork is being deleted; configmaps $NS/a is held by the finalizer example.com/hold")
	harness.Settle(t, window, c.agent.ManagedProxy, proxy.Work)
	c.Hub.WaitExists(t, w.ref)

	c.edit(c.configMap("a"), "metadata: {finalizers: null}")
	c.Hub.WaitGone(t, w.ref)
}

func TestRecordDeletedByHandIsNeverUsedAsOwner(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("a", ""), configMap("b", ""))
	old := c.get(w.record()).GetUID()
	c.edit(c.configMap("a"), "metadata: {finalizers: [example.com/hold]}")

	c.Managed.Delete(t, w.record())
	w.reports("False", "AppliedManifestWorkFailed", "which is being deleted")
	c.Managed.WaitGone(t, c.configMap("b"))
	c.staysAbsent(c.configMap("b"))

	c.edit(c.configMap("a"), "metadata: {finalizers: null}")
	w.reports("True", "AppliedManifestWorkComplete", "")
	current := c.get(w.record()).GetUID()
	equal(t, "the record is new", current != old, true)
	c.has(c.configMap("b"), "{.metadata.ownerReferences[*].uid}", string(current))
}

func TestRefusesToRunBesideStock(t *testing.T) {
	c := newCluster(t)
	agent := c.Start(t, "work-apply", harness.Args("--mode=beside-ocm"), harness.NoWait())
	equal(t, "exit code", agent.WaitExit(t), 2)
	agent.WaitLog(t, "--mode cannot be beside-ocm")
}
