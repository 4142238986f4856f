package besidestock_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// In each test Pennant reports a change while stock is suspended. Stock then
// resumes, and must find nothing to correct.

var ignoringTimes = cmpopts.IgnoreFields(metav1.Condition{}, "LastTransitionTime")

// reportingWork has every kind of rule, sound and broken, and one that sets the given condition.
func reportingWork(name, rule string) *fixtures.Work {
	faulty := fixtures.MakeConfigMap(name, "faulty").Data("a", "1").Data("b", "2")
	return fixtures.MakeWork(edge, name, fixtures.MakeConfigMap(name, "plain"), faulty, fixtures.MakeDeployment(name, "agent")).Merge(`
spec:
  manifestConfigs:
  - resourceIdentifier: {group: apps, resource: deployments, namespace: %[1]s, name: agent}
    feedbackRules:
    - type: WellKnownStatus
    - {type: JSONPaths, jsonPaths: [{name: image, path: ".spec.template.spec.containers[0].image"}, {name: absent, path: .status.collisionCount}]}
    conditionRules:
    - {condition: %[2]s, type: CEL, celExpressions: ["object.status.?readyReplicas.orValue(0) > 0"], messageExpression: "result ? 'up'.upperAscii() : 'down'"}
    - {condition: Parsed, type: CEL, celExpressions: ["quantity('1Ki').asInteger() == 1024 && [1, 2].isSorted() && 'a1'.find('[0-9]') == '1'"]}
  - resourceIdentifier: {resource: configmaps, namespace: %[1]s, name: faulty}
    feedbackRules: [{type: WellKnownStatus}, {type: JSONPaths, jsonPaths: [{name: map, path: .data}, {name: broken, path: ".data["}]}]
    conditionRules:
    - {condition: NoField, type: CEL, celExpressions: ["object.spec.absent"]}
    - {condition: NoSyntax, type: CEL, celExpressions: ["1 +"]}
    - {condition: NoBool, type: CEL, celExpressions: ["1"]}`, name, rule)
}

func TestWorkStatusWritesWhatStockWouldSooner(t *testing.T) {
	t.Parallel()
	f := useFleet(t)
	// Each work has one rule of its own. Under the name Available, stock alone never stops writing.
	plain, restless := f.managed.NewNamespace(t), f.managed.NewNamespace(t)
	rules := map[string]string{plain: "Ready", restless: "Available"}
	become := func(ready int, status metav1.ConditionStatus) map[string]workv1.ManifestWorkStatus {
		t.Helper()
		statuses := map[string]workv1.ManifestWorkStatus{}
		for name, rule := range rules {
			f.managed.PatchStatus(t, ref.Deployment(name, "agent"), `status: {replicas: 1, readyReplicas: %d}`, ready)
			f.hub.WaitCondition(t, ref.Work(edge, name), rule, status, "")
			statuses[rule] = harness.Get[workv1.ManifestWork](t, f.hub, ref.Work(edge, name)).Status
		}
		return statuses
	}

	for name, rule := range rules {
		f.hub.Put(t, reportingWork(name, rule))
		f.hub.WaitCondition(t, ref.Work(edge, name), "Applied", "True", "")
		f.hub.WaitCondition(t, ref.Work(edge, name), rule, "False", "")
	}
	stockUp, stockDown := become(1, "True"), become(0, "False")

	agent := f.startAgent(t, f.stockCluster, "work-status")
	var reported time.Time
	without(f.workAgent, func() {
		harness.Check(t, equal(stockUp, become(1, "True"), ignoringTimes))
		harness.Check(t, equal(stockDown, become(0, "False"), ignoringTimes))
		f.settle(t, plain)
		reported = time.Now()
	})
	f.settle(t, plain)
	harness.Check(t, equal(nil, f.landed(t, plain, reported)))
	for _, write := range f.writes(t, restless, reported) {
		if write.by("work-status") {
			t.Errorf("work-status joins in stock's churn: %s", write)
		}
	}
	harness.Check(t, equal(0, agent.Metric(t, "pennant_yielded_writes_total")))

	// Taken out again, it leaves stock to carry on.
	agent.Stop(t)
	harness.Check(t, equal(stockUp, become(1, "True"), ignoringTimes))
	f.hub.Delete(t, ref.Work(edge, restless))
}

