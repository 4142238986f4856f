package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/plugin"
	"pennant.dev/pennant/libs/fixtures"
)

// stockCluster is a cluster as stock OCM's registration leaves it.
func stockCluster(t *testing.T, hub *harness.Server) string {
	t.Helper()
	name := hub.NewNamespace(t)
	hub.Put(t, fixtures.MakeCluster(name).Label("test", name).Finalizer("cluster.open-cluster-management.io/api-resource-cleanup"))
	hub.PatchStatus(t, ref.Cluster(name), condition("ManagedClusterConditionAvailable", "True", "ManagedClusterAvailable", "Managed cluster is available"))
	return name
}

func condition(kind, status, reason, message string) string {
	quoted, _ := json.Marshal(message)
	return `{"status": {"conditions": [{"type": "` + kind + `", "status": "` + status + `", "reason": "` + reason +
		`", "message": ` + strings.ReplaceAll(string(quoted), "\u009b", `\u009b`) + `, "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`
}

// stockWork holds deployment("agent", "v1", "") as stock's typed rendering writes it.
const stockWork = `apiVersion: work.open-cluster-management.io/v1
kind: ManifestWork
metadata: {namespace: %[1]s, name: addon-%[2]s-deploy-0, labels: {open-cluster-management.io/addon-name: %[2]s}}
spec:
  workload:
    manifests:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: agent, namespace: %[1]s, annotations: {simulator.pennant.dev/state: ""}}
      spec:
        replicas: 1
        selector: {matchLabels: {app: agent}}
        strategy: {}
        template:
          metadata: {labels: {app: agent}, creationTimestamp: null}
          spec: {containers: [{name: agent, image: v1, resources: {}, env: [{name: CLUSTER_NAME, value: %[1]s}]}]}
      status: {}
`

