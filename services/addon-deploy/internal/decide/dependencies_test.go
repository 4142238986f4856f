package decide_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/services/addon-deploy/internal/decide"
	"pennant.dev/pennant/services/addon-deploy/source"
)

func operator() *fixtures.AddOn { return operatorThatIs("True", "Completed") }

func operatorThatIs(serving metav1.ConditionStatus, progress string) *fixtures.AddOn {
	return fixtures.MakeAddOn("c", "operator").Annotation(api.DependentsAnnotation, "a").
		Condition(available, serving, "Probed", "").Condition(progressing, "False", progress, "")
}

func on(addon *fixtures.AddOn) decide.Dependencies {
	return decide.Dependencies{On: []decide.Dependency{{Name: "operator", AddOn: addon.Obj()}}}
}

func TestWhatAnUnmetDependencyHolds(t *testing.T) {
	const waits = "False " + api.ReasonAwaitingDependency
	for name, tc := range map[string]struct {
		decide.Dependencies
		// waiting is the condition while something waits, and idle while nothing does.
		waiting, idle string
	}{
		"unavailable":                     {on(operatorThatIs("False", "Completed")), waits, ""},
		"under way":                       {on(operatorThatIs("True", "WaitingForManifestApplied")), waits, ""},
		"failed":                          {on(operatorThatIs("True", "Failed")), waits, ""},
		"completed only as stock sees it": {on(operator().Condition(api.ArrivedCondition, "Unknown", "RollingOut", "")), waits, ""},
		"failed where stock cannot see":   {on(operator().Condition(api.ArrivedCondition, "False", "ProgressDeadlineExceeded", "")), waits, ""},
		"paused":                          {on(operatorThatIs("True", api.ReasonPaused).Condition(api.PausedCondition, "True", api.ReasonPaused, "")), waits, ""},
		"being deleted":                   {on(operator().Deleted(time.Now())), waits, ""},
		"not kept for us":                 {on(operator().Annotation(api.DependentsAnnotation, "b")), waits, ""},
		"edited just now":                 {decide.Dependencies{On: []decide.Dependency{{AddOn: operator().Obj(), Outdated: true}}}, waits, ""},
		"missing":                         {decide.Dependencies{On: []decide.Dependency{{Name: "operator"}}}, "False DependencyMissing", "False DependencyMissing"},
		"in a cycle":                      {decide.Dependencies{On: on(operator()).On, Cycle: []string{"a", "operator", "a"}}, "False DependencyCycle", "False DependencyCycle"},
		"an unreadable list":              {decide.Dependencies{Invalid: errors.New("no")}, "False DependenciesInvalid", "False DependenciesInvalid"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, withSteps(holding("x"), source.Before))
			require := func(stage string, dependencies decide.Dependencies, objects, condition string) {
				t.Helper()
				w.seen.Dependencies = dependencies
				w.settle(succeeded)
				deployed := strings.Join(w.deployed(), "")
				if got := w.condition(api.DependenciesCondition); deployed != objects || got != condition {
					t.Fatalf("%s: %q is deployed with the condition %q, want %q with %q", stage, deployed, got, objects, condition)
				}
			}
			require("the installation waits", tc.Dependencies, "", tc.waiting)
			if len(w.works) > 0 || w.condition(progressing) != "True "+api.ReasonAwaitingDependency {
				t.Errorf("there are %d works, and Progressing is %s", len(w.works), w.condition(progressing))
			}
			require("it goes ahead", on(operator()), "x", "")
			require("it stays", tc.Dependencies, "x", tc.idle)
			w.works["addon-a-deploy-0"].Spec.Workload.Manifests = nil
			w.restart()
			require("it is repaired", tc.Dependencies, "x", tc.idle)
			w.edit(holding("x"))
			require("an edit that changes nothing waits for nothing", tc.Dependencies, "x", tc.idle)
			w.edit(holding("y"))
			require("an upgrade waits", tc.Dependencies, "x", tc.waiting)
			clear(w.works)
			require("but does not leave the cluster with nothing", tc.Dependencies, "y", tc.idle)
		})
	}
}

func TestADependencyThatWasUndoneBesideStockHoldsNothing(t *testing.T) {
	w := newWorld(t, holding("x"))
	w.seen.Dependencies = on(operatorThatIs("True", "Progressing").
		Condition(api.ArrivedCondition, "True", api.ReasonArrived, "").Condition(api.RenderedCondition, "True", "WorksUpToDate", ""))
	if w.settle(succeeded); len(w.deployed()) == 0 {
		t.Errorf("nothing is deployed, and the condition is %s", w.condition(api.DependenciesCondition))
	}
}

func TestANeededAddOnStartsNoHook(t *testing.T) {
	w := newWorld(t, withHook(holding("x")))
	w.settle(succeeded)
	w.seen.AddOn.Finalizers = append(w.seen.AddOn.Finalizers, api.DependentsFinalizer)
	w.deleteAddOn()
	if got, condition := describe(w.step()), w.condition(api.DependenciesCondition); got != "" || condition != "False AwaitingDependents" {
		t.Errorf("planned %q, with the condition %q", got, condition)
	}
	w.seen.AddOn.Finalizers = w.seen.AddOn.Finalizers[:1]
	if w.settle(running); w.works["addon-a-pre-delete"] == nil {
		t.Error("the hook has not started")
	}
}
