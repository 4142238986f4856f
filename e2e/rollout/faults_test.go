package rollout_test

import (
	"encoding/json"
	"strings"
	"testing"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
)

// TestServicesComeOneAtATime has one hub, since each step needs one of its own making.
func TestServicesComeOneAtATime(t *testing.T) {
	t.Parallel()
	hub := harness.NewServer(t, devfleet.ServerOptions{CRDs: []devfleet.CRDs{
		devfleet.AddonCRDs, devfleet.ClusterCRDs, devfleet.WorkCRDs, "libs/api/crds/*_addoncharts.yaml",
	}})
	deployer := hub.Start(t, "addon-deploy", harness.Proxied())
	f := fleetOn(t, hub, "c1", "p1", "p2", "p3", "p4", "p5")
	f.edit("1")
	hub.Put(t, fixtures.MakeDefinition(f.name).Template(f.name))
	f.have("c1:1 p1:1 p2:1 p3:1 p4:1 p5:1")

	// The CRDs come while addon-deploy runs, and addon-rollout later still.
	harness.Check(t, hub.InstallCRDs(t.Context(), devfleet.PennantCRDs))
	f.pace("waves: [{name: canary, clusterSelector: ring=c}, {name: prod, clusterSelector: ring=p, maxConcurrency: 2}]")
	hub.WaitCondition(t, f.own("AddOnRollout"), v1alpha1.RolloutEnforced, "Unknown", "NoController")
	hub.WaitExists(t, f.revision(1))
	f.edit("slow")
	hub.WaitCondition(t, f.addon("p1"), "Progressing", "True", "AwaitingWave")
	f.keep("c1:1 p1:1 p2:1 p3:1 p4:1 p5:1")

	first := hub.Start(t, "addon-rollout", harness.Proxied())
	if status := f.await(2, v1alpha1.PhaseProgressing); status.GoodRevision != 1 {
		t.Errorf("the good revision is %d", status.GoodRevision)
	}
	f.have("c1:1,slow p1:1 p2:1 p3:1 p4:1 p5:1")

	// A cluster that claims the revision out of turn gains nothing.
	forged := harness.Get[addonv1alpha1.ManagedClusterAddOn](t, hub, f.addon("p5"))
	for i := range forged.Status.Conditions {
		forged.Status.Conditions[i].Reason = strings.Replace(forged.Status.Conditions[i].Reason, "Revision1", "Revision2", 1)
	}
	hub.PatchStatus(t, f.addon("p5"), `{"status": %s}`, encode(t, forged.Status))

	// The slots hold through lost replies, a second replica, and restarts of both services.
	first.Proxy.Inject(proxy.LoseReply(), proxy.Writes, proxy.Resource("addonledgers"), proxy.Times(2))
	// An error of the hub's is no failure of the revision.
	deployer.Proxy.Inject(proxy.Fail(500), proxy.Writes, proxy.Resource("manifestworks"), proxy.Times(3))
	deployer.Proxy.Inject(proxy.Fail(401), proxy.Writes, proxy.Resource("manifestworks"), proxy.Times(3))
	finish := func(cluster string) { f.answer(harness.Get[workv1.ManifestWork](t, hub, f.work(cluster))) }
	finish("c1")
	f.keep("c1:1,slow p1:1,slow p2:1,slow p3:1 p4:1 p5:1")
	second := first.Replica(t)
	deployer.Restart(t)
	finish("p2")
	first.Restart(t)
	f.keep("c1:1,slow p1:1,slow p2:1,slow p3:1,slow p4:1 p5:1")
	second.Stop(t)
	first.Kill()
	finish("p1")
	finish("p3")
	f.keep("c1:1,slow p1:1,slow p2:1,slow p3:1,slow p4:1 p5:1")
	first.Start(t)
	f.have("c1:1,slow p1:1,slow p2:1,slow p3:1,slow p4:1,slow p5:1,slow")
	finish("p4")
	finish("p5")
	f.await(2, v1alpha1.PhaseComplete)
	harness.Settle(t, 2*window, first.Proxy, proxy.Resource("addonledgers"), proxy.Writes)

	// A replica of addon-deploy that does not declare the ability is named.
	hub.Apply(t, `{apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {leaseDurationSeconds: 600},
  metadata: {namespace: %s, name: addon-deploy-old, labels: {pennant.dev/service: addon-deploy, pennant.dev/cluster: ""}}}`, home)
	hub.WaitCondition(t, f.own("AddOnRollout"), v1alpha1.RolloutEnforced, "False", v1alpha1.ReasonDeployerTooOld)

	// It is forgotten when its Lease expires, and named again when it wakes and renews that.
	old := ref.Lease(home, "addon-deploy-old")
	hub.Patch(t, old, "spec: {leaseDurationSeconds: 1}")
	hub.WaitCondition(t, f.own("AddOnRollout"), v1alpha1.RolloutEnforced, "True", "")
	harness.Settle(t, 2*window, first.Proxy, proxy.Work)
	hub.Patch(t, old, "spec: {leaseDurationSeconds: 600}")
	hub.WaitCondition(t, f.own("AddOnRollout"), v1alpha1.RolloutEnforced, "False", v1alpha1.ReasonDeployerTooOld)
}

// In this test nobody plays stock's manager: a rollout does not wait for it.
func TestBesideStock(t *testing.T) {
	t.Parallel()
	hub := harness.NewServer(t, devfleet.ServerOptions{CRDs: append(devfleet.HubCRDs(), "ocm:cluster/v1beta1/*_placementdecisions.crd.yaml")})
	hub.Start(t, "addon-deploy", harness.Mode("beside-ocm"))
	hub.Start(t, "addon-rollout", harness.Mode("beside-ocm"))
	f := fleetOn(t, hub, "c1", "p1")
	hub.Apply(t, `{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: PlacementDecision,
  metadata: {namespace: default, name: all-1, labels: {cluster.open-cluster-management.io/placement: all}}}`)
	hub.PatchStatus(t, decision, `status: {decisions: [{clusterName: %s, reason: ""}, {clusterName: %s, reason: ""}]}`, f.full("c1"), f.full("p1"))
	define := func(managed bool, strategy string) {
		hub.Apply(t, `{apiVersion: addon.open-cluster-management.io/v1alpha1, kind: ClusterManagementAddOn,
  metadata: {name: %s, annotations: {pennant.dev/managed: "%t"}},
  spec: {installStrategy: {type: Placements, placements: [{namespace: default, name: all, rolloutStrategy: {type: %s},
    configs: [{group: addon.open-cluster-management.io, resource: addontemplates, name: %[1]s}]}]}}}`, f.name, managed, strategy)
	}
	f.edit("1")
	f.pace(twoWaves)
	define(false, "All")
	f.await(0, v1alpha1.PhaseRefused, "pennant.dev/managed=true")
	define(true, "Progressive")
	f.await(0, v1alpha1.PhaseRefused, "set the strategy to All")
	f.keep("c1: p1:")

	define(true, "All")
	f.await(1, v1alpha1.PhaseComplete)
	f.edit("bad")
	f.await(2, v1alpha1.PhaseUndone)
	f.keep("c1:1,bad,1 p1:1")
}

var decision = ref.To("cluster.open-cluster-management.io/v1beta1", "PlacementDecision", "default", "all-1")

func encode(t *testing.T, value any) []byte {
	t.Helper()
	encoded, err := json.Marshal(value)
	harness.Check(t, err)
	return encoded
}