// The hub has OCM's CRDs alone, and none of Pennant's services.
func TestOnAHubWithoutPennant(t *testing.T) {
	t.Parallel()
	hub := harness.NewServer(t, devfleet.ServerOptions{CRDs: []devfleet.CRDs{devfleet.AddonCRDs, devfleet.ClusterCRDs, devfleet.WorkCRDs}})
	hub.Apply(t, `{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: default, name: viewer}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: viewer}, rules: [{resources: ["*"], verbs: [get, list, watch],
  apiGroups: [addon.open-cluster-management.io, cluster.open-cluster-management.io, work.open-cluster-management.io]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: viewer},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: viewer}, subjects: [{kind: ServiceAccount, namespace: default, name: viewer}]}`)
	access, err := hub.AccessAs(t.Context(), "default", "viewer")
	harness.Check(t, err)
	cluster := stockCluster(t, hub)
	hub.Put(t, template("hello", cluster, deployment("agent", "v1", "")), definition("hello", ""), fixtures.MakeAddOn(cluster, "hello"))
	hub.Apply(t, stockWork, cluster, "hello")
	hub.PatchStatus(t, ref.Addon(cluster, "hello"), condition("Available", "True", "ProbeAvailable", "hello add-on is available."))

	t.Run("a viewer reads it", func(t *testing.T) {
		viewer := plugin.As(t, access)
		viewer.Eventually([]string{"status"}, 0, "1 cluster: 1 available", "hello   1/1")
		plugin.Admin(t, hub).Run("status").Want(0).Lacks("addon-deploy")
		viewer.Run("why", cluster+"/hello").Want(1, "has not been applied", "klusterlet").Lacks("addon-deploy")
		viewer.Run("render", cluster+"/hello", "-f", save(t, text(template("hello", cluster, deployment("agent", "v2", ""))))).Want(0, "image: v2")
		viewer.Run("pause", "hello").Want(2, "forbidden")
	})

	t.Run("diff says what can be adopted", func(t *testing.T) {
		viewer := plugin.As(t, access)
		viewer.Run("diff", "hello").Want(0, "Nothing would change", "Pennant can adopt it", "1. Take it from stock", "pennant.dev/managed=true")
		registered := text(template("hello", cluster, deployment("agent", "v1", "")).Merge("spec: {registration: [{type: KubeClient}]}"))
		viewer.Run("diff", "hello", "-f", save(t, registered)).Want(1, "1. Its agent asks for hub credentials", "would restart")

		// Stock leaves an init container's image unmirrored, and Pennant does not.
		withInit := deployment("agent", "v1", "").Merge("spec: {template: {spec: {initContainers: [{name: init, image: quay.example/init}]}}}")
		hub.Put(t, template("mirrored", cluster, withInit), definition("mirrored", ""), fixtures.MakeAddOn(cluster, "mirrored"))
		hub.Apply(t, strings.Replace(stockWork, "spec: {containers", "spec: {initContainers: [{name: init, image: quay.example/init, resources: {}}], containers", 1), cluster, "mirrored")
		hub.Patch(t, ref.Cluster(cluster), `metadata: {annotations: {open-cluster-management.io/image-registries: '{"registries":[{"source":"quay.example","mirror":"mirror.example"}]}'}}`)
		got := plugin.Decode[difference](viewer.Run("diff", "mirrored", "-o", "json").Want(1))
		if diff := cmp.Diff([]change{{"Deployment", "agent", "Update", "Restart"}}, got.Clusters[0].Changes); diff != "" || !got.Adoption.Possible {
			t.Errorf("adoption is %+v, and the changes (-want +got):\n%s", got.Adoption, diff)
		}

		hub.Put(t, fixtures.MakeDefinition("compiled"), fixtures.MakeAddOn(cluster, "compiled"))
		viewer.Run("diff", "compiled").Want(1, "Pennant cannot adopt it", "a program of its own")
		hub.Delete(t, ref.Addon(cluster, "compiled"))
		hub.Delete(t, ref.Addon(cluster, "mirrored"))
	})

	t.Run("commands that stock would undo say so", func(t *testing.T) {
		u := plugin.Admin(t, hub)
		u.Run("unjoin", cluster, "--yes").Want(2, "joined through stock OCM")
		u.Run("detach", cluster+"/hello", "--yes").Want(2, "stock OCM deploys it")
		u.Run("pause", "hello").Want(0, "ignores the brake")
		u.Run("resume", "hello").Want(0)
	})

	t.Run("text from a cluster cannot steer the terminal", func(t *testing.T) {
		const hostile = "bad\x1b[2J\x1b]0;title\x07\u009b31m\r\nnews\u202e"
		u := plugin.Admin(t, hub)
		hub.PatchStatus(t, ref.Addon(cluster, "hello"), condition("Available", "False", "ProbeUnavailable", hostile))
		for _, args := range [][]string{{"status"}, {"why", cluster + "/hello"}} {
			for _, format := range []string{"wide", "json", "yaml"} {
				u.Run(append(args, "-o", format)...).Want(1, "news").Lacks("\x1b", "\x07", "\u009b", "\r", "\u202e")
			}
		}
		if got := plugin.Decode[struct{ Problems []struct{ Message string } }](u.Run("status", "-o", "json")).Problems[0].Message; got != hostile {
			t.Errorf("JSON changed the message to %q", got)
		}
	})

	t.Run("watch follows changes and outages", func(t *testing.T) {
		route, proxied := hub.NewProxy(t), access
		proxied.URL = route.URL
		watch := plugin.As(t, proxied).Begin("status", "--watch")
		watch.Stdout.Await(t, "ProbeUnavailable")
		heal := route.Cut()
		watch.Stderr.Await(t, "out of date")
		hub.PatchStatus(t, ref.Addon(cluster, "hello"), condition("Available", "True", "ProbeAvailable", "hello add-on is available."))
		heal()
		watch.Stdout.Await(t, "1/1")
		harness.Check(t, watch.Cmd.Process.Signal(os.Interrupt))
		watch.Wait().Want(130)
	})

	t.Run("a standalone cluster needs the hub's services", func(t *testing.T) {
		m := join(t, hub)
		hub.PatchStatus(t, ref.Cluster(m.Name), condition("ManagedClusterConditionAvailable", "True", "ManagedClusterAvailable", ""))
		addon := m.install(t, configMap("a", "a"))
		m.Run("status").Want(1, "✗ addon-deploy  NotRunning", "✗ addon-healthcheck  NotRunning")
		m.Eventually([]string{"rollout", "status", addon, "--timeout=3s"}, 3, "NotInstalled  "+m.Name)

		harness.Check(t, hub.InstallCRDs(t.Context(), devfleet.PennantCRDs))
		hub.Start(t, "addon-healthcheck")
		deployer := hub.Start(t, "addon-deploy")
		hub.WaitExists(t, deployWork(m.Name, addon))
		m.Run("status").Lacks("NotRunning")
		deployer.Stop(t)
		m.wantCause(t, addon, "Service", "addon-deploy", "Broken", "is not running on the hub", "name=addon-deploy")
	})

	t.Run("a fleet of several pages fits on a screen", func(t *testing.T) {
		var group errgroup.Group
		group.SetLimit(8)
		for i := range 1100 {
			group.Go(func() error {
				cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("many-", i), Labels: map[string]string{"test": "many"}}}
				_, err := hub.Clusters.ClusterV1().ManagedClusters().Create(t.Context(), cluster, metav1.CreateOptions{})
				return err
			})
		}
		harness.Check(t, group.Wait())
		if r := plugin.As(t, access).Run("status", "-l", "test=many").Want(1, "1,100 clusters  NoHeartbeatYet", "and 1,097 more"); strings.Count(r.Stdout, "\n") > 12 {
			t.Errorf("it printed:\n%s", r.Stdout)
		}
	})
}
