package rollout_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
)

var deploymentConfigs = schema.GroupResource{Group: "addon.open-cluster-management.io", Resource: "addondeploymentconfigs"}

// upload stores a version of a chart whose release is its version and the value "word".
func (f *fleet) upload(version string) string {
	f.t.Helper()
	name := f.name + "-" + version
	f.hub.Put(f.t, fixtures.Files{
		"Chart.yaml":        fmt.Sprintf("{apiVersion: v2, name: app, version: %s.0.0}", version),
		"templates/cm.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {is: "release-{{ .Values.word }}` + version + `"}}`,
	}.ConfigMap(home, name))
	return name
}

func (f *fleet) setWord(word string) {
	f.t.Helper()
	f.hub.Put(f.t, fixtures.MakeSecret(home, f.name).Data("values.yaml", "{password: hunter2, word: "+word+"}"))
}

func (f *fleet) chart(name, source string) *fixtures.Chart {
	return fixtures.MakeChart(name).FromConfigMap(source).ValuesFrom(v1alpha1.ValuesReference{Kind: "Secret", Name: f.name}).
		ValuesFrom(v1alpha1.ValuesReference{Kind: "ConfigMap", Name: "never-there", Optional: true})
}

// awaitSecrets waits for the number of the add-on's archives and copies of values.
func (f *fleet) awaitSecrets(archives, copies int) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		secrets, err := f.hub.Kube.CoreV1().Secrets(home).List(f.t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		count := map[string]int{}
		for _, secret := range secrets.Items {
			if kind, rest, _ := strings.Cut(secret.Name, "."); strings.Contains(rest, f.name) {
				count[kind]++
			}
		}
		if count["pennant-chart"] != archives || count["pennant-pinned"] != copies {
			return fmt.Errorf("the Secrets are %v", count)
		}
		return nil
	})
}

func TestChartIsUndoneWithoutItsSources(t *testing.T) {
	t.Parallel()
	hub := harness.CollectedHub(t)
	hub.Shared(t, "addon-deploy")
	hub.Shared(t, "addon-rollout")
	f := fleetOn(t, hub, "c1", "p1")
	first := f.upload("1")
	f.setWord("a")
	hub.Put(t, f.chart(f.name, first), fixtures.MakeDefinition(f.name).Chart(f.name))
	f.adopt("waves: [{name: canary, clusterSelector: ring=c}, {name: prod, approval: Manual}], revisionHistoryLimit: 1")
	f.have("c1:a1 p1:a1")

	f.setWord("bad")
	f.await(2, v1alpha1.PhaseUndone)
	f.keep("c1:a1,bad1,a1 p1:a1")
	second := harness.Get[v1alpha1.AddOnRevision](t, hub, f.revision(2))
	if stored, _ := json.Marshal(second); strings.Contains(string(stored), "hunter2") || second.Spec.Version != "app 1.0.0" ||
		fmt.Sprint(second.Spec.Changes) != "[the values in Secret "+f.name+"]" {
		t.Errorf("the revision is %s", stored)
	}

	// The next version is another AddOnChart, and all that the good revision came from goes.
	hub.Put(t, f.chart(f.name+"-next", f.upload("2")), fixtures.MakeDefinition(f.name).Chart(f.name+"-next"))
	hub.Delete(t, f.own("AddOnChart"))
	hub.Delete(t, ref.ConfigMap(home, first))
	f.keep("c1:a1,bad1,a1,bad2,a1 p1:a1")
	f.join("p2", nil)
	f.have("c1:a1,bad1,a1,bad2,a1 p1:a1 p2:a1")

	// Once no revision needs them, the first archive and its values go.
	for _, word := range []string{"b", "c"} {
		last := harness.Get[v1alpha1.AddOnRollout](t, hub, f.own("AddOnRollout")).Status.Revision
		f.setWord(word)
		f.await(last+1, v1alpha1.PhaseAwaitingApproval)
		f.approve("prod")
		f.await(last+1, v1alpha1.PhaseComplete)
	}
	f.awaitSecrets(1, 2)
	hub.Delete(t, f.own("AddOnRollout"))
	f.awaitSecrets(1, 0)
	f.keep("c1:a1,bad1,a1,bad2,a1,b2,c2 p1:a1,b2,c2 p2:a1,b2,c2")
}

