package addonchart_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// imageChart is large, and its value "image" changes nothing but its Deployment.
var imageChart = loginChart.With(files{
	"templates/bulk.yaml":  configMap("bulk", `text: {{ repeat 100000 "x" }}{{ .Values.text }}`),
	"templates/login.yaml": strings.Replace(loginChart["templates/login.yaml"], "image: web", `image: "{{ .Values.image }}"`, 1),
})

func (f *fixture) waitImage(want string) {
	f.t.Helper()
	harness.WaitFor(f.t, f.Managed, f.web(), func(web *appsv1.Deployment) error { return equal(want, web.Spec.Template.Spec.Containers[0].Image) })
}

// writtenBy returns the bytes that the hub stores for each of the cluster's objects, in what act sets off.
func (f *fixture) writtenBy(act func()) map[string]int {
	f.t.Helper()
	count, written := f.Hub.Written(f.t.Context()), map[string]int{}
	act()
	all, err := count()
	harness.Check(f.t, err)
	for key, size := range all {
		if strings.Contains(key, "/"+f.Name+"/") && !strings.Contains(key, "/leases/") {
			written[strings.TrimPrefix(path.Base(key), "addon-"+f.name+"-")] += size
		}
	}
	return written
}

// losesAPodCheaply fails if the hub stores more than 30 KB when one of the Deployment's pods stops being ready.
func (f *fixture) losesAPodCheaply() {
	f.t.Helper()
	written, sum := f.writtenBy(func() {
		f.Managed.Patch(f.t, f.web(), `metadata: {annotations: {simulator.pennant.dev/state: ignored}}`)
		f.Managed.PatchStatus(f.t, f.web(), `status: {readyReplicas: 0, availableReplicas: 0, observedGeneration: %d}`, f.live(f.web()).GetGeneration())
		f.wait(f.addon(), "Available", "False", "")
	}), 0
	for _, size := range written {
		sum += size
	}
	if sum == 0 || sum > 30_000 {
		f.t.Errorf("the hub has stored %v", written)
	}
}

