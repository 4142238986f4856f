package addonchart_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/e2e/harness"
)

// publicUpgrades has, for each chart, values that change something. Only a value that a
// chart cannot do without is given at its installation.
var publicUpgrades = []struct{ chart, install, upgrade string }{
	{"argo-cd", "", `"global": {"podLabels": {"edition": "two"}}`},
	{"aws-load-balancer-controller", `"clusterName": "eks-prod-1"`, `"clusterName": "eks-prod-1", "replicaCount": 3`},
	{"cert-manager", "", `"crds": {"enabled": true}, "cainjector": {"enabled": false}`},
	{"grafana", "", `"replicas": 2`},
	{"ingress-nginx", "", `"controller": {"replicaCount": 2}`},
	{"kube-prometheus-stack", "", `"nodeExporter": {"enabled": false}`},
	{"kyverno", "", `"reportsController": {"enabled": false}`},
	{"metrics-server", "", `"replicas": 2`},
	{"traefik", "", `"deployment": {"replicas": 2}`},
	{"vault", "", `"ui": {"enabled": true}`},
}

// TestPublicChartsOnCluster takes each chart through its life with Helm, winds the API
// server back, and does the same with an add-on. After each step, every object on the
// server must be the same, and the same Jobs must have run.
func TestPublicChartsOnCluster(t *testing.T) {
	dir := publicCharts(t)
	t.Parallel()
	for _, c := range publicUpgrades {
		t.Run(c.chart, func(t *testing.T) {
			t.Parallel()
			packaged, archive := packagePublic(t, filepath.Join(dir, c.chart))
			hub, server := harness.Hub(t), newServerForPublicChart(t)
			f := join(t, hub.Join(t, server), hub.Shared(t, "addon-deploy"))
			rewind := server.Backup(t)
			stop := server.Simulate(t, f.name)
			want := f.follow(
				func() {
					f.helm().Run(t, "install", c.chart, packaged, "--create-namespace", "--set-json", "{"+c.install+"}")
				},
				func() { f.helm().Run(t, "upgrade", c.chart, packaged, "--set-json", "{"+c.upgrade+"}") },
				func() { f.helm().Run(t, "uninstall", c.chart) })
			stop()
			rewind()

			f.withAgents().Start(t, "chart-release")
			recorded := func(revision int, status string) {
				harness.WaitFor(t, server, secret(f.name, fmt.Sprintf("sh.helm.release.v1.%s.v%d", c.chart, revision)), func(record *metav1.PartialObjectMetadata) error {
					return equal(status, record.Labels["status"])
				})
			}
			got := f.follow(func() {
				f.deployFrom(f.upload(f.name, archive), onCluster+"releaseName: "+c.chart+", values: {"+c.install+"}")
				recorded(1, "deployed")
				f.deployed()
			}, func() {
				f.set("values: {%s}", c.upgrade)
				recorded(2, "deployed")
				recorded(1, "superseded")
			}, f.remove)

			for i, step := range []string{"install", "upgrade", "uninstall"} {
				if i == 2 {
					// By design: Helm deletes those that are templates.
					maps.DeleteFunc(got[i], func(name string, _ any) bool {
						return strings.HasPrefix(name, "CustomResourceDefinition ") && want[i][name] == nil
					})
				}
				t.Logf("%s: %d objects, after the Jobs %v", step, len(want[i])-1, want[i][jobsRun])
				all := maps.Clone(want[i])
				maps.Copy(all, got[i])
				for _, name := range slices.Sorted(maps.Keys(all)) {
					if err := equal(want[i][name], got[i][name]); err != nil {
						t.Errorf("after %s, %s: %.1500s", step, name, err)
					}
				}
			}
		})
	}
}

const jobsRun = "the Jobs that ran"

// follow returns, after each step, the objects that were not there before the first.
func (f *fixture) follow(steps ...func()) (states []map[string]any) {
	ran, before, generated := f.watchJobs(), f.everything(), map[string]int{}
	for _, step := range steps {
		step()
		state, now := map[string]any{jobsRun: ran()}, f.everything()
		for name, object := range now {
			if before[name] == nil {
				state[name] = alike(object, generated, len(states))
			}
		}
		states = append(states, state)
	}
	return states
}

// notTheCharts are the resources that controllers and Pennant's services write for themselves.
var notTheCharts = strings.Fields("events leases endpoints endpointslices ipaddresses componentstatuses pods replicasets controllerrevisions appliedmanifestworks chartreleases")

func (f *fixture) everything() map[string]*unstructured.Unstructured {
	lists, _ := f.Managed.Kube.Discovery().ServerPreferredResources() // A chart's own API does not answer.
	objects := map[string]*unstructured.Unstructured{}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			if !slices.Contains(resource.Verbs, "list") || slices.Contains(notTheCharts, resource.Name) {
				continue
			}
			found, err := f.Managed.Dynamic.Resource(version.WithResource(resource.Name)).List(f.t.Context(), metav1.ListOptions{})
			if err != nil {
				continue // Its CRD is being deleted.
			}
			for _, object := range found.Items {
				automatic := object.GetLabels()["kube-aggregator.kubernetes.io/automanaged"] != ""
				if !automatic && object.GetNamespace() != f.AgentNamespace && object.GetDeletionTimestamp() == nil {
					objects[describe(&object)] = &object
				}
			}
		}
	}
	return objects
}

var (
	// assigned matches the fields that a server or Pennant fills in differently each time.
	assigned = regexp.MustCompile(`^(uid|resourceVersion|generation|creationTimestamp|managedFields|clusterIPs?|nodePort|healthCheckNodePort|modifiedAt|createdAt|` +
		`(batch.kubernetes.io/)?controller-uid|pennant.dev/(held-by|left-by|hook-run))$`)
	drawn = regexp.MustCompile(`^(caBundle|checksum/secret)$`)
)

// alike drops what is assigned. A value that a chart may have drawn at random gives
// way to the step in which it first appeared, which shows whether it lasts.
func alike(object *unstructured.Unstructured, firstSeen map[string]int, step int) any {
	var clean func(value any, random bool) any
	clean = func(value any, random bool) any {
		switch value := value.(type) {
		case string:
			if _, seen := firstSeen[value]; random && !seen {
				firstSeen[value] = step
			}
			if random {
				return firstSeen[value]
			}
		case []any:
			for i := range value {
				value[i] = clean(value[i], random)
			}
		case map[string]any:
			for key := range value {
				value[key] = clean(value[key], random || drawn.MatchString(key) || key == "data" && object.GetKind() == "Secret")
				if fields, isMap := value[key].(map[string]any); assigned.MatchString(key) || key == "annotations" && isMap && len(fields) == 0 {
					delete(value, key)
				}
			}
		}
		return value
	}
	delete(object.Object, "status")
	return clean(object.Object, false)
}
