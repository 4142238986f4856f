package rollout_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/plugin"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
)

// userWith may read the fleet and its rollouts, but no revision, and has one more rule.
func (f *fleet) userWith(name, rule string) plugin.User {
	f.t.Helper()
	name = f.full(name)
	f.hub.Apply(f.t, `
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: default, name: %s}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules:
  - {apiGroups: [cluster.open-cluster-management.io, addon.open-cluster-management.io], resources: ["*"], verbs: [get, list, watch]}
  - {apiGroups: [pennant.dev], resources: [addonrollouts, addonledgers, addonapprovals], verbs: [get, list, watch]}
  - {apiGroups: [pennant.dev], resourceNames: [%s], %s}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: ServiceAccount, namespace: default, name: %[1]s}]`, name, f.name, rule)
	access, err := f.hub.AccessAs(f.t.Context(), "default", name)
	harness.Check(f.t, err)
	return plugin.As(f.t, access)
}

func TestPeopleSteerARollout(t *testing.T) {
	f := newFleet(t, "c1", "p1", "p2")
	admin, a := plugin.Admin(t, f.hub), " "+f.name
	owner, approver := f.userWith("owner", "resources: [addonrollouts], verbs: [patch]"), f.userWith("approver", "resources: [addonapprovals], verbs: [create, patch]")
	follow := "rollout status" + a + " --timeout=90s"
	admin.Expect("rollout undo"+a, 2, "has no AddOnRollout")
	f.start("waves: [{name: canary, clusterSelector: ring=c}, {name: prod, clusterSelector: ring=p, approval: Manual}], onFailure: Halt")
	admin.Expect("rollout undo"+a, 2, "no earlier revision")

	// Just after an edit, the end of the rollout before is not taken for this one's.
	f.edit("bad")
	admin.Expect(follow, 1, "Halted", "✗ canary", f.full("c1")+": ", "the played image cannot be pulled")
	admin.Expect("status"+a, 1, "RolloutHalted", "revision 2", f.full("c1")+" (not arrived)", "revision 1")
	approver.Expect("rollout approve"+a+" --wave prod", 2, "no revision of")
	approver.Expect("rollout undo"+a, 2, "forbidden")
	owner.Expect("rollout undo"+a, 0, "returning to revision 1", "does not take back")
	owner.Expect(follow, 1, "Undone")
	owner.Expect("rollout undo"+a, 2, "undone already")
	owner.Expect("rollout retry"+a, 0, "from the first wave")
	owner.Expect(follow, 1, "Halted")

	f.edit("3")
	admin.Expect(follow+" -l ring=c", 0)
	f.await(3, v1alpha1.PhaseAwaitingApproval)
	admin.Eventually([]string{"rollout", "status", f.name, "--timeout=3s"}, 3, "awaits approval")
	owner.Expect("rollout approve"+a, 2, "forbidden")
	approver.Expect("rollout approve"+a+" --revision 2", 2, "is 3")
	approver.Expect("rollout approve"+a, 0, "Wave prod", "revision 3")
	approver.Expect(follow, 0, "✓ prod", "2/2", "up to date")
	f.have("c1:1,bad,1,bad,3 p1:1,3 p2:1,3")

	admin.Expect("rollout undo"+a+" --to-revision 2", 2, "2 is not among [1 3]")
	admin.Expect("rollout undo"+a, 0, "returning to revision 1")
	f.have("c1:1,bad,1,bad,3,1 p1:1,3,1 p2:1,3,1")
	admin.Expect("rollout history"+a, 0, "spec.agentSpec.workload.manifests[0].data.is", "The good revision is 1.")
	var history struct{ Entries []struct{ Result string } }
	harness.Check(t, json.Unmarshal([]byte(owner.Expect("rollout history"+a+" -o json", 0)), &history))
	if got := string(encode(t, history.Entries)); got != `[{"Result":"Complete"},{"Result":"Undone"},{"Result":"Halted"},{"Result":"Complete"},{"Result":"Undone"}]` {
		t.Errorf("the history is %s", got)
	}

	f.hub.Delete(t, f.own("AddOnRollout"))
	admin.Expect(follow, 1, "kubectl delete addonledger")
	f.hub.Delete(t, f.own("AddOnLedger"))
	f.have("c1:1,bad,1,bad,3,1,3 p1:1,3,1,3 p2:1,3,1,3")
}

func TestDiffShowsThePlanOfWaves(t *testing.T) {
	f := newFleet(t, "c1", "p1", "p2")
	f.hub.Put(t, fixtures.MakeDeploymentConfig(f.full("p2"), "own").InstallNamespace("elsewhere"),
		fixtures.MakeAddOn(f.full("p2"), f.name).Config(deploymentConfigs, f.full("p2"), "own"))
	f.start("waves: [{name: canary, clusterSelector: ring=c, soak: 10m}, {name: prod, maxConcurrency: 50%, approval: Manual}]")
	diff := func(manifest fixtures.Manifest) string {
		file := filepath.Join(t.TempDir(), "addon.json")
		harness.Check(t, os.WriteFile(file, encode(t, manifest.Unstructured()), 0o600))
		return "diff " + f.name + " -f " + file
	}
	admin := plugin.Admin(t, f.hub)
	admin.Expect(diff(fixtures.MakeTemplate(f.name, fixtures.MakeConfigMap("ns", "settings").Data("is", "{{CLUSTER_NAME}}"))), 1,
		"1 cluster, soaks for 10m", "2 clusters, after approval, 1 at a time", "No earlier wave tries the rendering of "+f.full("p2")+", in wave prod")
	admin.Expect(diff(fixtures.MakeRollout(f.name, "{waves: [{name: typo, clusterSelector: ring=x}]}")), 0, "2. rest", "would halt there")
}
