package workstatus

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const (
	openWatches = "pennant_open_watches"
	polled      = "pennant_polled_resources"
)

func TestWatchesAreSharedAndEndWithTheirLastUser(t *testing.T) {
	t.Parallel()
	c := start(t)
	shared := c.configMap("shared", "{state: up}")
	first, second := c.deliver("first", reportsState, shared), c.deliver("second", reportsState, shared, c.configMap("own", "{}"))
	first.wait(facts{"shared.state": "up"})
	second.wait(facts{"shared.state": "up"})

	first.remove()
	c.configMap("shared", "{state: down}")
	second.wait(facts{"shared.state": "down"})
	if n := c.agent.ManagedProxy.Count(proxy.Watches, proxy.Resource("configmaps")); n != 1 {
		t.Errorf("two works opened %d watches, want 1", n)
	}
	c.waitMetric(1, openWatches, "resource=configmaps")

	second.remove()
	c.waitMetric(0, openWatches, "resource=configmaps")
}

func TestForbiddenWatchIsPolledUntilItIsAllowed(t *testing.T) {
	t.Parallel()
	c := start(t, harness.Args("--poll-interval=1s"),
		harness.Values("readableResources[0].apiGroups={apps}", "readableResources[0].resources={deployments}"))
	grant := func(verbs string) {
		c.Managed.Apply(t, `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: %[1]s, name: reader}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [%[3]s]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: %[1]s, name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, namespace: %[2]s, name: work-status}]`, c.Name, c.AgentNamespace, verbs)
	}
	w := c.deliver("w", reportsState, c.configMap("a", "{state: one}"))
	w.wait(facts{"a/Available": `Unknown FetchingResourceFailed@0: Failed to fetch resource: configmaps "a" is forbidden*`})

	grant("get, list")
	w.wait(facts{"a.state": "one"})
	c.configMap("a", "{state: two}")
	w.wait(facts{"a.state": "two"})
	c.waitMetric(1, polled, "resource=configmaps", "reason=forbidden")

	grant("get, list, watch")
	c.waitMetric(0, polled)
	harness.Settle(t, 2*quiet, c.agent.ManagedProxy, proxy.Work)
	c.configMap("a", "{state: three}")
	w.wait(facts{"a.state": "three"})
	if requests := c.agent.ManagedProxy.Requests(proxy.Work); len(requests) > 0 {
		t.Errorf("still polling: %v", requests)
	}
	if n := strings.Count(c.agent.Logs(), "polling instead"); n != 1 {
		t.Errorf("polling was logged %d times, want once", n)
	}
}

func TestUnsupportedWatchIsPolled(t *testing.T) {
	t.Parallel()
	c := start(t, harness.Args("--poll-interval=1s"))
	c.agent.ManagedProxy.Inject(proxy.Fail(http.StatusMethodNotAllowed), proxy.Watches, proxy.Resource("configmaps"))
	w := c.deliver("w", reportsState, c.configMap("a", "{state: up}"))
	w.wait(facts{"a.state": "up"})
	c.waitMetric(1, polled, "reason=unsupported")

	c.Managed.Delete(t, ref.ConfigMap(c.Name, "a"))
	w.wait(facts{"Available": "False*"})

	w.remove()
	c.waitMetric(0, polled)
}

func TestCRDComesAndGoes(t *testing.T) {
	t.Parallel()
	group := harness.Name(t) + ".example.com"
	c := start(t, harness.Values("readableResources[0].apiGroups={"+group+"}", "readableResources[0].resources={widgets}"))
	w := c.deliver("w", configs(group, "widgets", stateFeedback), c.object(group, "Widget", "a"))
	for _, state := range []string{"first", "second"} {
		w.wait(facts{"a/Available": "False ResourceNotAvailable*", "a.state": ""})
		c.waitMetric(1, polled, "reason=not_served")

		c.Managed.Apply(t, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: %[1]s/v1
kind: Widget
metadata: {namespace: %[2]s, name: a}
data: {state: %[3]s}`, group, c.Name, state)
		w.wait(facts{"a.state": state})
		c.waitMetric(0, polled)
		c.waitMetric(0, openWatches, "resource=customresourcedefinitions")

		crd := ref.To("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "widgets."+group)
		c.Managed.Delete(t, crd)
		c.Managed.WaitGone(t, crd)
	}
}

func TestChangesDuringABrokenWatchArrive(t *testing.T) {
	t.Parallel()
	for _, code := range []int{http.StatusGone, http.StatusInternalServerError} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			t.Parallel()
			c := start(t)
			w := c.deliver("w", reportsState, c.configMap("edited", "{state: up}"), c.configMap("deleted", "{}"))
			w.wait(facts{"Available": "True*"})
			c.waitMetric(1, openWatches, "resource=configmaps")

			heal := c.agent.ManagedProxy.Inject(proxy.Fail(code), proxy.Resource("configmaps"))
			c.agent.ManagedProxy.Drop(proxy.Watches, proxy.Resource("configmaps"))
			c.waitMetric(1, polled, "reason=interrupted")
			c.configMap("edited", "{state: down}")
			c.Managed.Delete(t, ref.ConfigMap(c.Name, "deleted"))

			// An API server that is starting refuses everybody for a moment.
			started := c.agent.ManagedProxy.Inject(proxy.Fail(http.StatusForbidden), proxy.Resource("configmaps"))
			heal()
			c.waitMetric(1, polled, "reason=forbidden")
			w.keeps(facts{"Available": "True*"})

			started()
			w.wait(facts{"edited.state": "down", "deleted/Available": "False*"})
		})
	}
}

func TestLastingOutageMakesStatusUnknown(t *testing.T) {
	t.Parallel()
	c := start(t, harness.Args("--poll-interval=1s"))
	w := c.deliver("w", reportsState, c.configMap("a", "{state: up}"))
	w.wait(facts{"Available": "True*"})

	heal := c.agent.ManagedProxy.Inject(proxy.Fail(http.StatusServiceUnavailable), proxy.Resource("configmaps"))
	c.agent.ManagedProxy.Drop(proxy.Watches, proxy.Resource("configmaps"))
	w.wait(facts{"Available": "Unknown*", "a.state": "up"})

	heal()
	w.wait(facts{"Available": "True*"})
}

func TestHangingAPIDoesNotHoldUpOtherWorks(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.agent.ManagedProxy.Hang(proxy.Verb("get"), proxy.Resource("secrets"))
	var secrets []object
	for i := range 20 {
		secrets = append(secrets, c.object("", "Secret", fmt.Sprint("s", i)))
	}
	hanging := c.deliver("hanging", "", secrets...)
	c.deliver("other", "", c.configMap("a", "{}")).wait(facts{"Available": "True*"})
	hanging.wait(facts{"s19/Available": "Unknown FetchingResourceFailed@0: Failed to fetch resource: the API server did not answer within 10s"})
}