// landed returns the writes that the hub accepted. A program that resumes may try
// one from a stale cache.
func (f *stockFleet) landed(t *testing.T, name string, since time.Time) (landed []string) {
	t.Helper()
	for _, write := range f.writes(t, name, since) {
		if write.ResponseStatus.Code < 300 {
			landed = append(landed, write.String())
		}
	}
	return landed
}

func (f *stockFleet) newLeaseAddOn(t *testing.T, cluster, name string) ref.Object {
	t.Helper()
	f.hub.Put(t, fixtures.MakeAddOn(cluster, name).InstallNamespace(name))
	return ref.Addon(cluster, name)
}

func (f *stockFleet) renew(t *testing.T, name string, at time.Time) {
	t.Helper()
	f.managed.Put(t, fixtures.MakeLease(name, name, at))
}

func TestAddOnLeaseWritesWhatStockWouldSooner(t *testing.T) {
	t.Parallel()
	f := useFleet(t)
	agent := f.startAgent(t, f.stockCluster, "addon-lease")
	fresh, stale, absent, late := f.managed.NewNamespace(t), f.managed.NewNamespace(t), f.managed.NewNamespace(t), f.managed.NewNamespace(t)
	var reported time.Time
	without(f.registration.Process, func() {
		f.renew(t, fresh, time.Now())
		f.renew(t, stale, time.Now().Add(-time.Hour))
		f.hub.WaitCondition(t, f.newLeaseAddOn(t, edge, fresh), "Available", "True", "ManagedClusterAddOnLeaseUpdated")
		f.hub.WaitCondition(t, f.newLeaseAddOn(t, edge, stale), "Available", "False", "ManagedClusterAddOnLeaseUpdateStopped")
		f.hub.WaitCondition(t, f.newLeaseAddOn(t, edge, absent), "Available", "Unknown", "ManagedClusterAddOnLeaseNotFound")
		f.hub.WaitCondition(t, f.newLeaseAddOn(t, edge, late), "Available", "Unknown", "ManagedClusterAddOnLeaseNotFound")
		reported = time.Now()
	})

	// Stock's next pass over all add-ons shows in the one that changes once Pennant has gone.
	agent.Stop(t)
	f.renew(t, late, time.Now())
	f.hub.WaitCondition(t, ref.Addon(edge, late), "Available", "True", "ManagedClusterAddOnLeaseUpdated")
	agent.Start(t)
	f.settle(t, late)
	for _, name := range []string{fresh, stale, absent} {
		harness.Check(t, equal(nil, f.landed(t, name, reported)))
	}
}

func TestAddOnHealthcheckWritesWhatStockWouldSooner(t *testing.T) {
	f := useFleet(t) // Not in parallel: other tests need the controller that this one suspends.
	lose := func(cluster string, addon ref.Object) []metav1.Condition {
		t.Helper()
		f.hub.PatchStatus(t, ref.Cluster(cluster), `status: {conditions: [%s, %s]}`, condition("HubAcceptedManagedCluster", "True"), condition("ManagedClusterConditionAvailable", "Unknown"))
		f.hub.WaitCondition(t, addon, "Available", "Unknown", "")
		return harness.Get[addonv1alpha1.ManagedClusterAddOn](t, f.hub, addon).Status.Conditions
	}
	first, second := f.newCluster(t), f.newCluster(t)
	byStock := lose(first, f.newLeaseAddOn(t, first, first))

	service := f.hub.Start(t, "addon-healthcheck", harness.Mode("beside-ocm"))
	without(f.controller, func() {
		harness.Check(t, equal(byStock, lose(second, f.newLeaseAddOn(t, second, second)), ignoringTimes))
	})
	resumed := time.Now()
	f.settle(t, second)
	for _, write := range f.writes(t, second, resumed) {
		if write.ObjectRef.Resource == "managedclusteraddons" && write.ResponseStatus.Code < 300 {
			t.Errorf("the add-on was written again: %s", write)
		}
	}
	service.Stop(t)
}

func condition(kind, status string) string {
	return fmt.Sprintf(`{type: %s, status: %q, reason: ByTest, message: by the test, lastTransitionTime: "2026-01-01T00:00:00Z"}`, kind, status)
}
