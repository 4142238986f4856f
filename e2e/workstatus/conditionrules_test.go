package workstatus

import (
	"errors"
	"strings"
	"testing"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/conditions"
)

func TestRulesAreAggregatedAndGoWithTheirLastContributor(t *testing.T) {
	t.Parallel()
	c := start(t)
	a, b := c.configMap("a", "{state: up}"), c.configMap("b", "{state: down}")
	w := c.deliver("w", configs("", "configmaps", conditionRule("Ready", "up")), a, b)
	w.wait(facts{
		"a/Ready": "True ConditionRuleEvaluated@1: Manifest is Ready",
		"b/Ready": "False ConditionRuleEvaluated@1: Manifest is not Ready",
		"Ready":   "False ConditionRulesAggregated@1: Aggregated from 2 manifest conditions",
	})

	c.configMap("b", "{state: up}")
	w.wait(facts{"Ready": "True*"})

	c.Managed.Delete(t, ref.ConfigMap(c.Name, "b"))
	w.wait(facts{"b/Ready": "Unknown ConditionRuleNotEvaluated@1: Resource is not available", "Ready": "Unknown*"})

	w.applied(c.object("", "Secret", "without-rules"))
	w.wait(facts{"Ready": ""})
}

func TestNewGenerationWaitsForTheApplyAndAFreshRead(t *testing.T) {
	t.Parallel()
	c := start(t)
	a := c.configMap("a", "{state: one}")
	w := c.deliver("w", configs("", "configmaps", conditionRule("Ready", "one")), a)
	first := facts{"a/Ready": "True ConditionRuleEvaluated@1*", "Ready": "True ConditionRulesAggregated@1*", "Available": "True ResourcesAvailable@1*"}
	w.wait(first)

	w.setSpec(configs("", "configmaps", conditionRule("Ready", "one")) + ", deleteOption: {propagationPolicy: Orphan}")
	w.keeps(first)

	// With the watch stalled, only a read can learn what the applier did.
	c.agent.ManagedProxy.Hang(proxy.Watches, proxy.Resource("configmaps"))
	c.agent.HubProxy.Reset()
	w.applied(c.configMap("a", "{state: two}"))
	w.wait(facts{"a/Ready": "False ConditionRuleEvaluated@2*", "Ready": "False ConditionRulesAggregated@2*"})
	if n := c.agent.HubProxy.Count(statusWrites); n != 1 {
		t.Errorf("the new generation took %d writes, want 1", n)
	}
}

func TestCompleteNeedsEveryJobAndThenStays(t *testing.T) {
	t.Parallel()
	c := start(t)
	runJob := func(name string) {
		c.Managed.Apply(t, `
apiVersion: batch/v1
kind: Job
metadata: {namespace: %s, name: %s}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: run, image: run}]}}}`, c.Name, name)
	}
	c.Managed.Simulate(t, c.Name)
	spec := configs("batch", "jobs", `conditionRules: [{type: WellKnownConditions, condition: Complete}]`)
	w := c.deliver("w", spec, c.object("batch", "Job", "first"), c.object("batch", "Job", "second"))

	runJob("first")
	w.wait(facts{"first/Complete": "True ConditionRuleEvaluated@1: Job is finished", "second/Complete": "Unknown*", "Complete": "Unknown*"})

	runJob("second")
	w.wait(facts{"Complete": "True*"})

	// No applier catches up with a complete work, so that is not waited for.
	c.Managed.Delete(t, ref.To("batch/v1", "Job", c.Name, "first"))
	w.setSpec(spec + ", deleteOption: {propagationPolicy: Orphan}")
	w.wait(facts{
		"first/Available": "False*",
		"first/Complete":  "True ConditionRuleEvaluated@2: Job is finished",
		"Complete":        "True ConditionRulesAggregated@2*",
	})
}

func TestAnObjectThatFinishesAndGoesBetweenReportsIsComplete(t *testing.T) {
	t.Parallel()
	c := start(t)
	w := c.deliver("w", configs("", "configmaps", conditionRule("Complete", "done")), c.configMap("a", "{state: running}"))
	w.wait(facts{"Complete": "False*"})

	heal := c.agent.HubProxy.Inject(proxy.Fail(500), statusWrites)
	c.configMap("a", "{state: done}")
	c.Managed.Delete(t, ref.ConfigMap(c.Name, "a"))
	harness.Eventually(t, func() error {
		for _, r := range c.agent.HubProxy.Requests(statusWrites) {
			if strings.Contains(string(r.Body), "ResourceNotAvailable") {
				return nil
			}
		}
		return errors.New("work-status has not seen the object go")
	})
	heal()
	w.wait(facts{"a/Available": "False*", "Complete": "True*"})
}

func TestNoRuleResultCarriesAGenerationThatFailedToApply(t *testing.T) {
	t.Parallel()
	c := start(t)
	spec, a := configs("", "configmaps", conditionRule("Ready", "ready")), c.configMap("a", "{state: ready}")
	w := c.deliver("w", spec, a)
	w.wait(facts{"Ready": "True ConditionRulesAggregated@1*"})

	w.setSpec(spec + ", deleteOption: {propagationPolicy: Orphan}")
	w.editStatus(func(mw *workv1.ManifestWork) {
		conditions.Set(&mw.Status.Conditions, conditions.For(2, conditions.False("Applied", "Refused", "")))
	})
	w.wait(facts{"a/Ready": "Unknown ConditionRuleNotEvaluated@2: Resource is not applied*"})

	// The retry succeeds, and only a new read can tell what it changed.
	defer c.agent.ManagedProxy.Hang(proxy.Watches, proxy.Resource("configmaps"))()
	w.applied(c.configMap("a", "{state: starting}"))
	w.wait(facts{"Ready": "False ConditionRulesAggregated@2*"})
}

func TestRulesThatTheCRDWouldRefuseDoNotBlockTheStatus(t *testing.T) {
	t.Parallel()
	c := start(t)
	w := c.deliver("w", configs("", "configmaps", `conditionRules: [
    {type: CEL, condition: "not a type"},
    {type: CEL, condition: Applied, celExpressions: ["false"]},
    {type: CEL, condition: Wordy, messageExpression: object.data.text},
    {type: CEL, condition: Broken, celExpressions: [object.data.missing]}]`),
		c.configMap("a", "{text: "+strings.Repeat("é", 40_000)+"}"))

	const skipped = `Skipped condition rules: "not a type" is not a valid condition type; "Applied" is reserved for the agent`
	w.wait(facts{
		"Available":                            "True*",
		"a/Applied":                            "True Done@1: ",
		"a/Wordy":                              "True ConditionRuleEvaluated@1: " + strings.Repeat("é", 16382) + "...",
		"a/Broken":                             "False ConditionRuleExpressionError@1: no such key: missing",
		"a/pennant.dev/ConditionRulesAccepted": "False ConditionRuleInvalid@1: " + skipped,
		"pennant.dev/ConditionRulesAccepted":   "False ConditionRulesAggregated@1: " + skipped,
	})
}
