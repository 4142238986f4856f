package workapply_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// widgets defines Widget in two versions, of which v1 may be served.
func widgets(serveV1 bool) string {
	const schema = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com},
		spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [
		{name: v1, served: %t, storage: false, %[2]s}, {name: v2, served: true, storage: true, %[2]s}]}}`, serveV1, schema)
}

const widget = `{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {namespace: $NS, name: w}, spec: {size: 1}}`

func (c *cluster) widget() ref.Object { return c.object(c.Name+".example.com/v2", "Widget", "w") }

func TestResourceAppliesWithItsOwnCRD(t *testing.T) {
	c := start(t)
	w := c.work("w").apply("", widget, widgets(true))
	c.edit(c.widget(), "spec: {size: 2}")
	c.gets(c.widget(), "{.spec.size}", "1")

	uid := string(c.get(c.widget()).GetUID())
	w.apply("", strings.Replace(widget, "/v1", "/v2", 1), widgets(true))
	c.has(c.widget(), "{.metadata.uid}", uid)
	w.delete()
}

func TestResourceAppliesWhenItsCRDArrives(t *testing.T) {
	c := start(t)
	w := c.work("w").put("", widget)
	w.refuses(0, failed, `resource type "Widget"`)
	c.Managed.Apply(t, c.expand("---\n"+widgets(true)))
	w.reports("True", "AppliedManifestWorkComplete", "")

	c.Managed.Delete(t, ref.To("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", c.expand("widgets.$NS.example.com")))
	w.refuses(0, failed, `resource type "Widget"`)
	w.delete()
}

func TestObjectInARetiredVersionIsStillRemoved(t *testing.T) {
	c := start(t)
	c.Managed.Apply(t, c.expand("---\n"+widgets(true)))
	w := c.work("w").apply("", widget)
	c.agent.Stop(t)
	c.Managed.Apply(t, c.expand("---\n"+widgets(false)))
	c.agent.Start(t)
	w.refuses(0, failed, `resource type "Widget"`)
	c.survives(c.widget())

	c.edit(c.widget(), "metadata: {finalizers: [example.com/slow]}")
	c.Hub.Delete(t, w.ref)
	c.gets(c.widget(), "{.metadata.deletionGracePeriodSeconds}", "0")
	harness.Settle(t, time.Second, c.agent.HubProxy, proxy.Work)
	c.edit(c.widget(), "metadata: {finalizers: []}")
	c.Hub.WaitGone(t, w.ref)
	equal(t, "deletes", c.agent.ManagedProxy.Count(proxy.Verb("delete"), proxy.Resource("widgets")), 1)
}
