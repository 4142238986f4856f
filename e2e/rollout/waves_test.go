package rollout_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/devfleet/simulator"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
)

func TestEveryChangeGoesByTheWaves(t *testing.T) {
	f := newFleet(t, "c1", "p1", "p2")
	f.start("waves: [{name: canary, clusterSelector: ring=c, soak: 1s}, {name: prod, clusterSelector: ring=p, approval: Manual}], revisionHistoryLimit: 1")
	f.have("c1:1 p1:1 p2:1")

	// An edit in place, with a cluster that is offline, and one that joins meanwhile.
	f.setAvailable("p2", "Unknown")
	f.edit("2")
	f.await(2, v1alpha1.PhaseAwaitingApproval)
	f.join("p3", nil)
	f.keep("c1:1,2 p1:1 p2:1 p3:1")
	f.approve("prod")
	if deferred := f.await(2, v1alpha1.PhaseComplete).Deferred; len(deferred) != 1 || deferred[0].Cluster != f.full("p2") {
		t.Errorf("deferred: %v", deferred)
	}
	f.have("c1:1,2 p1:1,2 p2:1 p3:1,2")
	f.setAvailable("p2", "True")
	f.have("c1:1,2 p1:1,2 p2:1,2 p3:1,2")

	// Another template, whose predecessor is deleted, and a config. The approval is used up.
	f.hub.Put(t, fixtures.MakeTemplate(f.name+"-next", fixtures.MakeConfigMap("ns", "settings").Data("is", "release-{{N}}")).For(f.name),
		fixtures.MakeDeploymentConfig(f.full("c1"), "fleet").Variable("N", "3"),
		fixtures.MakeDefinition(f.name).Template(f.name+"-next").Default(deploymentConfigs, f.full("c1"), "fleet"))
	f.await(3, v1alpha1.PhaseAwaitingApproval)
	f.hub.Delete(t, ref.To("addon.open-cluster-management.io/v1alpha1", "AddOnTemplate", "", f.name))
	f.hub.Put(t, fixtures.MakeDeploymentConfig(f.full("c1"), "fleet").Variable("N", "4"))
	f.await(4, v1alpha1.PhaseAwaitingApproval)
	f.hub.Delete(t, f.work("p1"))
	f.keep("c1:1,2,3,4 p1:1,2,2 p2:1,2 p3:1,2")

	f.approve("prod")
	f.await(4, v1alpha1.PhaseComplete)
	f.hub.WaitGone(t, f.revision(1))
	f.hub.WaitGone(t, f.revision(3))
	f.hub.WaitExists(t, f.revision(2))
}

func TestBadImageIsUndoneByItself(t *testing.T) {
	t.Parallel()
	hub, managed := harness.Hub(t), harness.Managed(t)
	hub.Shared(t, "addon-deploy")
	service := hub.Shared(t, "addon-rollout")
	f := fleetOn(t, hub)
	canary := f.join("c1", managed)
	canary.Start(t, "work-apply")
	canary.Start(t, "work-status")
	managed.Simulate(t, canary.Name)
	f.join("p1", nil)
	ship := func(release, fault string) {
		hub.Put(t, fixtures.MakeTemplate(f.name, fixtures.MakeDeployment(canary.Name, "agent").
			Image("registry.example/agent:release-"+release).PodAnnotation(simulator.FaultAnnotation, fault).Merge("spec: {progressDeadlineSeconds: 3}")))
	}
	ship("1", simulator.NoFault)
	hub.Put(t, fixtures.MakeDefinition(f.name).Template(f.name))
	f.adopt(twoWaves)

	ship("2", simulator.ImagePull)
	status := f.await(2, v1alpha1.PhaseUndone, f.full("c1"), "agent:release-2")
	f.keep("c1:1,2,1 p1:1")
	if status.GoodVersion != "agent:release-1" || status.Irreversible == "" {
		t.Errorf("the status is %+v", status)
	}
	hub.WaitCondition(t, f.addon("c1"), "Progressing", "False", "Completed")
	harness.Eventually(t, func() error {
		if got := service.Metric(t, "pennant_rollout_phase", "addon="+f.name, "phase=Undone"); got != 1 {
			return fmt.Errorf("the metric of the phase is %v", got)
		}
		return nil
	})
	harness.Eventually(t, func() error {
		events, err := hub.Kube.EventsV1().Events("default").List(t.Context(), metav1.ListOptions{FieldSelector: "regarding.name=" + f.name + ",reason=Undone,type=Warning"})
		if err == nil && len(events.Items) != 1 {
			err = fmt.Errorf("%d Events tell of the undo", len(events.Items))
		}
		return err
	})

	ship("3", simulator.NoFault)
	f.await(3, v1alpha1.PhaseComplete)
	f.have("c1:1,2,1,3 p1:1,3")
}

