package addonchart_test

import (
	"fmt"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestTakeOverAndDetach(t *testing.T) {
	f, _ := newClusterFixture(t)
	f.reportAvailable()
	ran := f.watchJobs()
	chart := loginChart.With(files{"templates/old.yaml": "{{ if .Values.old }}" + configMap("old", "a: b") + "{{ end }}"})
	f.helm().Run(t, "install", f.name, f.packaged(chart), "--create-namespace", "--set", "edition=helm,old=true")
	before := f.running()

	f.deploy(chart.With(files{"templates/hooks.yaml": job("seed", "pre-install", 0) + job("migrate", "pre-upgrade", 0) + job("drain", "pre-delete", 0)}),
		onCluster+"values: {edition: one}")
	f.waitRefused("Helm release " + f.name + "/" + f.name + " exists already")
	harness.Check(t, equal("helm", f.data("app")["edition"]))

	file := fmt.Sprintf(`{apiVersion: %s, kind: ClusterManagementAddOn, metadata: {name: %s, annotations: {pennant.dev/take-over: "true"}},
  spec: {supportedConfigs: [{group: pennant.dev, resource: addoncharts, defaultConfig: {name: %[2]s}}]}}`, addonAPI, f.name)
	output := f.pennant(file, 1, "diff -f - "+f.Name+"/"+f.name+" --managed-kubeconfig "+f.Managed.Kubeconfig,
		"-  edition: helm", "+  edition: one", "ConfigMap "+f.name+"/old", "is deleted", "would run: Job "+f.name+"/migrate.", "No pod would restart")
	if strings.Contains(output, "Secret ") || strings.Contains(output, "Deployment ") {
		t.Errorf("the diff shows what does not change:\n%s", output)
	}

	f.takeOver()
	f.waitRevision(2)
	f.waitHistory("1:superseded 2:deployed")
	f.Managed.WaitGone(t, ref.ConfigMap(f.name, "old"))
	harness.Check(t, equal(before, f.running()))

	f.pennant("", 0, "detach "+f.Name+"/"+f.name+" --yes")
	f.Managed.WaitGone(t, f.release())
	f.helm().Run(t, "upgrade", f.name, f.packaged(chart), "--set", "edition=helm-again")
	harness.Consistently(t, window, func() error { return equal("helm-again", f.data("app")["edition"]) })
	harness.Check(t, equal(before, f.running()))
	f.waitRan(ran, "migrate")
}

func TestMoveBetweenHubAndCluster(t *testing.T) {
	f, _ := newClusterFixture(t)
	ran := f.watchJobs()
	f.deploy(loginChart.With(files{
		"templates/token.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {word: "{{ randAlphaNum 24 }}"}}`,
		"templates/hooks.yaml": job("seed", "pre-install,post-install", 0) + job("migrate", "pre-upgrade", 0) + job("drain", "pre-delete", 0),
	}), "values: {edition: one}")
	f.waitRan(ran, "seed seed")
	f.waitCompleted()
	before, token := f.running(), f.word("token")
	toCluster := func(fields string, revision int64) {
		f.set(onCluster + fields)
		f.waitRevision(revision)
		harness.Eventually(t, func() error { return equal(1, len(f.deployed())) })
	}
	toHub := func(fields string) {
		f.set("renderOn: Hub, " + fields)
		f.Managed.WaitGone(t, f.release())
		f.waitHistory("")
		f.waitCompleted()
	}
	repaired := func(edition string) {
		f.Managed.Patch(t, f.app(), `data: {edition: edited}`)
		f.waitEdition(edition)
		harness.Check(t, equal(before, f.running()))
	}

	// With the same inputs, nothing at all changes.
	toCluster("", 1)
	f.waitHistory("1:deployed")
	repaired("one")
	toHub("")
	repaired("one")
	harness.Check(t, equal(token, f.word("token")))
	f.waitRan(ran, "seed seed")

	// With new ones, it is an upgrade.
	toCluster("values: {edition: two}", 2)
	repaired("two")
	toHub("values: {edition: three}")
	repaired("three")
	f.waitRan(ran, "seed seed migrate migrate")
	f.Hub.WaitGone(t, secret(home, "pennant-handover."+f.Name+"."+f.name))
}

func TestRenderAndDiffOnCluster(t *testing.T) {
	f, _ := newClusterFixture(t)
	f.put("Secret", f.name, "values.yaml", "token: hunter2")
	fields := "valuesFrom: [{kind: Secret, name: " + f.name + "}], values: {edition: %s}"
	f.deploy(loginChart.With(files{"templates/hooks.yaml": job("migrate", "pre-upgrade", 0)}), onCluster+fmt.Sprintf(fields, "one"))
	f.waitRevision(1)
	target, managed := f.Name+"/"+f.name, " --managed-kubeconfig "+f.Managed.Kubeconfig
	file := fmt.Sprintf("{apiVersion: pennant.dev/v1alpha1, kind: AddOnChart, metadata: {name: %s}, spec: {namespace: %[1]s, source: {configMap: {name: %[1]s}}, %s}}",
		f.name, onCluster+fmt.Sprintf(fields, "two"))

	outputs := []string{
		f.pennant("", 0, "render "+target, "edition: one", "name: migrate", "hub cannot know", "Secret "+f.name+"/login"),
		f.pennant("", 0, "diff "+f.name),
		f.pennant(file, 1, "diff -f - "+f.name, "+  edition: two", "hub cannot know", "--managed-context", "only the cluster can tell", "would run: Job"),
		f.pennant("", 0, "render "+target+managed, "edition: one"),
		f.pennant("", 0, "diff "+target+managed, "Nothing would change"),
		f.pennant(file, 1, "diff -f - "+target+managed, "+  edition: two", "No pod would restart", "would run: Job"),
	}
	for _, text := range []string{"hunter2", f.word("login")} {
		if strings.Contains(fmt.Sprint(outputs), text) {
			t.Errorf("a secret is shown:\n%s", outputs)
		}
	}
	if strings.Contains(fmt.Sprint(outputs[3:]), "cannot know") {
		t.Errorf("the cluster was asked, but:\n%s", outputs[3:])
	}
	harness.Check(t, equal("one", f.data("app")["edition"]))
}
