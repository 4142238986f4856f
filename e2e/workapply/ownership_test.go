package workapply_test

import (
	"fmt"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
)

const (
	conflict = api.ReasonOwnershipConflict
	byHelm   = ", labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: theirs, meta.helm.sh/release-namespace: $NS}"
)

func TestAnAddOnLeavesAloneWhatIsNotItsOwn(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		parent := c.createAs("operator", configMap("parent", ""))
		foreign := []ref.Object{
			c.createAs("helm", core("Secret", "helm", byHelm, "stringData: {password: theirs}")),
			c.createAs("kubectl-create", configMap("handmade", "theirs: x")),
			c.createAs("operator", core("ConfigMap", "child", fmt.Sprintf(", ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: parent, uid: %s, controller: true}]", c.uid(parent)), "data: {k: theirs}")),
			c.createAs("kubectl-create", workload("same", "", "", "resources: {requests: {cpu: 1}}")),
		}
		untouched := c.untouched(foreign...)

		w := c.addOn("a", 0).put(options, core("Secret", "helm", "", "stringData: {password: ours}"), configMap("handmade", "ours: x"), configMap("child", "k: ours"),
			workload("same", "", "hostNetwork: false,", "resources: {requests: {cpu: 1000m}}"), configMap("own", ""))
		w.refuses(0, conflict, "secrets $NS/helm belongs to the Helm release $NS/theirs")
		w.refuses(1, conflict, "configmaps $NS/handmade exists already with other values, written by kubectl-create")
		w.refuses(2, conflict, "belongs to the ConfigMap parent")
		harness.Eventually(c.t, func() error {
			got := w.reports("False", conflict, api.TakeOverAnnotation)
			return matches(got.Status.ResourceStatus.Manifests[3].Conditions, 1, "True", "AppliedManifestComplete", "shared")
		})
		equal(c.t, "conflicts", c.agent.Metric(c.t, "pennant_work_ownership_conflicts"), 3)
		harness.Settle(c.t, window, c.agent.ManagedProxy, proxy.Work)

		w.delete()
		c.Managed.WaitGone(c.t, c.configMap("own"))
		c.survives(foreign[3])
		untouched()
	})
}

func TestAConflictEndsWhenTheOtherObjectGoes(t *testing.T) {
	c := startCollected(t)
	a := c.createAs("kubectl-create", configMap("a", "k: theirs"))
	w := c.addOn("a", 0).put("", configMap("a", "k: ours"))
	w.refuses(0, conflict, "")
	c.Managed.Delete(t, a)
	w.reports("True", "AppliedManifestWorkComplete", "")
	w.delete()
	c.Managed.WaitGone(t, a)
}

func TestTheFirstAddOnKeepsAnObject(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		app := ref.Deployment(c.Name, "app")
		first := c.addOn("first", 0).apply(options, deployment("", "image: v1"))
		uid, untouched := c.uid(app), c.untouched(app)
		second := c.addOn("second", 0).put(options, deployment("", "image: v2"))
		second.refuses(0, conflict, "belongs to the add-on $NS-first")
		untouched()

		// Once they agree they share it, and the first still decides.
		second.apply(options, deployment("", "image: v1"))
		first.apply(options, deployment("", "image: v3"))
		second.refuses(0, conflict, "")
		c.keeps(app, "{..image}", "v3")

		first.delete()
		c.gets(app, "{.metadata.uid} {..image}", uid+" v1")
		second.delete()
		c.Managed.WaitGone(c.t, app)
	})
}

func TestTheFirstAddOnStaysFirstWhenItAsksToKeepAnObject(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		first := c.addOn("first", 0).apply(options, configMap("a", "k: v1"))
		second := c.addOn("second", 0).apply(options, configMap("a", "k: v1"))
		first.apply(options, core("ConfigMap", "a", ", annotations: {helm.sh/resource-policy: keep}", "data: {k: v2}"))
		second.refuses(0, conflict, "belongs to the add-on $NS-first")
		c.keeps(c.configMap("a"), "{.data.k}"+owners, "v2")
	})
}

