package decide_test

import (
	"slices"
	"strings"
	"testing"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// tiered has a Deployment, which gets a work of its own if there are enough ConfigMaps.
func tiered(edition string, configMaps int) source.Output {
	out := holding(strings.Split("abcdefghijklmnop"[:configMaps], "")...)
	out.Objects[0].SetLabels(map[string]string{"edition": edition})
	out.Objects = append(out.Objects, fixtures.MakeDeployment("ns", "web").Image(edition).Annotation(readiness.IgnoreAnnotation, "ignore").Unstructured())
	return out
}

const workloadWork = "addon-a-deploy-100"

func TestNoVerdictComesBeforeTheWorkloadsTurn(t *testing.T) {
	w := newWorld(t, tiered("bad", 16))
	w.settleWithout(workloadWork)
	if w.condition(progressing) == "False Completed" || strings.HasPrefix(w.condition(available), "True") {
		t.Errorf("without its Deployment, the add-on is %s and %s", w.condition(available), w.condition(progressing))
	}

	w.settle(succeeded)
	refusal := conditions.For(w.works[workloadWork].Generation, conditions.False(workv1.WorkApplied, "Refused", ""))
	conditions.Set(&w.works[workloadWork].Status.Conditions, refusal)
	if w.step(); w.condition(progressing) != "False Failed" {
		t.Fatalf("with a refused Deployment, the add-on is %s", w.condition(progressing))
	}
	w.edit(tiered("good", 16))
	w.render()
	if plan := w.step(); strings.Contains(describe(plan), "deploy-100") || w.condition(progressing) == "False Failed" {
		t.Errorf("the cure has the plan %q, and is %s before it has had its turn", describe(plan), w.condition(progressing))
	}
}

func TestAHaltBetweenTheTiersIsNoArrival(t *testing.T) {
	for _, upgrade := range []bool{false, true} {
		w := newWorld(t, tiered("one", 16))
		w.seen.Source.Health = source.Prober{Type: source.ProbeWorkloads}
		if upgrade {
			w.settle(succeeded)
			w.edit(tiered("two", 16))
		}
		w.render()
		w.step()
		w.annotate(api.PausedAnnotation, "true")
		w.settle(succeeded)
		if arrived := w.condition(api.ArrivedCondition); strings.HasPrefix(arrived, "True") || strings.HasPrefix(w.condition(available), "True") != upgrade {
			t.Errorf("upgrade %t: without its new Deployment, the add-on is %s, and Arrived is %s", upgrade, w.condition(available), arrived)
		}
	}
}

// settleWithout reconciles until a work is created, which the cluster does not answer.
func (w *world) settleWithout(work string) {
	w.t.Helper()
	for i := 0; w.works[work] == nil; i++ {
		w.answer(succeeded)
		if w.step(); i > 20 || w.condition(progressing) == "False Completed" {
			w.t.Fatalf("without %s, the add-on is %s", work, w.condition(progressing))
		}
	}
}

func TestAnAddOnStaysAvailableWhileItsWorkloadMoves(t *testing.T) {
	w := newWorld(t, tiered("one", 1))
	w.seen.Source.Health = source.Prober{Type: source.ProbeWorkloads}
	w.settle(succeeded)
	w.edit(tiered("one", 16))
	for i := 0; w.works[workloadWork] == nil || len(slices.Compact(w.deployed())) < len(w.deployed()); i++ {
		grown := len(w.works) > 1
		w.answer(succeeded)
		if w.step(); i > 20 || grown && !strings.HasPrefix(w.condition(available), "True") {
			t.Fatalf("with %v, the add-on is %s", w.deployed(), w.condition(available))
		}
	}
}
