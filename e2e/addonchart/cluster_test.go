package addonchart_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestClusterRunsARealHelmRelease(t *testing.T) {
	f, _ := newClusterFixture(t)
	f.Managed.Apply(t, "%s", f.crd("Gadget", "Cluster", ""))
	group := f.name + ".example/v1"
	f.put("Secret", f.name, "values.yaml", "token: hunter2\ndropped: null")
	f.deploy(loginChart.With(showValues).With(ballast(400<<10)).With(files{
		"values.yaml":         "dropped: here",
		"crds/widget.yaml":    f.crd("Widget", "Namespaced", strings.Repeat("Words. ", 80_000)),
		"templates/NOTES.txt": "Thank you",
		"templates/facts.yaml": configMap("facts", `
release: {{ .Release.Name }} {{ .Release.IsInstall }} {{ .Release.Revision }}
home: {{ (lookup "v1" "Namespace" "" "kube-system").metadata.name }}
text: |
  line`) + "{{- /* */ -}}",
		"templates/custom.yaml": `{{ if .Capabilities.APIVersions.Has "` + group + `/Gadget" }}{apiVersion: ` + group + `, kind: Gadget, metadata: {name: one}}{{ end }}
---
{{ if eq .Values.edition "one" }}{apiVersion: ` + group + `, kind: Widget, metadata: {name: one}}{{ end }}`,
	}), onCluster+"values: {edition: one}, valuesFrom: [{kind: Secret, name: "+f.name+"}]")
	f.waitRevision(1)
	f.wait(f.addon(), "Available", "True", "")
	gadget, widget := ref.To(group, "Gadget", "", "one"), ref.To(group, "Widget", f.name, "one")
	f.live(gadget)
	f.live(widget)
	harness.Check(t, equal(map[string]string{"release": f.name + " true 1", "home": "kube-system", "text": "line\n"}, f.data("facts")))
	harness.Check(t, equal(`{"edition":"one","token":"hunter2"}`, f.data("values")["json"]))
	harness.Check(t, harness.Contains(fmt.Sprint(f.live(f.widgetCRD())), "Words. Words."))
	harness.Check(t, harness.Contains(f.helm().Run(t, "list"), f.name, "deployed", "app-1.0.0"))
	harness.Check(t, harness.Contains(f.helm().Run(t, "get", "all", f.name), "token: hunter2", "# Source: app/templates/login.yaml", "Thank you"))

	// The hub holds little, and what is secret only in a Secret of this cluster's.
	work, err := json.Marshal(harness.Get[workv1.ManifestWork](t, f.Hub, f.work()))
	harness.Check(t, err)
	if len(work) > 10_000 || strings.Contains(string(work), "hunter2") {
		t.Errorf("the work has %d bytes:\n%s", len(work), work)
	}
	values, agent, stock := "pennant-values."+f.Name+"."+f.name, "system:serviceaccount:%s:pennant-agent", "system:open-cluster-management:"
	harness.Check(t, equal([]bool{true, true, false, false, false, false}, []bool{
		f.mayRead(fmt.Sprintf(agent, f.Name), "none", values), f.mayRead("agent", stock+f.Name, values),
		f.mayRead(fmt.Sprintf(agent, "other"), stock+"managed-clusters", values), f.mayRead("agent", stock+"other", values),
		f.mayRead(fmt.Sprintf(agent, f.Name), "none", f.name), f.mayRead(fmt.Sprintf(agent, f.Name), "none", f.record().Name),
	}))

	before := f.running()
	f.put("Secret", f.name, "values.yaml", "edition: two")
	f.waitRevision(2)
	f.waitHistory("1:superseded 2:deployed")
	harness.Check(t, equal(before, f.running()))
	harness.Check(t, equal(f.name+" false 2", f.data("facts")["release"]))
	f.Managed.WaitGone(t, widget)

	f.Managed.Patch(t, f.web(), `metadata: {annotations: {%s: broken}}`, stateKey)
	f.wait(f.addon(), "Available", "False", "", "Deployment "+f.name+"/web")
	f.reportAvailable()
	f.pennant("", 1, "why "+f.Name+"/"+f.name, "Deployment "+f.name+"/web", "kubectl get pods --namespace="+f.name)

	f.remove()
	f.waitHistory("")
	for _, object := range []ref.Object{f.release(), f.web(), gadget, secret(f.AgentNamespace, "pennant-state."+f.name), secret(f.AgentNamespace, "pennant-archive."+f.name)} {
		f.Managed.WaitGone(t, object)
	}
	for _, object := range []ref.Object{secret(home, values), f.record(), ref.To("rbac.authorization.k8s.io/v1", "RoleBinding", home, "pennant:charts:"+f.Name)} {
		f.Hub.WaitGone(t, object)
	}
	for _, object := range []ref.Object{f.widgetCRD(), ref.To("v1", "Namespace", "", f.name)} {
		harness.Check(t, equal(nil, f.live(object).GetDeletionTimestamp()))
	}
}

