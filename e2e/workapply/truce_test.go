package workapply_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
)

const nowhere = "clientConfig: {service: {namespace: $NS, name: none}, caBundle: %q}, failurePolicy: Ignore, "

func (w work) truce() string {
	if c := meta.FindStatusCondition(harness.Get[workv1.ManifestWork](w.t, w.Hub, w.ref).Status.Conditions, api.TruceCondition); c != nil {
		return c.Message
	}
	return ""
}

// editWebhook changes the fields of a configuration's one webhook.
func (c *cluster) editWebhook(manager string, config ref.Object, patch string) {
	c.t.Helper()
	body, err := yaml.ToJSON(fmt.Appendf(nil, "webhooks: [{name: %s.example.com, %s}]", strings.TrimPrefix(config.Name, c.Name+"-"), patch))
	harness.Check(c.t, err)
	_, err = c.client(config).Patch(c.t.Context(), config.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{FieldManager: manager})
	harness.Check(c.t, err)
}

func TestWhatControllersAreMeantToSetStays(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		app, role := ref.Deployment(c.Name, "app"), ref.To("rbac.authorization.k8s.io/v1", "ClusterRole", "", c.Name)
		const autoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {namespace: $NS, name: app},
			spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: app}}}`
		version := func(n int) []string {
			timeout := fmt.Sprint("timeoutSeconds: ", n)
			return []string{
				webhooks("empty", fmt.Sprintf(nowhere, "")+timeout), webhooks("dummy", fmt.Sprintf(nowhere, "Cg==")+timeout),
				deployment(fmt.Sprintf("replicas: %d,", n), fmt.Sprint("image: v", n)),
				`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}, rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: $NS}}]}}`,
				autoscaler,
			}
		}
		w := c.addOn("a", 0).apply(options, version(1)...)
		c.createAs("kubectl-create", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS-part, labels: {part-of: $NS}},
			rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`)
		c.editWebhook("cainjector", c.webhooks("empty"), "clientConfig: {caBundle: Y2E=}")
		c.editWebhook("cainjector", c.webhooks("dummy"), "clientConfig: {caBundle: Y2E=}")
		c.editAs("kube-controller-manager", app, "spec: {replicas: 7}", "scale")
		c.gets(role, "{..resources[*]}", "pods")
		harness.Settle(c.t, window, c.agent.ManagedProxy, proxy.Work)
		equal(c.t, "repairs", c.agent.Metric(c.t, "pennant_work_repairs_total"), 0)

		w.apply(options, version(2)...)
		c.has(c.webhooks("empty"), "{..caBundle} {..timeoutSeconds}", "Y2E= 2")
		c.has(c.webhooks("dummy"), "{..caBundle} {..timeoutSeconds}", "Y2E= 2")
		c.has(app, "{.spec.replicas} {..image}", "7 v2")
		equal(c.t, "the truce", w.truce(), "")

		w.apply(options, version(2)[:4]...)
		c.gets(app, "{.spec.replicas}", "2")
		c.editAs("kubectl", app, "spec: {replicas: 0}", "scale")
		c.gets(app, "{.spec.replicas}", "2")
	})
}

func TestAControllerThatKeepsChangingAFieldGetsATruce(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		const ours, theirs = "{key: ours, operator: Exists}", "{key: control-plane, operator: DoesNotExist}"
		config, keys := c.webhooks("hook"), "{..namespaceSelector..key}"
		selector := func(terms string) string { return "namespaceSelector: {matchExpressions: [" + terms + "]}" }
		version := func(timeout int, terms string) string {
			return webhooks("hook", fmt.Sprintf(nowhere+"timeoutSeconds: %d, %s", "", timeout, selector(terms)))
		}
		w := c.addOn("a", 0).apply(options, version(1, ours))
		harness.Eventually(c.t, func() error {
			if c.editWebhook("admissionsenforcer", config, selector(ours+", "+theirs)); w.truce() == "" {
				return errors.New("there is no truce")
			}
			return nil
		})
		equal(c.t, "the truce", w.truce(), c.expand(
			`.webhooks[name="hook.example.com"].namespaceSelector of ValidatingWebhookConfiguration $NS-hook is left to admissionsenforcer, which kept changing it back`))
		equal(c.t, "repairs", c.agent.Metric(c.t, "pennant_work_repairs_total"), 3)
		equal(c.t, "truces", c.agent.Metric(c.t, "pennant_work_truces"), 1)

		// It outlasts a restart, a repair of the rest, and an upgrade of the rest.
		c.agent.Restart(c.t)
		c.editWebhook("kubectl-edit", config, "timeoutSeconds: 9")
		c.gets(config, "{..timeoutSeconds} "+keys, "1 ours control-plane")
		w.apply(options, version(2, ours))
		c.has(config, "{..timeoutSeconds} "+keys, "2 ours control-plane")

		c.editWebhook("kubectl-edit", config, selector(theirs))
		c.gets(config, keys, "ours")
		c.editWebhook("admissionsenforcer", config, selector(ours+", "+theirs))
		c.keeps(config, keys, "ours control-plane")

		w.apply(options, version(2, "{key: new, operator: Exists}"))
		c.has(config, keys, "new")
		equal(c.t, "the truce", w.truce(), "")
	})
}

func TestAPersonNeverGetsATruce(t *testing.T) {
	c := startCollected(t)
	w := c.addOn("a", 0).apply("", configMap("a", "k: ours"))
	for i := range 8 {
		c.editAs("kubectl-edit", c.configMap("a"), fmt.Sprintf("data: {k: edit%d}", i))
		c.gets(c.configMap("a"), "{.data.k}", "ours")
	}
	equal(t, "the truce", w.truce(), "")
	equal(t, "repairs that were put off", c.agent.Metric(t, "pennant_yielded_writes_total"), 0)
}

func TestAClaimThatWasExpandedStaysSo(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		c.createAs("kubectl-create", "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS}, provisioner: example.com/none, allowVolumeExpansion: true}")
		claim, size := c.object("v1", "PersistentVolumeClaim", "data"), "{.spec.resources.requests.storage} {.metadata.labels.v}"
		version := func(v, size string) string {
			return core("PersistentVolumeClaim", "data", ", labels: {v: "+v+"}",
				"spec: {storageClassName: $NS, volumeName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: "+size+"}}}")
		}
		theirs := func(size string) string { return strings.Replace(version("a", size), "name: data", "name: theirs", 1) }
		c.createAs("kubectl-create", theirs("20Gi"))
		c.addOn("b", 0).put(options, theirs("10Gi")).refuses(0, conflict, "")

		w := c.addOn("a", 0).apply(options, version("a", "10Gi"))
		c.Managed.PatchStatus(c.t, claim, "status: {phase: Bound, capacity: {storage: 10Gi}}")
		harness.Eventually(c.t, func() error {
			return c.patchAs("kubectl-edit", claim, "spec: {resources: {requests: {storage: 20Gi}}}")
		})
		c.Managed.PatchStatus(c.t, claim, "status: {capacity: {storage: 20Gi}}")
		harness.Eventually(c.t, func() error { return harness.Contains(w.truce(), ".spec.resources.requests.storage", "kubectl-edit") })

		w.apply(options, version("b", "15Gi"))
		c.has(claim, size, "20Gi b")
		w.apply(options, version("c", "30Gi"))
		c.has(claim, size, "30Gi c")
		equal(c.t, "the truce", w.truce(), "")

		c.Managed.PatchStatus(c.t, claim, "status: {capacity: {storage: 30Gi}}")
		w.put(options, version("d", "10Gi")).refuses(0, failed, "which loses the data that it holds")
	})
}