func TestARolloutGoesOnOnceNoAddOnNamesAnUnusableChart(t *testing.T) {
	f := newFleet(t, "c1", "p1")
	f.setWord("a")
	f.hub.Put(t, f.chart(f.name, f.upload("1")), f.chart(f.name+"-bad", "never-there"), fixtures.MakeDefinition(f.name).Chart(f.name))
	f.adopt(twoWaves)

	f.hub.Patch(t, f.addon("p1"), "spec: {configs: [{group: pennant.dev, resource: addoncharts, name: %s-bad}]}", f.name)
	f.await(2, v1alpha1.PhaseHalted, "given to no cluster")
	f.keep("c1:a1 p1:a1")
	f.hub.Patch(t, f.addon("p1"), "spec: {configs: null}")
	f.await(3, v1alpha1.PhaseComplete)
}

func TestAClusterGetsItsOwnValuesThoughOnlyItsRevisionNamesThem(t *testing.T) {
	f := newFleet(t, "c1", "p1")
	f.setWord("a")
	source, own := f.upload("1"), v1alpha1.ValuesReference{Kind: "ConfigMap", Name: f.name, PerCluster: true, Optional: true}
	f.hub.Put(t, f.chart(f.name, source).ValuesFrom(own), fixtures.MakeDefinition(f.name).Chart(f.name))
	f.adopt("waves: [{name: canary, clusterSelector: ring=c}, {name: prod, approval: Manual}]")

	f.hub.Put(t, f.chart(f.name, source))
	f.await(2, v1alpha1.PhaseAwaitingApproval)
	f.hub.Put(t, fixtures.MakeConfigMap(home, f.name+"."+f.full("p1")).Data("values.yaml", "word: own"))
	f.have("c1:a1 p1:a1,own1")
}

func TestChartThatIsRenderedOnTheCluster(t *testing.T) {
	f, managed := newFleet(t), harness.Managed(t)
	canary := f.join("c1", managed)
	for _, agent := range []string{"work-apply", "work-status", "chart-release"} {
		canary.Start(t, agent)
	}
	managed.Simulate(t, canary.Name)
	f.join("p1", nil)
	upload := func(version string) *fixtures.Chart {
		name := f.name + "-" + version
		f.hub.Put(t, fixtures.Files{
			"Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: app, version: %s.0.0}", version),
			"templates/agent.yaml": fixtures.MakeDeployment(canary.Name, "agent").Image("agent:"+version).
				PodAnnotation(simulator.FaultAnnotation, "{{ .Values.word }}").Merge("spec: {progressDeadlineSeconds: 3}").String(),
		}.ConfigMap(home, name))
		return f.chart(f.name, name).ReleaseNamespace(canary.Name).Merge("spec: {renderOn: Cluster}")
	}
	runs := func(want string) {
		t.Helper()
		pods := harness.Get[appsv1.Deployment](t, managed, ref.Deployment(canary.Name, "agent")).Spec.Template
		later := harness.Get[metav1.PartialObjectMetadata](t, f.hub, f.work("p1"))
		if got := fmt.Sprint(pods.Spec.Containers[0].Image, " ", pods.Annotations[simulator.FaultAnnotation], " ", later.Generation); got != want {
			t.Fatalf("the canary's image and fault, and the generation of the later wave's work, are %q, want %q", got, want)
		}
	}
	f.setWord(simulator.NoFault)
	f.hub.Put(t, upload("1"), fixtures.MakeDefinition(f.name).Chart(f.name))
	f.adopt(twoWaves)
	runs("agent:1 None 1")

	f.setWord(simulator.ImagePull)
	f.await(2, v1alpha1.PhaseUndone, "cannot pull")
	runs("agent:1 None 1")
	f.hub.Put(t, upload("2"))
	f.await(3, v1alpha1.PhaseUndone, "agent:2")
	runs("agent:1 None 1")
	f.setWord(simulator.NoFault)
	f.await(4, v1alpha1.PhaseComplete)
	runs("agent:2 None 2")
}
