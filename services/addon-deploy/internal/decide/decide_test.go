package decide_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/decide"
	"pennant.dev/pennant/services/addon-deploy/internal/hooks"
	"pennant.dev/pennant/services/addon-deploy/internal/mode"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/source"
)

var errStale = errors.New("the watch is broken")

func TestAddOn(t *testing.T) {
	one := holding("x")
	rendered := func(output source.Output) func(*world) {
		return func(w *world) { w.edit(output); w.render() }
	}
	deleted := func(w *world) { w.deleteAddOn(); w.render() }
	for name, tc := range map[string]struct {
		installed source.Output
		// then happens once that is installed and settled.
		then []func(*world)
		want string
		// kind and condition, if set, are in the status after the plan.
		kind, condition string
	}{
		"nothing has changed": {installed: one, kind: api.RenderedCondition, condition: "True WorksUpToDate"},
		"a restart":           {installed: withSteps(withHook(one), source.Before), then: steps((*world).restart), kind: api.HooksCondition, condition: "True HooksSucceeded"},
		"a restart of a source that vouches for nothing": {installed: one, want: "render",
			then: steps((*world).restart, func(w *world) { w.seen.Vouched = false })},
		"a restart after a work was edited": {installed: one, want: "render",
			then: steps((*world).restart, func(w *world) { w.works["addon-a-deploy-0"].Spec.Workload.Manifests = nil })},
		"a restart after a finalizer was removed": {installed: withHook(one), want: "render",
			then: steps((*world).restart, func(w *world) { w.seen.AddOn.Finalizers = nil })},
		"a restart after the copy of the hooks was lost": {installed: withHook(one), want: "render",
			then: steps((*world).restart, func(w *world) { w.seen.HooksKept = false })},
		"a restart that has rights to grant": {installed: one, want: "render",
			then: steps((*world).restart, func(w *world) { w.seen.Registers = true })},

		"new input":         {installed: one, then: steps(func(w *world) { w.edit(holding("y")) }), want: "render"},
		"its rendering":     {installed: one, then: steps(rendered(holding("y"))), want: "write deploy-0", kind: progressing, condition: "True Progressing"},
		"a deleted work":    {installed: one, then: steps(func(w *world) { clear(w.works) }), want: "render", kind: available, condition: "Unknown WorkNotFound"},
		"nothing to deploy": {installed: one, then: steps(rendered(holding())), want: "prune deploy-0"},
		"a new hook":        {installed: one, then: steps(rendered(withHook(one))), want: "metadata"},
		"health while a rendering is awaited": {installed: one, want: "render", kind: available, condition: "False WorkNotApplied",
			then: steps(func(w *world) {
				w.edit(holding("y"))
				conditions.Set(&w.works["addon-a-deploy-0"].Status.Conditions, conditions.False("Available", "Gone", ""))
			})},

		"a pause": {installed: one, kind: progressing, condition: "False Paused",
			then: steps(rendered(holding()), func(w *world) { w.annotate(api.PausedAnnotation, "true") })},
		"a missing config": {installed: one, kind: "Configured", condition: "False ConfigurationNotFound",
			then: steps(func(w *world) { w.seen.Configs = nil })},
		"two templates": {installed: one, kind: "Configured", condition: "False ConfigurationAmbiguous",
			then: steps(func(w *world) {
				second := w.seen.Configs[0]
				second.Name = "b"
				w.seen.Refs, w.seen.Configs = []config.Ref{w.seen.Refs[0], second.Ref}, append(w.seen.Configs, second)
			})},
		"a source that waits, beside stock": {installed: one, kind: api.RenderedCondition, condition: "False SourcePending",
			then: steps(func(w *world) {
				w.failure, w.seen.Mode = &status.Halt{Reason: status.SourcePending}, mode.BesideStock{}
				w.render()
			})},
		"a stale config": {installed: one, then: steps(rendered(holding()), func(w *world) { w.seen.Doubt = errStale })},

		"steps come first": {installed: one, then: steps(rendered(withSteps(holding("y"), source.Before))), want: "metadata"},
		"a new revision waits for a hook that runs": {installed: one, kind: api.HooksCondition, condition: "False HooksRunning",
			then: steps(rendered(withSteps(one, source.Before)), settle(running), rendered(withSteps(one, source.Before)), settle(running))},
		"and goes on once that has ended": {installed: one, want: "clear hooks",
			then: steps(rendered(withSteps(one, source.Before)), settle(running), rendered(withSteps(one, source.Before)), settle(running),
				func(w *world) { w.answer(failed) })},

		"a deletion needs no rendering": {installed: one, then: steps((*world).deleteAddOn)},
		"unless it has hooks":           {installed: withHook(one), then: steps((*world).deleteAddOn), want: "render"},
		"which then start":              {installed: withHook(one), then: steps(deleted), want: "write pre-delete"},
		"succeed": {installed: withHook(one), want: "release", kind: hooks.Condition, condition: "True HookManifestIsCompleted",
			then: steps(deleted, settle(running), func(w *world) { w.answer(succeeded) })},
		"or fail": {installed: withHook(one), want: "recheck", kind: hooks.Condition, condition: "False HookManifestFailed",
			then: steps(deleted, settle(failed))},
		"and run again": {installed: withHook(one), want: "clear pre-delete",
			then: steps(deleted, settle(failed), func(w *world) { w.now = w.now.Add(time.Minute) })},
		"skipped hooks": {installed: withHook(one), want: "release",
			then: steps((*world).deleteAddOn, func(w *world) { w.annotate(api.SkipPreDeleteAnnotation, "true") })},
		"the cluster seems gone": {installed: withHook(one), want: "confirm no c, release",
			then: steps((*world).deleteAddOn, func(w *world) { w.seen.Cluster = nil })},
		"repairs stop before a pre-delete step": {installed: withSteps(one, source.PreDelete), want: "stop deploy-0",
			then: steps(deleted, func(w *world) { w.step() })},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, tc.installed)
			w.settle(succeeded)
			for _, happen := range tc.then {
				happen(w)
			}
			if got := describe(w.step()); got != tc.want {
				t.Errorf("planned %q, want %q", got, tc.want)
			}
			if got := w.condition(tc.kind); got != tc.condition {
				t.Errorf("%s is %q, want %q", tc.kind, got, tc.condition)
			}
		})
	}
}

