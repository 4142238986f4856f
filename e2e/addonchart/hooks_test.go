package addonchart_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const (
	hooksCondition = "pennant.dev/HooksCompleted"
	stateKey       = "simulator.pennant.dev/state"
)

// job is a hook that the simulator treats as the value of its name says.
func job(name, events string, weight int) string {
	return fmt.Sprintf(`
apiVersion: batch/v1
kind: Job
metadata:
  name: %s
  annotations: {helm.sh/hook: %q, helm.sh/hook-weight: "%d", %s: "{{ .Values.%[1]s }}"}
spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: hook, image: hook}]}}}
---
`, name, events, weight, stateKey)
}

func hookObject(apiVersion, kind, name, events string, weight int, policy string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s,
  annotations: {helm.sh/hook: %q, helm.sh/hook-weight: "%d", helm.sh/hook-delete-policy: %q}}}
---
`, apiVersion, kind, name, events, weight, policy)
}

var appChart = files{"templates/app.yaml": configMap("app", `edition: "{{ .Values.edition }}"`)}

func (f *fixture) job(name string) ref.Object { return ref.To("batch/v1", "Job", f.name, name) }

func (f *fixture) app() ref.Object { return ref.ConfigMap(f.name, "app") }

// finish ends a Job that the simulator ignores.
func (f *fixture) finish(name string) {
	f.t.Helper()
	f.Managed.WaitExists(f.t, f.job(name))
	f.Managed.PatchStatus(f.t, f.job(name), `status: {startTime: %[1]q, completionTime: %[1]q, succeeded: 1,
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`, time.Now().UTC().Format(time.RFC3339))
}

// watchJobs returns a function that lists the Jobs that were ever created, in order.
func (f *fixture) watchJobs() func() []string {
	f.t.Helper()
	watcher, err := f.Managed.Kube.BatchV1().Jobs(f.name).Watch(f.t.Context(), metav1.ListOptions{})
	harness.Check(f.t, err)
	var mu sync.Mutex
	var names []string
	go func() {
		for event := range watcher.ResultChan() {
			if job, ok := event.Object.(*batchv1.Job); ok && event.Type == watch.Added {
				mu.Lock()
				names = append(names, job.Name)
				mu.Unlock()
			}
		}
	}()
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return append([]string{}, names...)
	}
}

func (f *fixture) waitRan(ran func() []string, want string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error { return equal(strings.Fields(want), ran()) })
}

func (f *fixture) staysAbsent(objects ...ref.Object) {
	f.t.Helper()
	harness.Consistently(f.t, window, func() error {
		for _, object := range objects {
			if err := f.Managed.CheckGone(f.t.Context(), object); err != nil {
				return err
			}
		}
		return nil
	})
}

func (f *fixture) waitEdition(want string) {
	f.t.Helper()
	harness.WaitFor(f.t, f.Managed, f.app(), func(c *corev1.ConfigMap) error { return equal(want, c.Data["edition"]) })
}

func TestHooksRunInOrderOnceForEachRevision(t *testing.T) {
	f := newLiveFixture(t)
	ran := f.watchJobs()
	const always = "pre-install,post-install,pre-upgrade,post-upgrade"
	f.deploy(appChart.With(files{
		"crds/widget.yaml": f.crd("Widget", "Namespaced", ""),
		"templates/hooks.yaml": job("alast", "pre-install", 10) + job("zfirst", "pre-install", -5) + job("both", "pre-upgrade, post-upgrade,pre-rollback", 0) +
			job("after", "post-install", 0) + job("probe", "test", 0) +
			hookObject("v1", "ServiceAccount", "runner", always, -5, "hook-succeeded") +
			hookObject("rbac.authorization.k8s.io/v1", "Role", "runner", always, -9, "hook-succeeded") +
			hookObject("v1", "Secret", "lasting", "pre-install", 0, "before-hook-creation"),
	}), "values: {edition: one, zfirst: ignored, after: ignored}")

	account, role := ref.To("v1", "ServiceAccount", f.name, "runner"), ref.To("rbac.authorization.k8s.io/v1", "Role", f.name, "runner")
	f.wait(f.addon(), hooksCondition, "False", "HooksRunning", "Job "+f.name+"/zfirst")
	f.Managed.WaitExists(t, f.job("zfirst"))
	for _, needed := range []ref.Object{account, role, f.widgetCRD()} {
		f.live(needed)
	}
	f.staysAbsent(f.app(), f.job("alast"), secret(f.name, "lasting"))

	f.finish("zfirst")
	f.Managed.WaitExists(t, f.job("after"))
	f.live(f.app())
	f.wait(f.addon(), "Progressing", "True", "", "/after")
	f.finish("after")
	f.waitCompleted()
	f.wait(f.addon(), hooksCondition, "True", "HooksSucceeded")
	f.waitRan(ran, "zfirst alast after")
	f.live(secret(f.name, "lasting"))

	// Neither an option nor a version that leaves the output alone is a revision.
	f.set(`deleteKinds: [Namespace], apiVersions: [unused.example/v1]`)
	f.reportVersion("v1.34.0")
	f.staysAbsent(account, role, f.job("after"), f.job("both"))

	f.set(`values: {edition: two}`)
	f.waitEdition("two")
	f.waitRan(ran, "zfirst alast after both both")
	f.waitCompleted()
	f.Hub.WaitGone(t, f.hookWork())
}

func TestFailedHookHoldsTheUpgrade(t *testing.T) {
	f := newLiveFixture(t)
	ran := f.watchJobs()
	f.deploy(appChart.With(files{"templates/hooks.yaml": job("seed", "post-install", 0) + job("migrate", "pre-upgrade", 0)}), "values: {edition: one, seed: broken}")
	f.waitRefused("/seed failed")
	// The installation never ended, so this is another attempt at it.
	f.set(`values: {seed: null}`)
	f.waitCompleted()
	f.waitRan(ran, "seed seed")

	f.keepsWork(func() {
		f.set(`values: {edition: two, migrate: broken}`)
		f.wait(f.addon(), hooksCondition, "False", "HookManifestFailed", "/migrate failed", f.hookWork().Name)
		f.waitRefused("/migrate failed")
		f.Hub.Delete(t, f.hookWork())
		f.waitRan(ran, "seed seed migrate migrate")
	})
	f.wait(f.addon(), "Available", "True", "")
	f.set(`values: {migrate: null}`)
	f.waitEdition("two")
	f.waitRan(ran, "seed seed migrate migrate migrate")
}

func TestPreDeleteHooksWithoutRepairs(t *testing.T) {
	f := newLiveFixture(t)
	ran := f.watchJobs()
	f.deploy(appChart.With(files{
		"templates/other.yaml": configMap("other", "a: b"),
		"templates/hooks.yaml": job("wipe", "pre-delete", 2) + job("zdrain", "pre-delete", 1) + hookObject("v1", "ServiceAccount", "runner", "pre-delete", 0, ""),
	}), "values: {zdrain: ignored, wipe: broken}")
	f.waitCompleted()

	f.Hub.Delete(t, f.addon())
	f.Managed.WaitExists(t, f.job("zdrain"))
	f.live(ref.To("v1", "ServiceAccount", f.name, "runner"))
	f.Managed.Delete(t, f.app()) // As the hook would.
	f.staysAbsent(f.app(), f.job("wipe"))
	f.live(ref.ConfigMap(f.name, "other"))

	f.finish("zdrain")
	f.wait(f.addon(), "HookManifestCompleted", "False", "HookManifestFailed", "/wipe failed", "skip-pre-delete")
	harness.Eventually(t, func() error {
		got := ran() // It goes on being retried.
		return equal([]string{"zdrain", "wipe", "wipe"}, got[:min(len(got), 3)])
	})
	f.set(`skipHooks: [wipe], values: {zdrain: null}`)
	f.Hub.WaitGone(t, f.addon())
	f.Managed.WaitGone(t, ref.ConfigMap(f.name, "other"))
	f.Managed.WaitGone(t, ref.To("v1", "ServiceAccount", f.name, "runner"))
}

func TestHookThatCannotRunIsRefusedByName(t *testing.T) {
	f := newFixture(t)
	f.deploy(appChart.With(files{"templates/hooks.yaml": job("sweep", "post-delete", 0) + job("undo", "pre-rollback", 0) + job("odd", "crd-install", 0)}), "")
	f.waitRefused("Job/sweep (post-delete)", "Job/undo (pre-rollback)", "Job/odd (crd-install)", "skipHooks")
	harness.Check(t, f.Hub.CheckGone(t.Context(), f.work()))
	f.set(`skipHooks: [post-delete, Job/undo, odd]`)
	f.waitData("app", func(map[string]string) error { return nil })
	harness.Check(t, f.Hub.CheckGone(t.Context(), f.hookWork()))
}
