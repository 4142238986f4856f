package workapply_test

import (
	"testing"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
)

const (
	pause  = `metadata: {annotations: {pennant.dev/paused: "true"}}`
	resume = `metadata: {annotations: {pennant.dev/paused: null}}`
)

func TestPausedObjectIsLeftAloneWithTheHubDown(t *testing.T) {
	for name, options := range map[string]string{"Update": "", "ServerSideApply": serverSide("force: true")} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			a, b := c.configMap("a"), c.configMap("b")
			w := c.work("w").apply(options, configMap("a", "k: v1"), configMap("b", "k: v1"))

			heal := c.agent.HubProxy.Cut()
			c.edit(a, "{data: {k: emergency}, "+pause+"}")
			c.edit(b, "data: {k: edited}")
			c.gets(b, "{.data.k}", "v1")
			c.keeps(a, "{.data.k}", "emergency")
			equal(t, "paused manifests", c.agent.Metric(t, "pennant_work_paused_manifests"), 1)

			heal()
			w.refuses(0, "AppliedManifestPaused", "pennant.dev/paused")
			w.put(options, configMap("a", "k: v2"), configMap("b", "k: v2")).reports("False", "AppliedManifestWorkPaused", "1 of 2")
			c.has(a, "{.data.k}", "emergency")
			c.gets(b, "{.data.k}", "v2")

			c.edit(a, resume)
			w.reports("True", "AppliedManifestWorkComplete", "")
			c.has(a, "{.data.k}", "v2")
		})
	}
}

func TestPausedObjectIsNotDeleted(t *testing.T) {
	c := start(t)
	a, note := c.configMap("a"), "configmaps $NS/a is not removed: paused"
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}"
	w := c.work("w").apply("", configMap("a", ""), namespace)
	c.edit(a, pause)

	w.put("", namespace).reports("True", "AppliedManifestWorkComplete", note)
	c.Hub.Delete(t, w.ref)
	w.deleting(note)
	c.survives(a)
	c.has(ref.To("v1", "Namespace", "", c.Name), "{.status.phase}", "Active")

	c.edit(a, resume)
	c.Managed.WaitGone(t, a)
	c.gets(ref.To("v1", "Namespace", "", c.Name), "{.status.phase}", "Terminating")
}

func TestAnObjectThatCannotBeReadKeepsItsNamespace(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", configMap("a", ""), "{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}")
	c.edit(c.configMap("a"), pause)
	c.agent.ManagedProxy.Inject(proxy.Fail(500), proxy.Verb("get"), proxy.Resource("configmaps"))
	c.Hub.Delete(t, w.ref)
	w.deleting("is not removed")
	c.has(ref.To("v1", "Namespace", "", c.Name), "{.status.phase}", "Active")
}
