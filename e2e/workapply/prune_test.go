package workapply_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
)

const overLimit = "resources: {requests: {cpu: 2}, limits: {cpu: 1}}"

func TestTheOldStaysUntilTheNewIsAccepted(t *testing.T) {
	c := startCollected(t)
	old := ref.Deployment(c.Name, "old")
	w := c.addOn("a", 0).apply("", workload("old", "", "", ""))
	w.put("", workload("new", "", "", overLimit)).reports("False", "AppliedManifestWorkFailed", "deployments.apps $NS/old is kept for now")
	c.survives(old)

	w.with(api.HoldPruningAnnotation).put("", workload("new", "", "", "")).reports("True", "AppliedManifestWorkComplete", "other works are not applied yet")
	other := c.addOn("a", 1).put("", workload("other", "", "", overLimit))
	other.refuses(0, failed, "")
	w.put("", workload("new", "", "", "")).reports("True", "AppliedManifestWorkComplete", "part of the new version is not applied")
	c.survives(old)

	other.apply("", workload("other", "", "", ""))
	c.Managed.WaitGone(t, old)
}

func TestWhatIsInTheWayIsPrunedFirst(t *testing.T) {
	c := startCollected(t)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	harness.Check(t, closed.Close())
	dead := fmt.Sprintf(`clientConfig: {url: "https://%s"}`, closed.Addr())
	service := func(name string, port any) string {
		return core("Service", name, "", fmt.Sprintf("spec: {type: NodePort, ports: [{port: 80, nodePort: %v}]}", port))
	}
	w := c.addOn("a", 0).apply("", webhooks("dead", dead), service("old", 0), configMap("old", ""))
	port := c.get(c.object("v1", "Service", "old")).Object["spec"].(map[string]any)["ports"].([]any)[0].(map[string]any)["nodePort"]
	c.awaitWebhook()

	// The webhook blocks another work. The Service still serves while anything else is wrong.
	other := c.addOn("a", 1).put("", guarded("a"), workload("app", "", "", overLimit))
	other.refuses(0, failed, `failed calling webhook "dead.example.com"`)
	w.put("", service("new", port))
	c.Managed.WaitGone(t, c.webhooks("dead"))
	c.Managed.WaitExists(t, c.configMap("a"))
	c.survives(c.object("v1", "Service", "old"))
	c.get(c.configMap("old"))

	other.apply("", guarded("a"))
	w.reports("True", "AppliedManifestWorkComplete", "")
	c.Managed.WaitGone(t, c.configMap("old"))
}

func TestNothingIsPrunedThatIsNeededOrKept(t *testing.T) {
	c := startCollected(t)
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-inner}}"
	const tenant = "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS-inner, name: tenant}}"
	user := workload("app", "", "", "envFrom: [{configMapRef: {name: used}}, {configMapRef: {name: spare, optional: true}}]")
	w := c.addOn("a", 0).apply("", namespace, widgets(true), widget, user, configMap("used", ""), configMap("spare", ""), configMap("kept", ""))
	other := c.addOn("a", 1).apply("", tenant)
	c.agent.Stop(t)
	c.edit(c.configMap("kept"), "metadata: {annotations: {helm.sh/resource-policy: keep}}")
	w.put("", widget, user)
	c.agent.Start(t)

	w.reports("True", "AppliedManifestWorkComplete", "namespaces $NS-inner is kept, because configmaps $NS-inner/tenant needs it")
	c.Managed.WaitGone(t, c.configMap("spare"))
	c.survives(c.widget())
	c.get(c.configMap("used"))

	other.delete()
	w.apply("", configMap("last", ""))
	c.Managed.WaitGone(t, c.configMap("used"))
	c.Managed.WaitGone(t, ref.To("v1", "Namespace", "", c.Name+"-inner"))
	c.has(c.configMap("kept"), owners, "")
}