func TestALargeChartCostsOnlyWhatChanges(t *testing.T) {
	f := newLiveFixture(t)
	f.deploy(imageChart.With(files{"templates/widget.yaml": fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s.example}
spec:
  group: %[1]s.example
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: %[1]s.example/v1, kind: Widget, metadata: {name: one}}`, f.name)}), "values: {image: one}")
	f.waitCompleted()

	rewritten := func(act func()) []string {
		written := f.writtenBy(func() {
			act()
			// The cluster can be quicker than the add-on's status, which then still tells of the change before.
			generation := harness.Get[metav1.PartialObjectMetadata](t, f.Hub, f.chart()).Generation
			harness.WaitFor(t, f.Hub, f.addon(), func(addon *addonv1alpha1.ManagedClusterAddOn) error {
				return equal(generation, addon.Status.ConfigReferences[0].LastObservedGeneration)
			})
			f.waitCompleted()
		})
		return slices.DeleteFunc(slices.Sorted(maps.Keys(written)), func(name string) bool { return !strings.HasPrefix(name, "deploy-") })
	}
	harness.Check(t, equal([]string{"deploy-100"}, rewritten(func() {
		f.set("values: {image: two}")
		f.waitImage("two")
	})))
	harness.Check(t, equal([]string{"deploy-0"}, rewritten(func() {
		f.set("values: {text: new}")
		harness.Eventually(t, func() error { return harness.Contains(f.data("bulk")["text"], "new") })
	})))
	f.losesAPodCheaply()

	t.Log("The operator stays until it has finalized its custom resource, which is in another work.")
	widget := ref.To(f.name+".example/v1", "Widget", f.name, "one")
	f.Managed.Patch(t, widget, `metadata: {finalizers: [example.com/operator]}`)
	f.Hub.Delete(t, f.addon())
	harness.WaitFor(t, f.Managed, widget, func(w *unstructured.Unstructured) error { return equal(true, w.GetDeletionTimestamp() != nil) })
	harness.Consistently(t, window, func() error {
		_, err := f.Managed.Get(t.Context(), f.web())
		return err
	})
	f.Managed.Patch(t, widget, `metadata: {finalizers: null}`)
	f.Managed.WaitGone(t, f.web())
	f.Hub.WaitGone(t, f.work())
}

func TestAChartThatGrowsMovesItsWorkloadUnharmed(t *testing.T) {
	f := newLiveFixture(t)
	f.deploy(loginChart.With(files{"templates/bulk.yaml": configMap("bulk", `text: x{{ repeat (int .Values.size) "x" }}`)}), "values: {size: 1}")
	f.waitCompleted()
	before := f.running()

	f.set("values: {size: 100000}")
	f.wait(ref.Work(f.Name, "addon-"+f.name+"-deploy-100"), "Available", "True", "")
	harness.WaitFor(t, f.Hub, f.work(), func(work *workv1.ManifestWork) error {
		encoded, _ := json.Marshal(work)
		return equal(false, strings.Contains(string(encoded), `"Deployment"`))
	})
	f.waitCompleted()
	harness.Check(t, equal(before, f.running()))
	harness.Check(t, equal(1, len(f.live(f.web()).GetOwnerReferences())))
	f.losesAPodCheaply()
}

func TestLargeValuesStayOutOfTheWork(t *testing.T) {
	f := newLiveFixture(t)
	f.Start(t, "chart-release")
	chart := imageChart.With(files{
		"templates/login.yaml": fixtures.MakeDeployment(f.name, "web").Replicas(1).String(), // It reads no Secret.
		"templates/check.yaml": `{{ if .Values.bad }}{{ fail (print "not " .Values.bad) }}{{ end }}`,
	})
	f.deploy(chart, onCluster+"values: {image: one, text: "+strings.Repeat("y", 100_000)+"}")
	f.waitCompleted()
	harness.Check(t, harness.Contains(f.data("bulk")["text"], "xy"))
	f.losesAPodCheaply()

	f.set("values: {bad: this-value}")
	f.waitRefused("not this-value") // They are no secret.
}

// A chart that has grown keeps its Job in its first work, and a new hub puts that into another.
func TestARebuiltHubThatLaysAChartOutOtherwiseHarmsNothing(t *testing.T) {
	s := newSite(t)
	same, upgrading := s.resident("same"), s.resident("upgrading")
	both, grown := []*resident{same, upgrading}, "prepare seed task announce verify"+preparedUpgrade
	deploy := func(r *resident, values string) {
		r.deploy(prepared.With(files{
			"templates/bulk.yaml": configMap("bulk", `text: x{{ repeat (int .Values.size) "x" }}`),
			"templates/task.yaml": fixtures.MakeJob(r.name, "task").String(),
		}), "values: "+values)
	}
	for _, r := range both {
		deploy(r, "{edition: one, size: 1}")
		r.settled("one", "prepare seed task announce verify")
		deploy(r, "{edition: one, size: 20000}")
		r.wait(ref.Work(s.Name, "addon-"+r.name+"-deploy-100"), "Available", "True", "")
		r.settled("one", grown)
	}
	deploy(upgrading, "{edition: three, size: 20000, migrate: ignored}")
	upgrading.reaches(grown + " prepare migrate")
	before, task := upgrading.running(), ref.To("batch/v1", "Job", same.name, "task")
	s.Managed.Delete(t, task) // As its time to live would.
	s.Managed.WaitGone(t, task)

	s.deployer.Kill()
	for _, agent := range s.agents {
		agent.Stop(t)
	}
	s.join(s.Name)
	same.Cluster, upgrading.Cluster = s.Cluster, s.Cluster
	deploy(same, "{edition: one, size: 20000}")
	deploy(upgrading, "{edition: three, size: 20000, migrate: ignored}")

	same.adopted()
	upgrading.goesOnFrom("migrate", "three", grown+preparedUpgrade)
	harness.Check(t, equal(before, upgrading.running()))
}