func steps(all ...func(*world)) []func(*world) { return all }

func settle(job string) func(*world) { return func(w *world) { w.settle(job) } }

func TestARefusedWriteShowsAndIsNotSealed(t *testing.T) {
	w := newWorld(t, holding("x"))
	w.render()
	plan := w.decide()
	refused := plan.Status(decide.Outcome{AddOn: w.seen.AddOn, Refused: []decide.Refusal{{Slot: plan.Writes[0].Slot, Err: errors.New("over quota")}}})
	if applied := conditions.Get(refused.Conditions, addonv1alpha1.ManagedClusterAddOnManifestApplied); !strings.Contains(applied.Message, "over quota") {
		t.Errorf("ManifestApplied is %+v", applied)
	}
	if conditions.IsTrue(refused.Conditions, api.RenderedCondition) {
		t.Error("the add-on is sealed without its work")
	}
}

// histories runs check at the end of seeded histories of edits, restarts, tampering
// and reconciles, which stop anywhere.
func histories(t *testing.T, check func(*world, *rand.Rand)) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 15))
			w := newWorld(t, randomOutput(random))
			for range random.IntN(30) {
				switch all := w.summaries(); random.IntN(10) {
				case 0:
					w.edit(randomOutput(random))
				case 1:
					w.restart()
				case 2:
					if len(all) > 0 {
						delete(w.works, all[random.IntN(len(all))].Name)
					}
				case 3, 4:
					w.answer([]string{succeeded, succeeded, running}[random.IntN(3)])
				default:
					w.step()
				}
			}
			check(w, random)
		})
	}
}

func randomOutput(random *rand.Rand) source.Output {
	out := holding(slices.DeleteFunc(strings.Fields("p q r s t u"), func(string) bool { return random.IntN(2) == 0 })...)
	if random.IntN(3) == 0 {
		out = withHook(out)
	}
	return withSteps(out, slices.DeleteFunc([]source.Phase{source.Before, source.After, source.PreDelete}, func(source.Phase) bool { return random.IntN(3) > 0 })...)
}

func TestASecondRunPlansNothing(t *testing.T) {
	histories(t, func(w *world, _ *rand.Rand) {
		w.settle(succeeded)
		var want []string
		for _, object := range w.output.Objects {
			if object.GetKind() == "ConfigMap" {
				want = append(want, object.GetName())
			}
		}
		if diff := cmp.Diff(want, w.deployed()); diff != "" {
			w.t.Errorf("deployed (-want +got):\n%s", diff)
		}
		for _, before := range []func(*world){func(*world) {}, (*world).restart} {
			before(w)
			settled := w.seen.AddOn.DeepCopy()
			if got := describe(w.step()); got != "" {
				w.t.Errorf("planned %q", got)
			}
			if diff := cmp.Diff(settled, w.seen.AddOn); diff != "" {
				w.t.Errorf("the add-on changed:\n%s", diff)
			}
		}
	})
}

func TestDoubtPlansNoDeletion(t *testing.T) {
	doubts := []func(*world){
		func(w *world) { w.seen.Doubt = errStale },
		func(w *world) { w.seen.Doubt = errStale; w.deleteAddOn(); w.render() },
		func(w *world) { w.seen.Configs = nil },
		func(w *world) { w.seen.Definition = nil },
		func(w *world) { w.seen.Cluster = nil },
		func(w *world) { w.seen.Rendering = nil },
		func(w *world) { w.failure = &status.Halt{Reason: status.RenderFailed}; w.render() },
		func(w *world) { w.failure = &status.Halt{Reason: status.SourcePending}; w.render() },
	}
	histories(t, func(w *world, _ *rand.Rand) {
		w.edit(holding()) // If it were believed, everything would go.
		w.render()
		for i, doubt := range doubts {
			doubtful := *w
			doubtful.seen.AddOn = w.seen.AddOn.DeepCopy()
			doubt(&doubtful)
			if plan := doubtful.decide(); len(plan.Clears)+len(plan.Writes)+len(plan.Prunes) > 0 || plan.Departure != nil {
				w.t.Errorf("doubt %d: planned %q", i, describe(plan))
			}
		}
	})
}

func TestAnAddOnGoesOnlyAfterItsHooks(t *testing.T) {
	histories(t, func(w *world, _ *rand.Rand) {
		w.settle(succeeded)
		hooked := len(w.seen.AddOn.Finalizers) > 0
		w.deleteAddOn()
		if w.settle(running); hooked != (len(w.seen.AddOn.Finalizers) > 0) {
			w.t.Error("the add-on went while its hooks ran")
		}
		if w.settle(succeeded); len(w.seen.AddOn.Finalizers) > 0 {
			w.t.Errorf("the add-on is held: %s", w.condition(hooks.Condition))
		}
	})
}