func TestDeletingARolloutReleasesNoHaltedRevision(t *testing.T) {
	f := newFleet(t, "c1", "p1")
	f.start(twoWaves + ", onFailure: Halt")
	f.edit("bad")
	f.await(2, v1alpha1.PhaseHalted, "the played image cannot be pulled")

	f.hub.Delete(t, f.own("AddOnRollout"))
	f.hub.Delete(t, f.addon("c1"))
	f.hub.WaitGone(t, f.work("c1"))
	f.hub.Put(t, fixtures.MakeAddOn(f.full("c1"), f.name))
	f.keep("c1:1,bad,1 p1:1")

	f.edit("3")
	f.have("c1:1,bad,1,3 p1:1,3")
	f.hub.WaitGone(t, f.own("AddOnLedger"))
	f.hub.WaitGone(t, f.revision(2))
}

func TestRolloutThatComesWithAnEditPacesIt(t *testing.T) {
	f := newFleet(t, "c1", "p1")
	f.pace(twoWaves)
	f.await(0, v1alpha1.PhasePending, "no ClusterManagementAddOn")
	f.hub.Put(t, fixtures.MakeDefinition(f.name).Template(f.name))
	f.await(1, v1alpha1.PhaseHalted, "addontemplates "+f.name+" is not found")
	f.edit("bad")
	f.await(2, v1alpha1.PhaseHalted, "no good revision")
	f.hub.WaitCondition(t, f.addon("p1"), "Progressing", "True", "AwaitingWave")
	f.keep("c1:bad p1:")
	f.edit("2")
	f.have("c1:bad,2 p1:2")
}

func TestBadInputIsRefused(t *testing.T) {
	f := newFleet(t, "c1")
	for spec, want := range map[string]string{
		"waves: []":                                   "at least 1",
		"waves: [{name: a}, {name: a}]":               "a name of its own",
		"waves: [{name: rest}]":                       "unmatched clusters",
		"waves: [{name: a, maxConcurrency: 0}]":       "from 1 to",
		"waves: [{name: a, maxConcurrency: '5'}]":     "percentage",
		"waves: [{name: a, maxFailures: 101%}]":       "percentage",
		"waves: [{name: a, maxFailures: 9999999999}]": "maxFailures",
		"waves: [{name: a, soak: 1d}]":                "soak",
		"waves: [{name: a, soak: -1m}]":               "at most 720h",
		"waves: [{name: a}], progressDeadline: 0s":    "from 1s",
		"waves: [{name: a}], onFailure: undo":         "Undo",
	} {
		if err := f.hub.Server.Apply(t.Context(), fixtures.MakeRollout(f.name, "{"+spec+"}").Unstructured()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}

	f.start("waves: [{name: all}]")
	revisions, err := f.hub.Resource(f.revision(1))
	harness.Check(t, err)
	patch := `[{"op":"replace","path":"/spec/configs/0/object/spec/addonName","value":"other"}]`
	if _, err := revisions.Patch(t.Context(), f.revision(1).Name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{}); err == nil || !strings.Contains(err.Error(), "cannot be changed") {
		t.Errorf("editing a revision: %v", err)
	}

	f.pace("waves: [{name: typo, clusterSelector: 'ring in ('}]")
	f.hub.WaitCondition(t, f.own("AddOnRollout"), v1alpha1.RolloutEnforced, "False", v1alpha1.ReasonWavesInvalid)
	f.edit("2")
	f.hub.WaitExists(t, f.revision(2))
	f.keep("c1:1")
}
