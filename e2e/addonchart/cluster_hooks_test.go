package addonchart_test

import (
	"sync/atomic"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func (f *fixture) account(name string) ref.Object {
	return ref.To("v1", "ServiceAccount", f.name, name)
}

func TestAnObjectThatIsAlsoAHookIsTheReleases(t *testing.T) {
	f, _ := newClusterFixture(t)
	const both = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: {{ .Values.k }} }}`
	f.deploy(files{"templates/a.yaml": both}, onCluster+"values: {k: one}")
	f.waitRevision(1)
	f.set("values: {k: two}")
	f.waitRevision(2)
	harness.Check(t, equal(map[string]string{"k": "two"}, f.data("a")))
	f.Hub.Delete(t, f.addon())
	f.Managed.WaitGone(t, ref.ConfigMap(f.name, "a"))
}

// The agent is killed after every write to its state or to a Job.
func TestClusterHooksRunOnceHoweverOftenTheAgentDies(t *testing.T) {
	f, agent := newClusterFixture(t)
	ran := f.watchJobs()
	var dead atomic.Bool
	for _, match := range [][]proxy.Match{{proxy.Writes, proxy.Resource("jobs")}, {proxy.Writes, proxy.Resource("secrets"), proxy.Name("pennant-state." + f.name)}} {
		agent.Proxy.Inject(proxy.After(func(proxy.Request) {
			agent.Kill()
			dead.Store(true)
		}), match...)
	}
	until := func(check func() error) {
		t.Helper()
		for progress, lives := true, 0; progress; lives++ {
			if lives > 100 {
				t.Fatal("the agent writes again and again, and gets no further")
			}
			harness.Eventually(t, func() error {
				if progress = dead.Swap(false); progress {
					return nil
				}
				return check()
			})
			if progress {
				// Its successor need not wait for its Lease to run out.
				harness.Check(t, f.Managed.Kube.CoordinationV1().Leases(f.AgentNamespace).DeleteCollection(t.Context(),
					metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "pennant.dev/service=chart-release"}))
				harness.Check(t, agent.Service.Start())
			}
		}
	}

	f.deploy(appChart.With(files{"templates/hooks.yaml": job("second", "pre-install", 1) + job("first", "pre-install", 0) +
		job("after", "post-install", 0) + job("drain", "pre-delete", 0) + job("sweep", "post-delete", 0) + job("never", "test,pre-rollback", 0),
	}), onCluster)
	until(func() error {
		_, err := f.Managed.CheckCondition(t.Context(), f.release(), "Progressing", "False", "Completed")
		return err
	})
	f.waitHistory("1:deployed")
	f.Hub.Delete(t, f.addon())
	until(func() error { return f.Managed.CheckGone(t.Context(), f.release()) })
	f.waitRan(ran, "first second after drain sweep")
}

func TestClusterHookFailsAndIsRetriedFromTheHub(t *testing.T) {
	f, _ := newClusterFixture(t)
	f.reportAvailable()
	ran := f.watchJobs()
	f.deploy(appChart.With(files{"templates/hooks.yaml": job("backup", "pre-upgrade", 0) + job("migrate", "pre-upgrade", 1) + job("drain", "pre-delete", 0) +
		hookObject("v1", "ServiceAccount", "helper", "pre-upgrade", -1, "hook-succeeded") + hookObject("v1", "ServiceAccount", "lasting", "pre-upgrade", -1, "before-hook-creation"),
	}), onCluster+"values: {edition: one}")
	f.waitRevision(1)
	target := f.Name + "/" + f.name
	f.pennant("", 1, "retry "+target, "No hook")

	f.set(`values: {edition: two, migrate: ignored}`)
	f.wait(f.addon(), "Progressing", "True", "", "pre-upgrade hook Job migrate")
	f.Managed.Patch(t, f.job("migrate"), `metadata: {annotations: {%s: broken}}`, stateKey)
	f.waitRefused("pre-upgrade hook Job migrate", "failed")
	f.pennant("", 1, "rollout status --timeout 1m "+f.name, "migrate")
	f.waitHistory("1:deployed 2:failed")
	f.Managed.WaitGone(t, f.account("helper"))
	f.Managed.Patch(t, f.app(), `data: {edition: edited}`)
	f.waitEdition("one")

	f.pennant("", 0, "retry "+target, "runs again")
	f.waitRan(ran, "backup migrate migrate")
	f.live(f.account("helper"))

	// New values wait for the migration.
	f.set(`values: {edition: three, migrate: null, drain: broken}`)
	running := f.live(f.job("migrate")).GetUID()
	harness.Consistently(t, window, func() error { return equal([]any{running, 3}, []any{f.live(f.job("migrate")).GetUID(), len(ran())}) })
	f.finish("migrate")
	f.waitRevision(3)
	f.waitRan(ran, "backup migrate migrate backup migrate")
	f.Managed.WaitGone(t, f.account("helper"))
	f.live(f.account("lasting"))
	harness.Check(t, equal(new(int32(0)), harness.Get[batchv1.Job](t, f.Managed, f.job("migrate")).Spec.TTLSecondsAfterFinished))

	f.Hub.Delete(t, f.addon())
	harness.Check(t, harness.Contains(f.Managed.WaitCondition(t, f.release(), "Progressing", "False", "HookFailed").Message, "drain", f.work().Name))
	f.live(f.app())
	f.Hub.Patch(t, f.work(), `metadata: {annotations: {pennant.dev/skip-pre-delete: "true"}}`)
	f.Hub.WaitGone(t, f.work())
	f.Managed.WaitGone(t, f.app())
}
