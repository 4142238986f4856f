package besidestock_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const inheritedWork = `
apiVersion: work.open-cluster-management.io/v1
kind: ManifestWork
metadata: {namespace: %[1]s, name: %[1]s}
spec:
  workload:
    manifests:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: %[1]s, name: agent}
      spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}}
    - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: %[1]s, name: tuned}, data: {level: info, fixed: "1"}}
    - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: %[1]s, name: %[2]s}}
  manifestConfigs:
  - resourceIdentifier: {resource: configmaps, namespace: %[1]s, name: tuned}
    updateStrategy: {type: ServerSideApply, serverSideApply: {force: true, ignoreFields: [{condition: OnSpokeChange, jsonPaths: [.data.level]}]}}`

func TestWorkApplyTakesOverFromStocksWorkAgent(t *testing.T) {
	t.Parallel()
	f := useFleet(t)
	c := f.hub.Join(t, f.managed)
	work, deployment, tuned := ref.Work(c.Name, c.Name), ref.Deployment(c.Name, "agent"), ref.ConfigMap(c.Name, "tuned")
	stockAgent, err := f.ocm.WorkAgent(c.Name, f.hub.Kubeconfig, f.managed.Admin)
	harness.Check(t, err)
	defer stockAgent.Kill()
	f.hub.Apply(t, inheritedWork, c.Name, "old")
	f.hub.WaitCondition(t, work, "Available", "True", "")
	f.settle(t, c.Name)
	f.managed.Patch(t, tuned, `data: {level: debug}`)
	before := harness.Get[appsv1.Deployment](t, f.managed, deployment)

	// The work changes while no agent runs, so only stock's record knows of "old".
	stockAgent.Kill()
	f.hub.Apply(t, inheritedWork, c.Name, "new")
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
