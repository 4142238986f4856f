package besidestock_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// footprint changes if the agent on edge is restarted, recreated or given new credentials.
func (a *addOn) footprint() []any {
	a.t.Helper()
	deployment := harness.Get[appsv1.Deployment](a.t, a.managed, ref.Deployment(a.name, "agent"))
	return []any{
		deployment.UID, deployment.Spec.Template,
		harness.Get[workv1.ManifestWork](a.t, a.hub, a.work(edge)).UID,
		harness.Get[corev1.Secret](a.t, a.managed, a.kubeconfigSecret()).Data,
	}
}

// workWriters returns who has changed the spec of the add-on's work, in order and without repeats.
func (a *addOn) workWriters(since time.Time) (programs []string) {
	a.t.Helper()
	for _, write := range a.writes(a.t, a.work(edge).Name, since) {
		if program, _, _ := strings.Cut(write.UserAgent, "/"); program != "work" && program != "work-status" {
			programs = append(programs, program)
		}
	}
	return slices.Compact(programs)
}

func (a *addOn) restartManager(meanwhile func()) {
	a.t.Helper()
	a.manager.Kill()
	defer func() {
		manager, err := a.ocm.AddonManager(a.hub.Admin)
		harness.Check(a.t, err)
		a.manager = manager
	}()
	meanwhile()
}

// This follows docs/guides/add-pennant-to-ocm.md. It restarts shared programs, so it runs alone.
func TestAnAddOnPassesToPennantAndBackWithoutARestart(t *testing.T) {
	a := newAddOn(t)
	addon, start := ref.Addon(edge, a.name), time.Now()
	stockBinding := ref.To(rbacAPI, "RoleBinding", edge, "open-cluster-management:"+a.name+":clusterrole:agent")
	ownBinding := ref.To(rbacAPI, "RoleBinding", edge, "pennant:addon:"+a.name+":edge:clusterrole:"+agentRole)
	a.managed.Simulate(t, a.name)

	t.Log("Pennant refuses an add-on that stock claims, and stock deploys it.")
	a.setTemplate("agent:1", kubeClient)
	a.define(true, true)
	a.place(edge)
	a.hub.WaitCondition(t, addon, "pennant.dev/Managed", "False", "ClaimedByStock")
	a.waitRunning("agent:1")
	a.waitHubAccess(edge)
	a.hub.WaitExists(t, stockBinding)
	harness.Check(t, equal([]string{"addon"}, a.workWriters(start)))
	before := a.footprint()

	t.Log("Pennant adopts it, and replaces stock's binding with a narrower one.")
	a.restartManager(func() { a.define(true, false) })
	a.hub.WaitExists(t, ownBinding)
	a.hub.WaitGone(t, stockBinding)
	a.settle(t, a.name)
	a.waitRunning("agent:1")
	a.waitHubAccess(edge)
	harness.Check(t, equal(before, a.footprint()))

	start = time.Now()
	a.setTemplate("agent:2", kubeClient)
	a.waitRunning("agent:2")
	harness.Check(t, equal([]string{"addon-deploy"}, a.workWriters(start)))
	before = a.footprint()

	t.Log("Stock takes it back, and needs nothing of Pennant's.")
	a.define(false, true)
	deployer := a.deployer(t)
	deployer.Stop(t)
	defer deployer.Start(t)
	a.hub.WaitExists(t, stockBinding)
	a.hub.Delete(t, ownBinding)
	a.settle(t, a.name)
	a.waitHubAccess(edge)
	harness.Check(t, equal(before, a.footprint()))

	a.setTemplate("agent:3", kubeClient)
	a.waitRunning("agent:3")
}
