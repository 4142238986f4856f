package addondeploy_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const hookFinalizer = addonGroup + "/addon-pre-delete"

func (f *fixture) hookJob(name, annotations string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: %s, name: %s, annotations: {%s: "", %s}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: hook, image: hook}]}}}}`, f.Name, name, hookFinalizer, annotations)
}

func (f *fixture) waitFinalizers(want ...string) {
	f.t.Helper()
	harness.WaitFor(f.t, f.Hub, f.addon(), func(a *addonv1alpha1.ManagedClusterAddOn) error { return equal(want, a.Finalizers) })
}

// deployWithHook installs an add-on with one hook, which stays out of its deploy work.
func (f *fixture) deployWithHook() {
	f.t.Helper()
	f.deploy(f.configMap("settings", "a"), f.hookJob("goodbye", ""))
	f.waitObjects(f.work(0), "settings")
	f.waitFinalizers(hookFinalizer)
}

func TestAFailedHookJobRunsAgainUntilItSucceeds(t *testing.T) {
	f := newLiveFixture(t)
	f.setConfig("fleet", `customizedVariables: [{name: STATE, value: broken}]`)
	f.deploy(f.configMap("settings", "a"), f.hookJob("goodbye", `simulator.pennant.dev/state: "{{STATE}}"`))
	f.useFleetConfig()
	f.waitNoCondition("pennant.dev/RenderWarning")
	f.wait("Progressing", "False", "Completed")
	f.Hub.Delete(t, f.addon())

	job := ref.To("batch/v1", "Job", f.Name, "goodbye")
	first := harness.WaitFor(t, f.Managed, job, func(*metav1.PartialObjectMetadata) error { return nil })
	f.wait("HookManifestCompleted", "False", "HookManifestFailed", "Job "+f.Name+"/goodbye failed", "retried", "pennant.dev/skip-pre-delete")
	harness.WaitFor(t, f.Managed, job, func(again *metav1.PartialObjectMetadata) error { return equal(true, again.UID != first.UID) })
	f.Managed.WaitExists(t, ref.ConfigMap(f.Name, "settings"))

	f.setConfig("fleet", `customizedVariables: [{name: STATE, value: mended}]`)
	f.Hub.WaitGone(t, f.addon())
	f.Managed.WaitGone(t, job)
	f.Managed.WaitGone(t, ref.ConfigMap(f.Name, "settings"))
}

func TestAnEvictedHookPodRunsAgainAfterABackoff(t *testing.T) {
	f := newFixture(t)
	f.deploy(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: a, name: goodbye, labels: {%s: ""}}}`, hookFinalizer))
	f.waitFinalizers(hookFinalizer)
	f.Hub.Delete(t, f.addon())
	first := f.waitObjects(f.hookWork(), "goodbye")
	f.answerText(f.hookWork(), "PodPhase", "Failed")
	f.wait("HookManifestCompleted", "False", "HookManifestFailed", "Pod a/goodbye failed")
	second := harness.WaitFor(t, f.Hub, f.hookWork(), func(w *workv1.ManifestWork) error { return equal(true, w.UID != first.UID) })
	if waited := second.CreationTimestamp.Sub(first.CreationTimestamp.Time); waited.Seconds() < 5 {
		t.Errorf("the hook ran again after only %s", waited)
	}
	f.answerText(f.hookWork(), "PodPhase", "Succeeded")
	f.Hub.WaitGone(t, f.addon())
	f.Hub.WaitGone(t, f.hookWork())
}

func TestAHookRunsOnceAndItsSuccessIsStored(t *testing.T) {
	f := newFixture(t)
	f.deployWithHook()
	f.Hub.Patch(t, f.addon(), `metadata: {finalizers: [example.com/other, cluster.open-cluster-management.io/addon-pre-delete]}`)
	f.waitFinalizers("example.com/other", hookFinalizer)
	f.Hub.Delete(t, f.addon())
	f.wait("HookManifestCompleted", "False", "HookManifestIsNotCompleted", "hook manifestWork "+f.hookWork().Name+" is not completed.")
	f.answerText(f.hookWork(), "JobComplete", "True")
	f.waitFinalizers("example.com/other")
	f.wait("HookManifestCompleted", "True", "HookManifestIsCompleted")
	f.keepsWorks(func() { f.Hub.Delete(t, f.hookWork()) })
	harness.Check(t, equal(2, f.deployer.Proxy.Count(proxy.Verb("create"), proxy.Resource("manifestworks"), proxy.Namespace(f.Name))))
}

