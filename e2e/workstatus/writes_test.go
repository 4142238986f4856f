package workstatus

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/e2e/harness"
)

func TestEditsThatChangeNoReportedValueCauseNoWrite(t *testing.T) {
	t.Parallel()
	c := start(t)
	// The rule reads the field that is edited, and always gives the same result.
	spec := configs("", "configmaps", stateFeedback+`, conditionRules: [{type: CEL, condition: Ready, celExpressions: [has(object.data.noise)]}]`)
	w := c.deliver("w", spec, c.configMap("a", "{state: up, noise: start}"))
	w.wait(facts{"a.state": "up"})
	harness.Settle(t, quiet, c.agent.HubProxy, proxy.Work)
	c.agent.ManagedProxy.Reset()

	for i := range 100 {
		c.configMap("a", fmt.Sprintf("{state: up, noise: n%d}", i))
	}
	c.configMap("a", "{state: last, noise: end}")
	w.wait(facts{"a.state": "last"})

	if requests := append(c.agent.HubProxy.Requests(proxy.Work), c.agent.ManagedProxy.Requests(proxy.Work)...); len(requests) != 1 {
		t.Errorf("want one request, for the last edit; got %v", requests)
	}
}

func TestFlappingIsCoalescedAndItsLastStateArrives(t *testing.T) {
	t.Parallel()
	c := start(t)
	w := c.deliver("w", reportsState, c.configMap("a", "{state: start}"))
	w.wait(facts{"a.state": "start"})

	c.agent.HubProxy.Reset()
	began := time.Now()
	for i := range 200 {
		c.configMap("a", fmt.Sprintf("{state: s%d}", i))
	}
	w.wait(facts{"a.state": "s199"})

	const burst, perSecond = 10, 2
	if got, limit := c.agent.HubProxy.Count(statusWrites), burst+1+int(perSecond*time.Since(began).Seconds()); got > limit {
		t.Errorf("200 changes took %d writes, want at most %d", got, limit)
	}
}

func TestStatusArrivesThroughHubFaults(t *testing.T) {
	t.Parallel()
	c := start(t)
	w := c.deliver("w", reportsState, c.configMap("a", "{state: start}"))
	w.wait(facts{"a.state": "start"})

	for state, fault := range map[string]proxy.Fault{
		"conflict": proxy.Fail(http.StatusConflict),
		"error":    proxy.Fail(http.StatusInternalServerError),
		"refused":  proxy.Fail(http.StatusRequestEntityTooLarge),
		"lost":     proxy.LoseReply(),
	} {
		heal := c.agent.HubProxy.Inject(fault, statusWrites, proxy.Times(1))
		c.configMap("a", "{state: "+state+"}")
		w.wait(facts{"a.state": state})
		heal()
	}
	c.waitEvent("StatusRefused")

	heal := c.agent.HubProxy.Cut()
	c.agent.WaitNotReady(t)
	c.configMap("a", "{state: cut}")
	heal()
	w.wait(facts{"a.state": "cut"})
}

func TestRestartWritesNothing(t *testing.T) {
	t.Parallel()
	c := start(t)
	spec := configs("", "configmaps", stateFeedback+", "+conditionRule("Available", "up"))
	w := c.deliver("w", spec, c.configMap("a", "{state: up}"), c.object("", "ConfigMap", "absent"))
	w.wait(facts{"a/Available": "True ConditionRuleEvaluated*", "absent/Available": "False ResourceNotAvailable*"})

	c.agent.HubProxy.Reset()
	c.agent.Restart(t)
	c.waitMetric(1, openWatches, "resource=configmaps")
	w.keeps(facts{"a.state": "up"})
	if requests := c.agent.HubProxy.Requests(statusWrites); len(requests) > 0 {
		t.Errorf("a restart wrote %v", requests)
	}
}