func TestOfTwoThatMayTakeOverTheLastKeepsIt(t *testing.T) {
	c := startCollected(t)
	first := c.addOn("first", 0).with(api.TakeOverAnnotation).apply("", configMap("a", "k: first"))
	c.addOn("second", 0).with(api.TakeOverAnnotation).apply("", configMap("a", "k: second"))
	first.refuses(0, conflict, "the add-on $NS-second")
	c.agent.Restart(t)
	c.keeps(c.configMap("a"), "{.data.k}", "second")
	first.delete()
	c.survives(c.configMap("a"))
}

func TestATakenOverReleaseLosesWhatTheAddOnDoesNotSet(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		app := c.createAs("helm", strings.Replace(workload("app", "", "", "env: [{name: A, value: a}, {name: B, value: b}]"), "name: app}", "name: app"+byHelm+"}", 1))
		s := c.createAs("helm", core("Secret", "s", byHelm, "stringData: {a: a, b: b}"))
		generation := fmt.Sprint(c.uid(app), c.get(app).Object["spec"])
		w := c.addOn("a", 0).with(api.TakeOverAnnotation)
		w.apply(options, workload("app", "", "", "env: [{name: A, value: a}, {name: B, value: b}]"), core("Secret", "s", "", "stringData: {a: a}"))
		equal(c.t, "the Deployment", fmt.Sprint(c.uid(app), c.get(app).Object["spec"]), generation)
		c.has(s, `{.data}{.metadata.labels}{.metadata.annotations.meta\.helm\.sh/release-name}`, `{"a":"YQ=="}`)

		w = c.addOn("a", 0).apply(options, workload("app", "", "", "env: [{name: A, value: a}]"))
		c.has(app, "{..env[*].name}", "A")
		w.delete()
		c.Managed.WaitGone(c.t, app)
	})
}

func TestWhatAnAddOnLeftBehindIsItsOwn(t *testing.T) {
	bothWays(t, func(c *cluster, options string) {
		// The second was left by a version that marked nothing.
		a, b := c.configMap("a"), c.createAs("work-agent", configMap("b", "k: v1"))
		w := c.addOn("a", 0).apply(orphan+", "+options, configMap("a", "k: v1"))
		other := c.addOn("other", 0).put(options, configMap("a", "k: other"))
		other.refuses(0, conflict, "the add-on $NS-a")
		w.delete()
		other.refuses(0, conflict, "the add-on $NS-a, which left it behind")
		other.delete()

		w.apply(options, configMap("a", "k: v2"), configMap("b", "k: v2"))
		c.has(a, "{.data.k}", "v2")
		w.delete()
		c.Managed.WaitGone(c.t, a)
		c.Managed.WaitGone(c.t, b)
	})
}

func TestNamespacesAreShared(t *testing.T) {
	c := startCollected(t)
	namespace := func(name, labels string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}", name, labels)
	}
	theirs, ours := c.createAs("kubectl-create", namespace("$NS-theirs", "team: blue")), ref.To("v1", "Namespace", "", c.Name+"-ours")
	first := c.addOn("first", 0).with(api.TakeOverAnnotation).apply("", namespace("$NS-theirs", ""), namespace("$NS-ours", "first: x"))
	second := c.addOn("second", 0).apply("", namespace("$NS-theirs", "team: red, new: x"), namespace("$NS-ours", "second: x"))
	c.has(theirs, "{.metadata.labels.team} {.metadata.labels.new}", "blue x")
	c.has(ours, "{.metadata.labels.first}{.metadata.labels.second}", "xx")

	first.delete()
	c.survives(ours)
	second.delete()
	c.Managed.WaitGone(t, ours)
	c.has(theirs, "{.status.phase}", "Active")
}
