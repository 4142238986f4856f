package addondeploy_test

import (
	"strings"
	"testing"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/conditions"
)

// These tests disturb the deployer, so they have a hub of their own, and take turns.
func TestFaults(t *testing.T) {
	t.Parallel()
	hub := harness.NewHub(t)
	deployer := hub.Start(t, "addon-deploy", harness.Proxied(), harness.Args("--work-size-limit=2000"))
	run := func(name string, test func(*fixture)) {
		t.Run(name, func(t *testing.T) { test(&fixture{Cluster: hub.Join(t, nil), t: t, deployer: deployer}) })
	}
	run("restart", restartRendersAndWritesNothing)
	run("adoption", adoptsWhatStockWrote)
	run("removal while down", cleansUpAfterAnAbsence)
	run("lost replies", survivesLostReplies)
	run("stale clusters", distrustsAStaleClusterCache)
	run("broken watch", waitsForABrokenWatch)
	run("failure during a broken watch", retriesARenderingOnceAWatchIsBack)
	run("stale add-ons", distrustsAStaleAddOnCache)
	run("expired watch", restsUntilAnExpiredWatchIsListedAgain)
	run("orphaning overtakes deletion", keepsWorksThatAreBeingOrphaned)
}

func restartRendersAndWritesNothing(f *fixture) {
	f.deploy(f.configMap("a", strings.Repeat("x", 1400)), f.deployment("agent:1", ""))
	f.waitObjects(f.work(1), "agent") // The flag lowered the limit.
	f.answer(f.work(0), nil)
	f.answer(f.work(1), ready)
	f.wait("Progressing", "False", "Completed")
	harness.Settle(f.t, window, f.deployer.Proxy, proxy.Work)

	f.deployer.Restart(f.t)
	harness.Eventually(f.t, func() error {
		return equal(true, f.deployer.Metric(f.t, "pennant_reconciles_total", "controller=addon", "result=success") > 0)
	})
	harness.Quiet(f.t, window, f.deployer.Proxy, proxy.Work)
	harness.Check(f.t, equal(0, f.deployer.Proxy.Count(proxy.Work)))

	// Health needs no rendering, and what changed in between does.
	f.answer(f.work(1), nil)
	f.wait("Available", "Unknown", "NoProbeResult")
	harness.Check(f.t, equal(0, f.deployer.Metric(f.t, "pennant_addon_renders_total")))
	f.deployer.Stop(f.t)
	f.Hub.Patch(f.t, f.work(0), `spec: {workload: {manifests: [%s]}}`, f.configMap("a", "theirs"))
	f.deployer.Start(f.t)
	f.waitValue(strings.Repeat("x", 1400))
}

func adoptsWhatStockWrote(f *fixture) {
	f.deploy(f.deployment("agent:1", ""))
	work := f.waitObjects(f.work(0), "agent")
	f.deployer.Stop(f.t)
	typed := strings.NewReplacer(`"spec":{"selector"`, `"status":{},"spec":{"strategy":{},"selector"`, `"image"`, `"resources":{},"image"`)
	f.Hub.Patch(f.t, f.work(0), `{"spec": {"workload": {"manifests": [%s]}}, "metadata": {"ownerReferences":
  [{"apiVersion": "%s/v1beta1", "kind": "ManagedClusterAddOn", "name": %q, "uid": %q, "controller": true}]}}`,
		typed.Replace(string(work.Spec.Workload.Manifests[0].Raw)), addonGroup, f.Name, work.OwnerReferences[0].UID)
	harness.Check(f.t, equal(work.Generation+1, harness.Get[workv1.ManifestWork](f.t, f.Hub, f.work(0)).Generation))
	f.keepsWorks(func() {
		f.deployer.Start(f.t)
		f.answer(f.work(0), ready)
		f.wait("Progressing", "False", "Completed")
	})
}

func cleansUpAfterAnAbsence(f *fixture) {
	f.deploy(f.configMap("a", strings.Repeat("x", 1400)), f.configMap("b", strings.Repeat("x", 1300)))
	f.waitObjects(f.work(1), "b")
	f.deployer.Stop(f.t)
	f.Hub.Patch(f.t, f.work(0), `metadata: {ownerReferences: null}`) // As --cascade=orphan would.
	f.Hub.Delete(f.t, f.addon())
	f.deployer.Start(f.t)
	f.Hub.WaitGone(f.t, f.work(1))
	f.waitObjects(f.work(0), "a")
}

func survivesLostReplies(f *fixture) {
	for _, verb := range []string{"create", "patch", "delete"} {
		for _, resource := range []string{"manifestworks", "managedclusteraddons", "managedclusteraddons/status"} {
			defer f.deployer.Proxy.Inject(proxy.LoseReply(), proxy.Verb(verb), proxy.Resource(resource), proxy.Times(2))()
		}
	}
	f.deployWithHook()
	f.Hub.Delete(f.t, f.addon())
	f.answerText(f.hookWork(), "JobComplete", "True")
	for _, object := range []ref.Object{f.addon(), f.work(0), f.work(1), f.hookWork()} {
		f.Hub.WaitGone(f.t, object)
	}
}

// waitRead waits until the deployer has asked the hub about an object.
func (f *fixture) waitRead(resource, name string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		return equal(true, f.deployer.Proxy.Count(proxy.Verb("get"), proxy.Resource(resource), proxy.Name(name)) > 0)
	})
}

