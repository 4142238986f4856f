package workstatus

import (
	"net/http"
	"testing"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
)

func TestAvailabilityFollowsObjects(t *testing.T) {
	t.Parallel()
	c := start(t)
	namespace := object{Version: "v1", Kind: "Namespace", Resource: "namespaces", Name: c.Name}
	w := c.deliver("w", reportsState, namespace, c.object("", "ConfigMap", "a"))
	absent := facts{
		"Available":           "False ResourcesNotAvailable@1: 1 of 2 resources are not available",
		c.Name + "/Available": "True ResourceAvailable@0: Resource is available",
		"a/Available":         "False ResourceNotAvailable@0: Resource is not available",
		"a.state":             "",
		"a/Applied":           "True Done@1: ",
	}
	w.wait(absent)

	c.configMap("a", "{state: up}")
	w.wait(facts{"Available": "True ResourcesAvailable@1: All resources are available", "a.state": "up"})

	a := ref.ConfigMap(c.Name, "a")
	c.Managed.Patch(t, a, `metadata: {finalizers: [example.com/hold]}`)
	c.Managed.Delete(t, a)
	c.Managed.Patch(t, a, `data: {state: terminating}`)
	w.wait(facts{"Available": "True*", "a.state": "terminating"})

	c.Managed.Patch(t, a, `metadata: {finalizers: []}`)
	w.wait(absent)
}

func TestEntriesThatCannotBeReadLeaveTheOthersAlone(t *testing.T) {
	t.Parallel()
	c := start(t)
	heal := c.agent.ManagedProxy.Inject(proxy.Fail(http.StatusInternalServerError), proxy.Name("failing"))
	w := c.deliver("w", reportsState,
		object{Kind: "Unserved", Name: "incomplete"}, c.object("", "ConfigMap", "bad/name"),
		c.configMap("failing", "{state: up}"), c.configMap("good", "{state: up}"))
	w.wait(facts{
		"Available":            "Unknown ResourcesStatusUnknown@1: 3 of 4 resources have unknown status",
		"incomplete/Available": "Unknown IncompleteResourceMeta@0: Resource meta is incomplete",
		"bad/name/Available":   "Unknown FetchingResourceFailed@0: Failed to fetch resource: invalid resource name*",
		"failing/Available":    "Unknown FetchingResourceFailed@0: Failed to fetch resource: *",
		"good.state":           "up",
	})

	heal()
	w.wait(facts{"failing/Available": "True*", "failing.state": "up"})
}

func TestWorkIsLeftAloneUntilAnApplierHasIt(t *testing.T) {
	t.Parallel()
	c := start(t)
	w := work{c, ref.Work(c.Name, "w")}
	w.setSpec(reportsState)
	w.keeps(facts{"Available": ""})

	c.Hub.Patch(t, w.ref, `metadata: {finalizers: []}`)
	w.applied(c.configMap("a", "{}"))
	w.keeps(facts{"Available": ""})

	w.setSpec(reportsState)
	w.wait(facts{"Available": "True*"})
}