func TestClusterRepairsWithoutTheHubOrAGoodChart(t *testing.T) {
	f, agent := newClusterFixture(t)
	f.deploy(loginChart.With(files{"templates/check.yaml": `{{ if .Values.bad }}{{ fail "bad values" }}{{ end }}`}), onCluster+"values: {edition: one}")
	f.waitRevision(1)
	word := f.word("login")
	damage := func() {
		f.Managed.Delete(t, secret(f.name, "login"))
		f.Managed.Patch(t, f.app(), `data: {edition: edited}`)
		f.waitEdition("one")
		harness.Check(t, equal(word, f.word("login")))
	}

	heal := agent.HubProxy.Cut()
	agent.Kill()
	agent.Start(t)
	damage()
	heal()

	f.set(`values: {bad: true}`)
	f.waitRefused("bad values")
	damage()
	f.set(`values: {bad: null}`)
	f.waitRevision(1)

	// Helm, run by hand, is one more edit to put back.
	agent.Freeze() // Helm supersedes the old record before it finishes the new one.
	f.helm().Run(t, "upgrade", f.name, f.packaged(loginChart), "--set", "edition=by-hand")
	agent.Thaw()
	f.waitHistory("1:superseded 2:superseded 3:deployed")
	f.waitEdition("one")

	// What the agent has stored is lost, and Helm's history is enough.
	agent.Stop(t)
	f.Managed.Delete(t, secret(f.AgentNamespace, "pennant-state."+f.name))
	agent.Start(t)
	damage()
	f.waitRevision(3)
}

func TestARevisionThatCannotBeReadHasYetToArrive(t *testing.T) {
	f, agent := newClusterFixture(t)
	web := strings.Replace(loginChart["templates/login.yaml"], "{name: web}", "{name: web, annotations: {{ toJson .Values.marks }} }", 1)
	f.deploy(loginChart.With(files{"templates/login.yaml": web}), onCluster+"values: {marks: {}}")
	f.waitRevision(1)

	agent.Proxy.Inject(proxy.After(func(proxy.Request) {
		agent.Proxy.Inject(proxy.Fail(http.StatusTooManyRequests), proxy.Verb("get"), proxy.Resource("deployments"), proxy.Times(1))
	}), proxy.Writes, proxy.Resource("deployments"), proxy.Times(1))
	f.set("values: {marks: {" + stateKey + ": ignored}}")
	f.waitHistory("1:superseded 2:deployed")
	f.wait(f.addon(), "Progressing", "True", "", "not every pod is ready")
}

func TestServiceAccountConfinesARelease(t *testing.T) {
	f, _ := newClusterFixture(t)
	f.Managed.Apply(t, `
{apiVersion: v1, kind: Namespace, metadata: {name: %s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: %[1]s, name: team},
  rules: [{apiGroups: ["", apps], resources: [secrets, configmaps, deployments], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %[1]s, name: team},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: team}, subjects: [{kind: ServiceAccount, namespace: %[1]s, name: team}]}`, f.name)
	f.deploy(loginChart.With(files{"templates/more.yaml": `{{ if .Values.read }}{{ $_ := lookup "v1" "Secret" "` + f.Name + `" "any" }}{{ end }}
{{ if .Values.write }}{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ` + f.Name + `, name: outside}}{{ end }}
---
{{ if .Values.hook }}` + job("outside", "pre-upgrade", 0) + "{{ end }}"}), onCluster+"serviceAccountName: team")
	f.waitRevision(1)

	account := "system:serviceaccount:" + f.name + ":team"
	for _, step := range []struct{ values, refused string }{
		{"{read: true}", "lookup"}, {"{read: null, write: true}", "configmaps"}, {"{write: null, hook: true}", "jobs"},
	} {
		f.set(`values: %s`, step.values)
		f.waitRefused(account, step.refused)
	}
	f.staysAbsent(ref.ConfigMap(f.Name, "outside"), f.job("outside"))
	f.Hub.Patch(t, f.addon(), `spec: {installNamespace: elsewhere}`)
	f.waitRefused("serviceAccountName binds the release")
	f.remove()
	f.Managed.WaitGone(t, f.web())
}

func TestClusterWithoutTheAgentSaysSo(t *testing.T) {
	f := newLiveFixture(t)
	f.deploy(appChart, onCluster+"values: {edition: one}")
	f.wait(f.addon(), "Progressing", "True", "", "chart-release")
	f.wait(f.addon(), "Available", "Unknown", "")

	// Nobody is waited for on the way back.
	f.set(`renderOn: Hub`)
	f.waitEdition("one")
	f.Managed.WaitGone(t, f.release())
}