func TestHooksRunAfterTheClusterManagementAddOnIsGone(t *testing.T) {
	f := newFixture(t)
	f.deployWithHook()
	f.keepsWorks(func() {
		f.Hub.Delete(t, f.definition())
		f.wait("Configured", "False", "ClusterManagementAddOnNotFound")
	})
	f.waitFinalizers(hookFinalizer)
	f.Hub.Delete(t, f.addon()) // As the garbage collector would.
	f.waitObjects(f.hookWork(), "goodbye")
	f.answerText(f.hookWork(), "JobComplete", "True")
	f.Hub.WaitGone(t, f.addon())
	f.Hub.WaitGone(t, f.work(0))
}

func TestEveryWayOutOfAStuckHook(t *testing.T) {
	for name, wayOut := range map[string]func(*fixture){
		"skip it":            func(f *fixture) { f.annotate(f.addon(), "pennant.dev/skip-pre-delete", "true") },
		"delete the cluster": func(f *fixture) { f.Hub.Delete(f.t, ref.Cluster(f.Name)) },
		"drop the hook":      func(f *fixture) { f.setTemplate(f.configMap("settings", "a")) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.deployWithHook()
			f.loseCluster(f.Name)
			f.Hub.Delete(t, f.addon())
			f.wait("HookManifestCompleted", "False", "", "has stopped reporting", "pennant.dev/skip-pre-delete=true")
			wayOut(f)
			f.Hub.WaitGone(t, f.addon())
			f.Hub.WaitGone(t, f.hookWork())
			f.Hub.WaitGone(t, f.work(0))
		})
	}
}

func (f *fixture) hooksCopy() ref.Object {
	return ref.To("v1", "Secret", "pennant", "pennant-hooks."+f.Name+"."+f.Name)
}

func TestHooksRunAfterTheTemplateIsGone(t *testing.T) {
	f := newFixture(t)
	f.deployWithHook()
	f.Hub.Delete(t, f.template())
	f.wait("Configured", "False", "ConfigurationNotFound")
	f.Hub.Delete(t, f.addon())
	f.waitObjects(f.hookWork(), "goodbye")
	f.waitObjects(f.work(0), "settings")
	f.answerText(f.hookWork(), "JobComplete", "True")
	f.Hub.WaitGone(t, f.addon())
	f.Hub.WaitGone(t, f.hooksCopy())
}

func TestAHookThatCannotBeRenderedHoldsTheAddOn(t *testing.T) {
	f := newFixture(t)
	f.deployWithHook()
	f.Hub.Delete(t, f.template())
	f.wait("Configured", "False", "ConfigurationNotFound")
	f.Hub.Delete(t, f.hooksCopy())
	f.Hub.Delete(t, f.addon())
	f.wait("HookManifestCompleted", "False", "", "addontemplates "+f.Name+" is not found")
	f.setTemplate(f.configMap("settings", "a"), f.hookJob("goodbye", ""))
	f.answerText(f.hookWork(), "JobComplete", "True")
	f.Hub.WaitGone(t, f.addon())
}

func TestAForegroundDeletionCannotCollectTheHookWork(t *testing.T) {
	f := newFixture(t)
	f.deployWithHook()
	harness.Check(t, f.Hub.Addons.AddonV1alpha1().ManagedClusterAddOns(f.Name).Delete(t.Context(), f.Name,
		metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
	harness.Check(t, equal(nil, f.waitObjects(f.hookWork(), "goodbye").OwnerReferences))
	f.keepsWorks(func() { f.Hub.Delete(t, f.work(0)) }) // As the garbage collector would.
}

// No garbage collector runs here.
func TestAForegroundDeletionThatTheCollectorMissesGoesOn(t *testing.T) {
	f := newFixture(t)
	f.deployWithHook()
	harness.Check(t, f.Hub.Addons.AddonV1alpha1().ManagedClusterAddOns(f.Name).Delete(t.Context(), f.Name,
		metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
	f.Hub.WaitGone(t, f.work(0))
	f.waitObjects(f.hookWork(), "goodbye")
}

func TestAnOrphaningDeletionKeepsTheWorksAfterTheHook(t *testing.T) {
	f := newFixture(t)
	f.deployWithHook()
	f.Hub.Delete(t, f.addon())
	f.Hub.WaitExists(t, f.hookWork())
	f.keepsWorks(func() { f.Hub.Patch(t, f.work(0), `metadata: {ownerReferences: null}`) }) // As the garbage collector would.
	f.answerText(f.hookWork(), "JobComplete", "True")
	f.Hub.WaitGone(t, f.hookWork())
	f.waitObjects(f.work(0), "settings")
}
