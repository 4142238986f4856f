package addonchart_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/fixtures"
)

const heldCondition = "pennant.dev/Held"

// precious has all that the loss of a hub could harm: a password that it looks up, one that
// it does not, pods, and hooks at each event. Its second edition has one more object. It is large
// enough for its pods to have a work of their own, which no edition changes.
var precious = loginChart.With(files{
	"templates/bulk.yaml":  configMap("bulk", `text: {{ repeat 20000 "x" }}`),
	"templates/token.yaml": configMap("token", `token: {{ randAlphaNum 24 }}`),
	"templates/extra.yaml": `{{ if eq .Values.edition "two" }}` + "\n" + configMap("extra", "a: b") + "{{ end }}",
	"templates/hooks.yaml": job("seed", "pre-install", 0) + job("migrate", "pre-upgrade", 0) +
		job("announce", "post-install,post-upgrade", 0) + job("verify", "post-install,post-upgrade", 1),
})

const installHooks, upgradeHooks = "seed announce verify", " migrate announce verify"

// prepared has one more hook before each delivery, and gives its hooks a generated value.
var prepared = precious.With(files{"templates/prepare.yaml": job("prepare", "pre-install,pre-upgrade", -1) + `{{ $key := randAlphaNum 24 }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: for-hooks, annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "-2"}}, data: {key: "{{ $key }}"}}
---
` + configMap("for-app", `key: "{{ $key }}"`)})

const preparedInstall, preparedUpgrade = "prepare " + installHooks, " prepare" + upgradeHooks

// site is one cluster with many add-ons, on a hub that may be lost.
type site struct {
	*harness.Cluster
	t        *testing.T
	deployer *harness.Service
	agents   []*harness.Service
}

func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	s := &site{t: t}
	s.join(harness.Name(t))
	return s
}

// join brings the cluster to a new, empty hub.
func (s *site) join(name string) {
	s.t.Helper()
	s.Cluster, s.agents = harness.NewHub(s.t).JoinAs(s.t, name, harness.Managed(s.t)), nil
	s.deployer = s.Hub.Start(s.t, "addon-deploy")
	join(s.t, s.Cluster, s.deployer).reportAvailable()
	for _, agent := range []string{"work-apply", "work-status", "chart-release"} {
		s.agents = append(s.agents, s.Start(s.t, agent))
	}
}

// resident is one of a site's add-ons.
type resident struct {
	*fixture
	ran func() []string
	// state is what settled last found on the cluster.
	state []any
	given string
}

func (s *site) resident(name string) *resident {
	r := &resident{fixture: &fixture{Cluster: s.Cluster, t: s.t, name: s.Name + "-" + name}}
	r.ran = r.watchJobs()
	s.Managed.Simulate(s.t, r.name)
	return r
}

func (r *resident) observe() []any {
	r.t.Helper()
	return append(r.running(), r.data("token")["token"], r.data("app")["edition"], r.ran())
}

// settled waits until an edition has arrived after just these hooks, and notes what then runs.
func (r *resident) settled(edition, hooks string) {
	r.t.Helper()
	r.waitEdition(edition)
	r.waitRan(r.ran, hooks)
	r.waitCompleted()
	r.state = r.observe()
}

func (r *resident) unharmed() {
	r.t.Helper()
	harness.Check(r.t, equal(r.state, r.observe()))
}

// adopted waits until the hub's works have reached the cluster, which must have changed nothing.
func (r *resident) adopted() {
	r.t.Helper()
	harness.Eventually(r.t, func() error {
		work, addon := &workv1.ManifestWork{}, harness.Get[addonv1alpha1.ManagedClusterAddOn](r.t, r.Hub, r.addon())
		found, err := r.Hub.Get(r.t.Context(), r.work())
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, work)
		}
		if err != nil {
			return err
		}
		applied, progress := conditions.Get(work.Status.Conditions, "Applied"), conditions.Get(addon.Status.Conditions, "Progressing")
		return equal([]any{"AppliedManifestWorkComplete", work.Generation, "Completed", "", ""}, []any{
			applied.Reason, applied.ObservedGeneration, progress.Reason,
			conditions.Get(addon.Status.Conditions, heldCondition).Message, work.Annotations["pennant.dev/cluster-answer"],
		})
	})
	r.unharmed()
}

func (r *resident) held(reason string) {
	r.t.Helper()
	r.wait(r.addon(), heldCondition, "True", reason)
	r.unharmed()
}

// reaches waits until just these hooks have begun, and notes the value that they were given.
func (r *resident) reaches(hooks string) {
	r.t.Helper()
	r.waitRan(r.ran, hooks)
	r.given = r.data("for-hooks")["key"]
}

// goesOnFrom waits until the hub has taken up a hook that still runs, and ends it.
func (r *resident) goesOnFrom(hook, edition, hooks string) {
	r.t.Helper()
	r.wait(r.addon(), hooksCondition, "False", "HooksRunning", "waiting for Job "+r.name+"/"+hook)
	r.finish(hook)
	r.settled(edition, hooks)
	r.adopted()
	harness.Check(r.t, equal(r.given, r.data("for-app")["key"]))
}

// isRepaired deletes an object, and waits until it is back in an edition.
func (r *resident) isRepaired(edition string) {
	r.t.Helper()
	r.Managed.Delete(r.t, r.app())
	r.waitEdition(edition)
}

// template installs or changes an add-on that is a template of one ConfigMap.
func (r *resident) template(edition string) {
	r.t.Helper()
	harness.Check(r.t, r.Managed.EnsureNamespace(r.t.Context(), r.name))
	r.Hub.Put(r.t,
		fixtures.MakeTemplate(r.name, fixtures.MakeConfigMap(r.name, "app").Data("edition", edition)),
		fixtures.MakeDefinition(r.name).Template(r.name))
	r.install()
}

// largeTemplate installs a template whose Deployment has a work of its own.
func (r *resident) largeTemplate(image string) {
	r.t.Helper()
	harness.Check(r.t, r.Managed.EnsureNamespace(r.t.Context(), r.name))
	bulk := fixtures.MakeConfigMap(r.name, "bulk").Data("text", strings.Repeat("x", 20_000))
	r.Hub.Put(r.t, fixtures.MakeTemplate(r.name, bulk, fixtures.MakeDeployment(r.name, "web").Image(image)), fixtures.MakeDefinition(r.name).Template(r.name))
	r.install()
}

// remote installs or changes a chart that is rendered on the cluster, with values in a Secret.
func (r *resident) remote(edition string) {
	r.t.Helper()
	r.put("Secret", r.name, "values.yaml", "{edition: "+edition+", replicas: 3}")
	r.deploy(precious, onCluster+"valuesFrom: [{kind: Secret, name: "+r.name+"}]")
}

func (r *resident) staysAt(edition string) {
	r.t.Helper()
	harness.Consistently(r.t, window, func() error { return equal(edition, r.data("app")["edition"]) })
}
