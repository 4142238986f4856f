package besidestock_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/devfleet/stock"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// progressDeadline is the seconds after which a Deployment whose pods do not start has failed.
const progressDeadline = 3

// agentChart has one Deployment, whose values are its image and what is wrong with its pods.
var agentChart = fixtures.Files{
	"values.yaml": "fault: " + simulator.NoFault,
	"templates/agent.yaml": fixtures.MakeDeployment("", "agent").Image("{{ .Values.image }}").
		PodAnnotation(simulator.FaultAnnotation, "{{ .Values.fault }}").Merge("spec: {progressDeadlineSeconds: %d}", progressDeadline).String(),
}

func (a *addOn) setChart(chart fixtures.Files, renderOn, values string) {
	a.t.Helper()
	archive := fmt.Sprintf("%s-%.4x", a.name, sha256.Sum256(chart.Archive()))
	a.hub.Put(a.t, chart.ConfigMap("pennant", archive),
		fixtures.MakeChart(a.name).FromConfigMap(archive).ReleaseNamespace(a.name).Values(values).Merge("spec: {renderOn: %s}", renderOn))
}

// crd defines a kind in a group of the add-on's own.
func (a *addOn) crd(kind, scope string) *fixtures.Object {
	plural := strings.ToLower(kind) + "s"
	return fixtures.MakeObject("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", plural+"."+a.name+".example").Merge(`
spec:
  group: %s.example
  scope: %s
  names: {kind: %s, plural: %s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`,
		a.name, scope, kind, plural)
}

// watchJobs returns a function that lists the Jobs that were ever created, by the first word of their names.
func (a *addOn) watchJobs() func() []string {
	a.t.Helper()
	watcher, err := a.managed.Kube.BatchV1().Jobs(a.name).Watch(a.t.Context(), metav1.ListOptions{})
	harness.Check(a.t, err)
	var mu sync.Mutex
	var names []string
	go func() {
		for event := range watcher.ResultChan() {
			if job, ok := event.Object.(*batchv1.Job); ok && event.Type == watch.Added {
				word, _, _ := strings.Cut(job.Name, "-")
				mu.Lock()
				names = append(names, word)
				mu.Unlock()
			}
		}
	}()
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(names)
	}
}

const passwordTemplate = `{{- $word := dig "data" "word" "" (lookup "v1" "Secret" .Release.Namespace "login") | b64dec | default (randAlphaNum 24) }}
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {word: "{{ $word }}"}}`

