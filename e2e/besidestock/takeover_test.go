package besidestock_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func inheritedWork(cluster, extra string) *fixtures.Work {
	tuned := fixtures.MakeConfigMap(cluster, "tuned").Data("level", "info").Data("fixed", "1")
	return fixtures.MakeWork(cluster, cluster, fixtures.MakeDeployment(cluster, "agent"), tuned, fixtures.MakeConfigMap(cluster, extra)).Merge(`
spec:
  manifestConfigs:
  - resourceIdentifier: {resource: configmaps, namespace: %s, name: tuned}
    updateStrategy: {type: ServerSideApply, serverSideApply: {force: true, ignoreFields: [{condition: OnSpokeChange, jsonPaths: [.data.level]}]}}`, cluster)
}

func TestWorkApplyTakesOverFromStocksWorkAgent(t *testing.T) {
	t.Parallel()
	f := useFleet(t)
	c := f.hub.Join(t, f.managed)
	work, deployment, tuned := ref.Work(c.Name, c.Name), ref.Deployment(c.Name, "agent"), ref.ConfigMap(c.Name, "tuned")
	stockAgent, err := f.ocm.WorkAgent(c.Name, f.hub.Kubeconfig, f.klusterlet.Work)
	harness.Check(t, err)
	defer stockAgent.Kill()
	f.hub.Put(t, inheritedWork(c.Name, "old"))
	f.hub.WaitCondition(t, work, "Available", "True", "")
	f.settle(t, c.Name)
	f.managed.Patch(t, tuned, `data: {level: debug}`)
	before := harness.Get[appsv1.Deployment](t, f.managed, deployment)

	// The work changes while no agent runs, so only stock's record knows of "old".
	stockAgent.Kill()
	f.hub.Put(t, inheritedWork(c.Name, "new"))
	c.Start(t, "work-apply")
	f.managed.WaitExists(t, ref.ConfigMap(c.Name, "new"))
	f.managed.WaitGone(t, ref.ConfigMap(c.Name, "old"))
	after := harness.Get[appsv1.Deployment](t, f.managed, deployment)
	harness.Check(t, equal([]any{before.UID, before.Spec, before.OwnerReferences}, []any{after.UID, after.Spec, after.OwnerReferences}))
	harness.Check(t, equal("debug", harness.Get[corev1.ConfigMap](t, f.managed, tuned).Data["level"]))

	f.hub.Delete(t, work)
	f.hub.WaitGone(t, work)
	f.managed.WaitGone(t, deployment)
}