func TestAnOperatorOutlastsItsResources(t *testing.T) {
	c := startCollected(t)
	w := c.addOn("a", 0).apply("", widgets(true), widget, workload("operator", "", "", ""))
	c.edit(c.widget(), "metadata: {finalizers: [example.com/operator]}")
	c.Hub.Delete(t, w.ref)
	w.deleting("widgets.$NS.example.com $NS/w is held by the finalizer example.com/operator")
	c.survives(ref.Deployment(c.Name, "operator"))
	c.edit(c.widget(), "metadata: {finalizers: null}")
	c.Hub.WaitGone(t, w.ref)
}

func TestANamespaceOrCRDStaysWithWhatItHolds(t *testing.T) {
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-inner}}"
	inner := func(name, metadata string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS-inner, name: " + name + metadata + "}}"
	}
	t.Parallel()
	for name, test := range map[string]struct {
		fill                     func(*cluster)
		namespaceStays, crdStays bool
	}{
		"nothing of others": {fill: func(c *cluster) { c.createAs("kube-controller-manager", inner("kube-root-ca.crt", "")) }},
		"an object that is kept": {namespaceStays: true, fill: func(c *cluster) {
			c.addOn("a", 1).apply("", inner("data", ", annotations: {helm.sh/resource-policy: keep}")).delete()
		}},
		"another add-on's object": {namespaceStays: true, fill: func(c *cluster) { c.addOn("b", 0).apply("", inner("data", "")) }},
		"somebody's object":       {namespaceStays: true, fill: func(c *cluster) { c.createAs("kubectl-create", inner("data", "")) }},
		"somebody's resource":     {crdStays: true, fill: func(c *cluster) { c.createAs("kubectl-create", strings.Replace(widget, "name: w", "name: theirs", 1)) }},
	} {
		t.Run(name, func(t *testing.T) {
			c := startCollected(t)
			w := c.addOn("a", 0).apply("", namespace, inner("own", ""), widgets(true), widget)
			test.fill(c)
			w.delete()
			for object, stays := range map[ref.Object]bool{
				ref.To("v1", "Namespace", "", c.Name+"-inner"):                                                      test.namespaceStays,
				ref.To("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "widgets."+c.Name+".example.com"): test.crdStays,
			} {
				if stays {
					c.keeps(object, `{.metadata.annotations.pennant\.dev/left-by}{.metadata.deletionTimestamp}`+owners, "$NS-a")
				} else {
					c.Managed.WaitGone(t, object)
				}
			}
		})
	}
}

func TestAVolumeStaysWithItsClaim(t *testing.T) {
	c := startCollected(t)
	const spec = "accessModes: [ReadWriteOnce], storageClassName: none, "
	volume := func(name string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS-%[1]s}, spec: {%[2]s capacity: {storage: 1Gi}, hostPath: {path: /%[1]s}, claimRef: {namespace: $NS, name: %[1]s}}}", name, spec)
	}
	kept := core("PersistentVolumeClaim", "kept", ", annotations: {helm.sh/resource-policy: keep}", "spec: {"+spec+"resources: {requests: {storage: 1Gi}}}")
	used := core("PersistentVolumeClaim", "used", "", "spec: {"+spec+"resources: {requests: {storage: 1Gi}}}")
	w := c.addOn("a", 0).apply("", volume("kept"), kept, volume("unclaimed"), volume("used"), used).apply("", volume("kept"), kept, volume("unclaimed"), used)
	c.gets(ref.To("v1", "PersistentVolume", "", c.Name+"-used"), "{.metadata.deletionTimestamp}"+owners, "")
	c.edit(c.object("v1", "PersistentVolumeClaim", "used"), "metadata: {finalizers: null}")
	unclaimed := ref.To("v1", "PersistentVolume", "", c.Name+"-unclaimed")
	c.edit(unclaimed, "metadata: {finalizers: null}") // No controller runs that would see it unbound.
	w.delete()
	c.Managed.WaitGone(t, unclaimed)
	c.survives(ref.To("v1", "PersistentVolume", "", c.Name+"-kept"))
}