// The test runs chart-release on edge, so it runs alone.
func TestAChartIsInstalledUpgradedMovedAndRemoved(t *testing.T) {
	f := useFleet(t)
	f.startAgent(t, f.stockCluster, "chart-release")
	for renderOn, otherSide := range map[string]string{"Hub": "Cluster", "Cluster": "Hub"} {
		t.Run(renderOn, func(t *testing.T) {
			t.Parallel()
			a := newAddOn(t)
			a.managed.Simulate(t, a.name)
			ran := a.watchJobs()
			api := a.name + ".example/v1"
			widgets, widget, issuer := a.crd("Widget", "Namespaced"), ref.To(api, "Widget", a.name, "one"), ref.To(api, "Issuer", "", "one")
			a.managed.Put(t, a.crd("Issuer", "Cluster"))
			chart := agentChart.With(fixtures.Files{
				"crds/widgets.yaml":       widgets.String(),
				"templates/widget.yaml":   fixtures.MakeObject(api, "Widget", "", "one").String(),
				"templates/issuer.yaml":   fixtures.MakeObject(api, "Issuer", "", "one").String(),
				"templates/login.yaml":    passwordTemplate,
				"templates/named.yaml":    fixtures.MakeConfigMap("", "named").Merge("metadata: {generateName: named-}").String(),
				"templates/account.yaml":  fixtures.MakeObject("v1", "ServiceAccount", "", "hooks").Annotation("helm.sh/hook", "pre-install,pre-upgrade").String(),
				"templates/seed.yaml":     fixtures.MakeJob("", "seed").HelmHook("pre-install").Merge("metadata: {name: null, generateName: seed-}").String(),
				"templates/migrate.yaml":  fixtures.MakeJob("", "migrate").HelmHook("pre-upgrade").String(),
				"templates/announce.yaml": fixtures.MakeJob("", "announce").HelmHook("post-install,post-upgrade").String(),
				"templates/goodbye.yaml":  fixtures.MakeJob("", "goodbye").HelmHook("pre-delete").String(),
			})
			settled := func(image, hooks string) {
				t.Helper()
				harness.Eventually(t, func() error { return equal(strings.Fields(hooks), ran()) })
				a.waitRunning(image)
				a.pennant(t, 0, "rollout status "+a.name)
			}
			footprint := func() []any {
				login := harness.Get[corev1.Secret](t, a.managed, ref.To("v1", "Secret", a.name, "login"))
				uid := func(object ref.Object) any {
					return harness.Get[unstructured.Unstructured](t, a.managed, object).GetUID()
				}
				return []any{login.UID, login.Data, uid(widget), uid(issuer), uid(ref.Deployment(a.name, "agent"))}
			}
			a.setChart(chart, renderOn, "{image: one}")
			a.hub.Put(t, a.definition(fixtures.Charts, allAtOnce))
			a.place(edge)

			if renderOn == "Hub" {
				t.Log("The klusterlet has no right to the chart's own kinds, and the status says so.")
				a.pennant(t, 1, "why "+edge+"/"+a.name, "forbidden", "klusterlet-work-sa", stock.AggregateLabel)
			} else {
				settled("one", "seed announce")
			}
			a.managed.Put(t, clusterRole(a.name, `{apiGroups: [`+a.name+`.example], resources: ["*"], verbs: ["*"]}`).Label(stock.AggregateLabel, "true"))
			settled("one", "seed announce")
			before := footprint()

			t.Log("An upgrade runs its hooks, changes the CRD, prunes, and keeps the password.")
			chart = chart.With(fixtures.Files{"crds/widgets.yaml": widgets.Label("edition", "two").String(), "templates/named.yaml": ""})
			a.setChart(chart, renderOn, "{image: two}")
			settled("two", "seed announce migrate announce")
			a.managed.WaitGone(t, ref.ConfigMap(a.name, "named"))
			harness.Check(t, equal("two", harness.Get[unstructured.Unstructured](t, a.managed, harness.Ref(widgets)).GetLabels()["edition"]))
			harness.Check(t, equal(before, footprint()))

			t.Log("Rendered on the other side, it stays as it is.")
			a.setChart(chart, otherSide, "{image: two}")
			if release := ref.To("pennant.dev/v1alpha1", "ChartRelease", "", a.name); otherSide == "Cluster" {
				a.managed.WaitExists(t, release)
			} else {
				a.managed.WaitGone(t, release)
			}
			a.settle(t, a.name)
			settled("two", "seed announce migrate announce")
			harness.Check(t, equal(before, footprint()))

			t.Log("When the placement drops the cluster, the last hook runs, and all goes but the CRD.")
			a.place()
			for _, object := range []ref.Object{ref.Deployment(a.name, "agent"), widget, issuer} {
				a.managed.WaitGone(t, object)
			}
			a.hub.WaitGone(t, ref.Addon(edge, a.name))
			a.hub.WaitGone(t, a.work(edge))
			a.managed.WaitExists(t, harness.Ref(widgets))
			harness.Check(t, equal(strings.Fields("seed announce migrate announce goodbye"), ran()))
		})
	}
}

// This follows "A klusterlet with another driver" in docs/guides/add-pennant-to-ocm.md. The test
// runs agents on edge, so it runs alone.
func TestAgentsWorkWithATokenThatHasTheClustersRoles(t *testing.T) {
	a := newAddOn(t)
	const account, roles = "pennant-agent", "open-cluster-management:managedcluster:"
	binding := func(kind, namespace, role string) *fixtures.Object {
		return fixtures.MakeObject(rbacAPI, kind, namespace, account+":"+role).Merge(`
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %q}
subjects: [{kind: ServiceAccount, namespace: %s, name: %s}]`, roles+role, edge, account)
	}
	a.hub.Put(t, fixtures.MakeObject("v1", "ServiceAccount", edge, account),
		binding("ClusterRoleBinding", "", edge), binding("RoleBinding", edge, "registration"), binding("RoleBinding", edge, "work"))
	token, err := a.hub.AccessAs(t.Context(), edge, account)
	harness.Check(t, err)
	cluster := harness.Cluster{Name: edge, AgentNamespace: harness.Name(t), Hub: a.hub, Managed: a.managed, Identity: token}
	var agents []*harness.Service
	for _, name := range []string{"work-status", "addon-lease", "chart-release"} {
		agents = append(agents, cluster.Start(t, name, harness.Mode("beside-ocm")))
	}

	a.managed.Simulate(t, a.name)
	a.setChart(agentChart, "Cluster", "{image: one}")
	a.hub.Put(t, a.definition(fixtures.Charts, allAtOnce))
	a.place(edge)
	a.waitRunning("one")
	for _, agent := range agents {
		agent.WaitReady(t)
	}
	a.place()
	a.managed.WaitGone(t, ref.Deployment(a.name, "agent"))
	a.hub.WaitGone(t, a.work(edge))
}
