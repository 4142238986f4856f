package besidestock_test

import (
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
)

func TestPennantFollowsStocksPlacementsAndRollouts(t *testing.T) {
	t.Parallel()
	a := newAddOn(t)
	first, second := a.newCluster(t), a.newCluster(t)
	if first > second { // Stock goes by name.
		first, second = second, first
	}
	a.setTemplate("agent:1")
	a.define(true, false)
	a.place(first, second)
	for _, cluster := range []string{first, second} {
		harness.Eventually(t, a.hasImage(cluster, "agent:1"))
		a.confirm(cluster)
		a.hub.WaitCondition(t, ref.Addon(cluster, a.name), "Progressing", "False", "Completed")
	}

	a.setTemplate("agent:2")
	harness.Eventually(t, a.hasImage(first, "agent:2"))
	harness.Consistently(t, window, a.hasImage(second, "agent:1"))
	a.confirm(first)
	harness.Eventually(t, a.hasImage(second, "agent:2"))
	a.confirm(second)
	a.hub.WaitCondition(t, ref.Addon(second, a.name), "Progressing", "False", "Completed")
	a.settle(t, a.name)

	a.place(first)
	a.hub.WaitGone(t, ref.Addon(second, a.name))
	a.hub.WaitGone(t, a.work(second))
	harness.Check(t, a.hasImage(first, "agent:2")())
}

// Both clusters have stock's agents. The test runs chart-release on edge, so it runs alone.
func TestRolloutsHaltAndUndo(t *testing.T) {
	f := useFleet(t)
	f.hub.Shared(t, "addon-rollout", harness.Mode("beside-ocm"))
	canary := f.stockCluster
	prod, err := f.join(t.Context(), "prod")
	harness.Check(t, err)
	t.Cleanup(func() {
		prod.workAgent.Kill()
		prod.registration.Kill()
		prod.managed.Stop(t)
	})
	f.hub.Patch(t, ref.Cluster(canary.cluster), "metadata: {labels: {ring: canary}}")
	f.startAgent(t, canary, "chart-release")
	f.startAgent(t, prod, "chart-release")

	for _, source := range []string{"template", "Hub", "Cluster"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			a := newAddOn(t)
			harness.Check(t, prod.managed.EnsureNamespace(t.Context(), a.name))
			canary.managed.Simulate(t, a.name)
			prod.managed.Simulate(t, a.name)
			kind := fixtures.Charts
			release := func(image, fault string) { a.setChart(agentChart, source, "{image: "+image+", fault: "+fault+"}") }
			if source == "template" {
				kind = fixtures.Templates
				release = func(image, fault string) {
					a.hub.Put(t, fixtures.MakeTemplate(a.name, fixtures.MakeDeployment(a.name, "agent").Image(image).PodAnnotation(simulator.FaultAnnotation, fault).
						Merge("spec: {progressDeadlineSeconds: %d}", progressDeadline)))
				}
			}
			pace := func(onFailure string) {
				a.hub.Put(t, fixtures.MakeRollout(a.name, "{onFailure: "+onFailure+", waves: [{name: canary, clusterSelector: ring=canary}]}"))
			}
			reaches := func(revision int64, phase v1alpha1.RolloutPhase, onCanary, onProd string) {
				t.Helper()
				harness.WaitFor(t, a.hub, ref.To("pennant.dev/v1alpha1", "AddOnRollout", "", a.name), func(r *v1alpha1.AddOnRollout) error {
					if err := equal([]any{revision, phase}, []any{r.Status.Revision, r.Status.Phase}); err != nil {
						return fmt.Errorf("%w\n%v", err, r.Status.Conditions)
					}
					return nil
				})
				harness.Check(t, errors.Join(a.runs(canary, onCanary)(), a.runs(prod, onProd)()))
			}
			generation := func() int64 {
				return harness.Get[appsv1.Deployment](t, prod.managed, ref.Deployment(a.name, "agent")).Generation
			}

			release("one", simulator.NoFault)
			pace("Halt")
			a.hub.Put(t, a.definition(kind, allAtOnce))
			a.place(canary.cluster, prod.cluster)
			a.wait(canary.cluster, arrived, "True", "")
			a.wait(prod.cluster, arrived, "True", "")
			reaches(1, v1alpha1.PhaseComplete, "one", "one")
			untouched := generation()

			t.Log("A version whose pods never start halts at the canary, until somebody undoes it.")
			release("two", simulator.ImagePull)
			reaches(2, v1alpha1.PhaseHalted, "two", "one")
			a.pennant(t, 1, "status "+a.name, edge+"/"+a.name)
			a.pennant(t, 0, "rollout undo "+a.name)
			reaches(2, v1alpha1.PhaseUndone, "one", "one")

			t.Log("The next is undone by itself.")
			pace("Undo")
			release("three", simulator.ImagePull)
			reaches(3, v1alpha1.PhaseUndone, "one", "one")
			harness.Check(t, equal(untouched, generation()))

			t.Log("A sound one reaches both, and stock agrees.")
			release("four", simulator.NoFault)
			reaches(4, v1alpha1.PhaseComplete, "four", "four")
			a.wait(prod.cluster, "Progressing", "False", "Completed")
			a.pennant(t, 0, "rollout status "+a.name)
		})
	}
}
