package addonchart_test

import (
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const warningCondition = "pennant.dev/RenderWarning"

// loginChart keeps its password by lookup, and restarts its pods when that changes.
var loginChart = appChart.With(files{"templates/login.yaml": `
{{- $word := dig "data" "word" "" (lookup "v1" "Secret" .Release.Namespace "login") | b64dec }}
{{- if not $word }}{{ $word = randAlphaNum 24 }}{{ end }}
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {word: "{{ $word }}"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {checksum: "{{ sha256sum $word }}"}}
    spec: {containers: [{name: web, image: web}]}
`})

func (f *fixture) word(name string) string {
	f.t.Helper()
	f.Managed.WaitExists(f.t, secret(f.name, name))
	return string(harness.Get[corev1.Secret](f.t, f.Managed, secret(f.name, name)).Data["word"])
}

func (f *fixture) web() ref.Object { return ref.To("apps/v1", "Deployment", f.name, "web") }

// running returns what must stay the same for a loginChart to have lost nothing.
func (f *fixture) running() []any {
	f.t.Helper()
	web := f.live(f.web())
	return []any{f.word("login"), f.live(secret(f.name, "login")).GetUID(), web.GetUID(), web.Object["spec"].(map[string]any)["template"]}
}

func (f *fixture) definition() ref.Object {
	return ref.To(addonAPI, "ClusterManagementAddOn", "", f.name)
}

func (f *fixture) takeOver() {
	f.t.Helper()
	f.Hub.Patch(f.t, f.definition(), `metadata: {annotations: {pennant.dev/take-over: "true"}}`)
}

func TestLookupOnTheHubSeesTheReleasesOwnObjects(t *testing.T) {
	f := newLiveFixture(t)
	f.deploy(loginChart.With(files{"templates/hook.yaml": `
apiVersion: v1
kind: Secret
metadata: {name: seed, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
data: {word: {{ dig "data" "word" (randAlphaNum 24 | b64enc) (lookup "v1" "Secret" .Release.Namespace "seed") }}}
{{- if .Values.curious }}{{ $_ := lookup "v1" "Node" "" "one" }}{{ $_ = .Capabilities.APIVersions.Has "demo.example/v1" }}{{ end }}
`}), "values: {edition: one}")
	f.waitCompleted()
	before, seed := f.running(), f.word("seed")
	for _, edition := range []string{"two", "three"} {
		f.set(`values: {edition: %s}`, edition)
		f.waitEdition(edition)
		f.waitCompleted()
		harness.Check(t, equal(append(before, seed), append(f.running(), f.word("seed"))))
	}
	if _, err := f.Hub.CheckCondition(t.Context(), f.addon(), warningCondition, "True", ""); err == nil {
		t.Error("a lookup that was answered gives a warning")
	}
	f.set(`values: {curious: true}`)
	f.wait(f.addon(), warningCondition, "True", "", "v1 Node one", "demo.example/v1", "renderOn: Cluster")
}

func TestTakeOverOnTheHubKeepsWhatTheChartLooksUp(t *testing.T) {
	f := newLiveFixture(t)
	f.helm().Run(t, "install", f.name, f.packaged(loginChart), "--create-namespace")
	word := f.word("login")
	f.Hub.Apply(t, `{apiVersion: %s, kind: ClusterManagementAddOn, metadata: {name: %s}, spec: {}}`, addonAPI, f.name)
	f.deploy(loginChart, "values: {edition: one}")
	f.waitRefused("Helm release")
	f.takeOver()
	f.waitEdition("one")
	f.set(`values: {edition: two}`)
	f.waitEdition("two")
	f.wait(f.addon(), warningCondition, "True", "", "/login", "renderOn: Cluster")
	harness.Check(t, equal(word, f.word("login")))
}

// A record without "rules" is one that the first release wrote.
func TestCorrectionsWaitForNewInputs(t *testing.T) {
	f := newPrivateFixture(t)
	f.deploy(files{"templates/a.yaml": configMap("a", "cluster: {{ .Values.clusterName }}\ntext: |\n  line") + "{{- /* */ -}}"}, "")
	expect := func(cluster, text string) {
		f.waitData("a", func(data map[string]string) error {
			return equal(map[string]string{"cluster": cluster, "text": text}, data)
		})
	}
	expect(f.Name, "line\n")

	f.deployer.Stop(t)
	var record map[string]any
	harness.Check(t, json.Unmarshal(harness.Get[corev1.Secret](t, f.Hub, f.record()).Data["release"], &record))
	delete(record, "rules")
	encoded, err := json.Marshal(record)
	harness.Check(t, err)
	f.Hub.Patch(t, f.record(), `stringData: {release: %q}`, encoded)
	f.set(`values: {clusterName: mine}`) // It changed nothing then.
	f.deployer.Start(t)
	f.wait(f.addon(), warningCondition, "True", "", "clusterName stays")
	expect(f.Name, "line")

	f.set(`values: {edition: two}`)
	expect("mine", "line\n")
}
