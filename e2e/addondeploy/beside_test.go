package addondeploy_test

import (
	"fmt"
	"testing"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/conditions"
)

// In these tests, the test plays stock's add-on manager.
func TestBesideStock(t *testing.T) {
	t.Parallel()
	hub := harness.NewServer(t, devfleet.ServerOptions{CRDs: append(devfleet.HubCRDs(), "ocm:cluster/v1beta1/*_placementdecisions.crd.yaml")})
	deployer := hub.Start(t, "addon-deploy", harness.Mode("beside-ocm"), harness.Proxied())
	for name, test := range map[string]func(*fixture){
		"takes only what opts in": takesOnlyWhatOptsIn,
		"follows the rollout":     followsTheRollout,
		"hashes own configs":      hashesOwnConfigs,
		"checks the placement":    checksThePlacement,
		"finishes what it began":  releasesAnAddOnThatWasTakenBack,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(&fixture{Cluster: hub.Join(t, nil), t: t, deployer: deployer})
		})
	}
}

func takesOnlyWhatOptsIn(f *fixture) {
	f.keepsWorks(func() { f.deploy(f.configMap("settings", "a")) })
	harness.Check(f.t, equal(0, f.deployer.Proxy.Count(proxy.Writes, proxy.Name(f.Name))))

	f.keepsWorks(func() {
		f.annotate(f.definition(), "pennant.dev/managed", "true")
		f.wait("pennant.dev/Managed", "False", "ClaimedByStock", "lists addontemplates", "remove that entry")
		f.waitEvent("ClaimedByStock")
	})
	f.annotate(f.definition(), "pennant.dev/managed", "")
	f.waitNoCondition("pennant.dev/Managed")
}

// defineManaged creates a ClusterManagementAddOn with two placements. "mine" chose
// the cluster and gives the fixture's template; "theirs" gives another.
func (f *fixture) defineManaged() {
	f.t.Helper()
	f.Hub.Apply(f.t, `
apiVersion: %s
kind: ClusterManagementAddOn
metadata: {name: %s, annotations: {pennant.dev/managed: "true"}}
spec:
  installStrategy:
    type: Placements
    placements:
    - {namespace: %[2]s, name: mine, configs: [{group: %s, resource: addontemplates, name: %[2]s}]}
    - {namespace: %[2]s, name: theirs, configs: [{group: %[3]s, resource: addontemplates, name: %[2]s-theirs}]}
---
{apiVersion: %[1]s, kind: AddOnTemplate, metadata: {name: %[2]s-theirs}, spec: {addonName: %[2]s, agentSpec: {workload: {manifests: [%[4]s]}}}}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: PlacementDecision
metadata: {namespace: %[2]s, name: mine-1, labels: {cluster.open-cluster-management.io/placement: mine}}`,
		addonAPI, f.Name, addonGroup, f.configMap("settings", "theirs"))
	f.Hub.PatchStatus(f.t, ref.To("cluster.open-cluster-management.io/v1beta1", "PlacementDecision", f.Name, "mine-1"),
		`status: {decisions: [{clusterName: %s, reason: ""}]}`, f.Name)
	f.Hub.PatchStatus(f.t, f.definition(), `
status:
  installProgressions:
  - {namespace: %s, name: mine, configReferences: [{group: %s, resource: addontemplates, desiredConfig: {name: %[1]s, specHash: ""}}]}
  - {namespace: %[1]s, name: theirs, configReferences: [{group: %[2]s, resource: addontemplates, desiredConfig: {name: %[1]s-theirs, specHash: ""}}]}`,
		f.Name, addonGroup)
	f.install("")
}

// newHash waits until the deployer has given a placement's template another hash than old.
func (f *fixture) newHash(placement int, old string) (hash string) {
	f.t.Helper()
	harness.WaitFor(f.t, f.Hub, f.definition(), func(cma *addonv1alpha1.ClusterManagementAddOn) error {
		if hash = cma.Status.InstallProgressions[placement].ConfigReferences[0].DesiredConfig.SpecHash; hash == old {
			return fmt.Errorf("the hash is still %q", old)
		}
		return nil
	})
	return hash
}

func (f *fixture) rollOut(template, hash string) {
	f.t.Helper()
	f.Hub.PatchStatus(f.t, f.addon(), `{"status": {"configReferences": [%s]}}`, reference("addontemplates", "", template, hash))
	f.setCondition(f.addon(), conditions.True("Configured", "ByStock", ""))
}

func releasesAnAddOnThatWasTakenBack(f *fixture) {
	f.setTemplate(f.configMap("settings", "1"), f.hookJob("goodbye", ""))
	f.defineManaged()
	f.rollOut(f.Name, f.newHash(0, ""))
	f.waitFinalizers(hookFinalizer)

	f.annotate(f.definition(), "pennant.dev/managed", "")
	f.Hub.Delete(f.t, f.addon())
	f.answerText(f.hookWork(), "JobComplete", "True")
	f.Hub.WaitGone(f.t, f.addon())
}

func followsTheRollout(f *fixture) {
	var hash string
	f.keepsWorks(func() {
		f.setTemplate(f.configMap("settings", "1"), f.deployment("agent:1", ""), f.hookJob("goodbye", ""))
		f.defineManaged()
		hash = f.newHash(0, "")
	})
	f.rollOut(f.Name, hash)
	work := f.waitValue("1")
	harness.Check(f.t, equal(2, len(work.Spec.ManifestConfigs[0].FeedbackRules))) // The well-known status, and the rollout.
	f.answer(f.work(0), ready)
	f.wait("Available", "True", "ProbeAvailable")

	f.keepsWorks(func() {
		f.setTemplate(f.configMap("settings", "2"), f.hookJob("goodbye", ""))
		hash = f.newHash(0, hash)
		f.setCondition(f.addon(), conditions.False("Configured", "ByStock", ""))
	})
	f.waitFinalizers(hookFinalizer)
	f.rollOut(f.Name, hash)
	f.waitValue("2")

	f.wait("Configured", "True", "ByStock")
	f.waitNoCondition("Progressing")
	harness.Check(f.t, equal(nil, f.getAddOn().OwnerReferences))
}

func hashesOwnConfigs(f *fixture) {
	f.defineManaged()
	f.Hub.Patch(f.t, f.addon(), `spec: {configs: [{group: %s, resource: addontemplates, name: %s-theirs}]}`, addonGroup, f.Name)
	f.rollOut(f.Name+"-theirs", "")
	f.waitValue("theirs")
	harness.WaitFor(f.t, f.Hub, f.addon(), func(a *addonv1alpha1.ManagedClusterAddOn) error {
		return equal(f.newHash(1, ""), a.Status.ConfigReferences[0].DesiredConfig.SpecHash)
	})
}

func checksThePlacement(f *fixture) {
	f.setTemplate(f.configMap("settings", "mine"))
	f.defineManaged()
	f.rollOut(f.Name, f.newHash(0, ""))
	f.waitValue("mine")
	f.keepsWorks(func() { f.forgeReferences(reference("addontemplates", "", f.Name+"-theirs", f.newHash(1, ""))) })
}
