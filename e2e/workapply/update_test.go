package workapply_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestUpdateAdoptsAndMergesMetadata(t *testing.T) {
	c := start(t)
	a := c.configMap("a")
	c.Managed.Apply(t, c.expand(`apiVersion: v1
kind: ConfigMap
metadata: {namespace: $NS, name: a, labels: {theirs: x}, finalizers: [example.com/hold],
  ownerReferences: [{apiVersion: v1, kind: Pod, name: theirs, uid: u1}]}
data: {stale: x}`))
	uid := c.get(a).GetUID()

	w := c.work("w").apply("", `{apiVersion: v1, kind: ConfigMap, data: {k: v}, metadata: {namespace: $NS, name: a,
		labels: {ours: x}, ownerReferences: [{apiVersion: v1, kind: Pod, name: ignored, uid: u2}]}}`)
	c.has(a, "{.metadata.uid} {.data} {.metadata.labels} {.metadata.finalizers[*]}", string(uid)+` {"k":"v"} {"ours":"x","theirs":"x"} example.com/hold`)
	c.has(a, owners, "theirs "+w.record().Name)
}

func TestUpdateKeepsWhatTheClusterFilledIn(t *testing.T) {
	c := start(t)
	manifests := func(version int) []string {
		return []string{
			strings.Replace(job, "parallelism: 1", fmt.Sprint("parallelism: ", version), 1),
			deployment("", fmt.Sprint("image: v", version)),
			fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {namespace: $NS, name: app},
				spec: {type: NodePort, ports: [{port: 80, targetPort: %d}]}}`, version),
			fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: $NS, name: app},
				spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}`, []string{"", "1Gi", "1024Mi"}[version]),
			fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}, rules: [],
				aggregationRule: {clusterRoleSelectors: [{matchLabels: {v: v%d}}]}}`, version),
		}
	}
	app, service, claim := ref.Deployment(c.Name, "app"), c.object("v1", "Service", "app"), c.object("v1", "PersistentVolumeClaim", "app")
	role := ref.To("rbac.authorization.k8s.io/v1", "ClusterRole", "", c.Name)
	w := c.work("w").apply("", manifests(1)...)
	c.edit(app, "spec: {replicas: 7}")
	c.edit(claim, "spec: {volumeName: bound}")
	c.edit(role, `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`)
	allocated := c.get(service).Object["spec"].(map[string]any)

	w.apply("", manifests(2)...)
	c.has(c.object("batch/v1", "Job", "job"), "{.spec.parallelism}", "2")
	c.has(app, "{.spec.replicas} {..image}", "7 v2")
	c.has(claim, "{.spec.volumeName}", "bound")
	c.has(role, "{.rules[*].resources[*]} {..matchLabels.v}", "pods v2")
	c.has(service, "{.spec.clusterIP} {..nodePort} {..targetPort}",
		fmt.Sprint(allocated["clusterIP"], " ", allocated["ports"].([]any)[0].(map[string]any)["nodePort"], " 2"))
}

func TestUpdateRecreatesOnlyForAValidManifest(t *testing.T) {
	c := start(t)
	secret := func(fields string) string {
		return `{apiVersion: v1, kind: Secret, metadata: {namespace: $NS, name: s}, ` + fields + `}`
	}
	s := c.object("v1", "Secret", "s")
	w := c.work("w").apply("", secret("immutable: true, stringData: {k: one}"))

	w.apply("", secret("immutable: true, stringData: {k: two}"))
	c.has(s, "{.data.k}", "dHdv")
	w.apply("", secret("type: example.com/token, stringData: {k: two}"))
	c.has(s, "{.type}", "example.com/token")
	uid := string(c.get(s).GetUID())
	c.has(w.record(), "{.status.appliedResources[*].uid}", uid)

	w.put("", secret("type: kubernetes.io/tls, stringData: {k: two}")).refuses(0, failed, "tls.crt")
	c.has(s, "{.metadata.uid}", uid)
}

func TestUpdateThatAPolicyDeniesIsNotMadeByRecreating(t *testing.T) {
	c := start(t)
	secret := `{apiVersion: v1, kind: Secret, metadata: {namespace: $NS, name: s}, stringData: {k: %s}}`
	s := c.object("v1", "Secret", "s")
	w := c.work("w").apply("", fmt.Sprintf(secret, "one"))
	c.Managed.Apply(t, c.expand(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $NS}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [UPDATE]}]}
  validations: [{expression: "object.metadata.namespace != '$NS'", message: frozen}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $NS}
spec: {policyName: $NS, validationActions: [Deny]}`))
	harness.Eventually(t, func() error {
		if c.Managed.Client.Patch(t.Context(), s, "metadata: {labels: {a: b}}") == nil {
			return errors.New("the policy is not in force")
		}
		return nil
	})

	w.put("", fmt.Sprintf(secret, "two")).refuses(0, failed, "frozen")
	c.has(s, "{.data.k}", "b25l")
}

func TestCreateOnly(t *testing.T) {
	c := start(t)
	a := c.configMap("a")
	w := c.work("w").apply(strategy("type: CreateOnly"), configMap("a", "k: v1"))
	c.edit(a, "{data: {k: theirs}, metadata: {ownerReferences: null}}")
	c.gets(a, owners, w.record().Name)
	w.apply(strategy("type: CreateOnly"), configMap("a", "k: v2"))
	c.keeps(a, "{.data.k}", "theirs")

	harness.Settle(t, window, c.agent.ManagedProxy, proxy.Work)
	edits := 0
	harness.Consistently(t, window, func() error {
		edits++
		return c.patchAs("them", a, fmt.Sprintf("data: {k: theirs-%d}", edits))
	})
	if reads := c.agent.ManagedProxy.Count(proxy.Work); reads > 1 {
		t.Errorf("%d edits of its content cost %d requests", edits, reads)
	}

	c.Managed.Delete(t, a)
	c.gets(a, "{.data.k}", "v2")
}

func TestReadOnly(t *testing.T) {
	c := start(t)
	a := c.configMap("a")
	w := c.work("w").apply(strategy("type: ReadOnly"), configMap("a", "k: ours"))
	c.staysAbsent(a)
	c.has(w.record(), recorded, "")

	c.Managed.Apply(t, c.expand("---\n"+configMap("a", "k: theirs")))
	version := c.get(a).GetResourceVersion()
	c.gets(w.record(), recorded, "a")
	w.delete()
	c.has(a, "{.metadata.resourceVersion}", version)
}