func distrustsAStaleClusterCache(f *fixture) {
	host := f.deployHosted()
	f.answer(f.hostingWork(host), ready)
	f.wait("Available", "True", "")
	resume := f.deployer.Proxy.Hang(proxy.Watches, proxy.Resource("managedclusters"))
	defer resume()

	f.loseCluster(f.Name)
	f.markLost(f.addon())
	f.waitRead("managedclusters", f.Name)
	f.Hub.KeepsCondition(f.t, window, f.addon(), "Available", "Unknown", "ManagedClusterLeaseUpdateStopped")

	unseen := f.Hub.Join(f.t, nil).Name
	f.annotate(f.addon(), hostingAnnotation, unseen)
	f.waitRead("managedclusters", unseen)
	f.waitObjects(f.hostingWork(host), "agent")
	resume()
	f.waitObjects(f.hostingWork(unseen), "agent")
}

func waitsForABrokenWatch(f *fixture) {
	f.deploy(f.configMap("settings", "1"))
	f.waitValue("1")
	heal := f.deployer.Proxy.Inject(proxy.Fail(500), proxy.Resource("addontemplates"))
	defer heal()
	f.deployer.Proxy.Drop(proxy.Watches, proxy.Resource("addontemplates"))
	f.deployer.WaitNotReady(f.t)

	// Another replica, whose watch works, rolls out a new object.
	manifests := []string{f.configMap("settings", "2"), f.configMap("new", "2")}
	f.keepsWorks(func() {
		f.setTemplate(manifests...)
		f.Hub.Patch(f.t, f.work(0), `spec: {workload: {manifests: [%s]}}`, strings.Join(manifests, ", "))
		f.deployer.WaitLog(f.t, "old news")
	})
	heal()
	f.setTemplate(f.configMap("settings", "3"), manifests[1])
	f.waitValue("3")
}

func retriesARenderingOnceAWatchIsBack(f *fixture) {
	copies, templates := proxy.Resource("secrets"), proxy.Resource("addontemplates")
	allow := f.deployer.Proxy.Inject(proxy.Fail(500), copies, proxy.Writes)
	defer allow()
	f.deploy(f.configMap("settings", "1"), f.hookJob("goodbye", ""))
	f.wait("ManifestApplied", "False", "", "keeping a copy")

	heal := f.deployer.Proxy.Inject(proxy.Fail(500), templates)
	defer heal()
	f.deployer.Proxy.Drop(proxy.Watches, templates)
	f.deployer.WaitNotReady(f.t)
	harness.Settle(f.t, window, f.deployer.Proxy, copies, proxy.Writes)
	allow()
	heal()
	f.waitValue("1")
}

func distrustsAStaleAddOnCache(f *fixture) {
	defer f.deployer.Proxy.Hang(proxy.Watches, proxy.Resource("managedclusteraddons"))()
	f.keepsWorks(func() {
		f.install("")
		// Another replica, which has seen the add-on, would write this.
		f.Hub.Apply(f.t, `
apiVersion: work.open-cluster-management.io/v1
kind: ManifestWork
metadata: {namespace: %s, name: %s, labels: {open-cluster-management.io/addon-name: %[1]s},
  ownerReferences: [{apiVersion: %[3]s, kind: ManagedClusterAddOn, name: %[1]s, uid: %[4]s}]}
spec: {workload: {manifests: [%s]}}`, f.Name, f.work(0).Name, addonAPI, f.getAddOn().UID, f.configMap("settings", "a"))
		f.waitRead("managedclusteraddons", f.Name)
	})
}

func restsUntilAnExpiredWatchIsListedAgain(f *fixture) {
	f.deploy(f.deployment("agent:1", ""))
	f.answer(f.work(0), ready)
	f.wait("Available", "True", "")
	works := proxy.Resource("manifestworks")
	resume := f.deployer.Proxy.Hang(works, func(r proxy.Request) bool { return r.Verb == "list" || r.Query.Has("sendInitialEvents") })
	defer resume()
	f.deployer.Proxy.Inject(proxy.Fail(410), works, proxy.Watches, proxy.Times(1))
	f.deployer.Proxy.Drop(works, proxy.Watches)
	f.deployer.WaitNotReady(f.t)

	// Another replica, whose watch works, has newer word of the work.
	f.setCondition(f.addon(), conditions.False("Available", "Newer", ""))
	f.Hub.KeepsCondition(f.t, window, f.addon(), "Available", "False", "Newer")
	resume()
	f.wait("Available", "True", "")
}

func keepsWorksThatAreBeingOrphaned(f *fixture) {
	f.deploy(f.configMap("settings", "a"))
	f.waitValue("a")
	harness.Settle(f.t, window, f.deployer.Proxy, proxy.Work)
	resume := f.deployer.Proxy.Hang(proxy.Watches, proxy.Resource("managedclusteraddons"))
	defer resume()
	f.keepsWorks(func() {
		f.Hub.Delete(f.t, f.addon())
		f.Hub.Patch(f.t, f.work(0), `metadata: {ownerReferences: null}`)
		f.waitRead("managedclusteraddons", f.Name)
		resume()
	})
	f.waitValue("a")
}

func TestBacksOffFromAWriterThatUndoesItsWork(t *testing.T) {
	f := newFixture(t)
	f.deploy(f.configMap("settings", "a"))
	f.waitValue("a")
	harness.Eventually(t, func() error {
		f.Hub.Patch(t, f.work(0), `spec: {workload: {manifests: [%s]}}`, f.configMap("settings", "theirs"))
		return f.checkEvent("WorkContested")
	})
	f.waitValue("a")
}

func TestABadFlagIsRefused(t *testing.T) {
	f := newFixture(t)
	service := f.Hub.Start(t, "addon-deploy", harness.Namespace(f.Name), harness.NoWait(), harness.Args("--work-size-limit=5"))
	harness.Check(t, equal(2, service.WaitExit(t)))
	harness.Check(t, harness.Contains(service.Logs(), "--work-size-limit must be between"))
}
