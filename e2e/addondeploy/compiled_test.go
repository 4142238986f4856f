package addondeploy_test

import (
	"testing"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/fixtures"
)

// startProgram runs a program with compiled-in add-ons beside the shared addon-deploy.
func (f *fixture) startProgram(name string) *harness.Service {
	f.t.Helper()
	return f.Hub.Start(f.t, "addon-deploy", harness.Program(name), harness.Namespace(f.Hub.NewNamespace(f.t)))
}

// installCompiled installs a compiled-in add-on, and returns it and its work.
func (f *fixture) installCompiled(name string) (addon, work ref.Object) {
	f.t.Helper()
	f.Hub.Put(f.t, fixtures.MakeDefinition(name), fixtures.MakeAddOn(f.Name, name).InstallNamespace(f.Name))
	return ref.Addon(f.Name, name), ref.Work(f.Name, "addon-"+name+"-deploy-0")
}

func (f *fixture) waitText(work ref.Object, text string) {
	f.t.Helper()
	harness.WaitFor(f.t, f.Hub, work, func(w *workv1.ManifestWork) error {
		return harness.Contains(string(w.Spec.Workload.Manifests[0].Raw), text)
	})
}

func TestCompiledInExample(t *testing.T) {
	f := newLiveFixture(t)
	f.startProgram("example-addon")
	addon, _ := f.installCompiled("backup")
	f.Hub.WaitCondition(t, addon, "Available", "True", "ProbeAvailable")
	f.Hub.WaitCondition(t, addon, "RegistrationApplied", "True", "NilRegistration")

	f.Managed.Patch(t, ref.Deployment(f.Name, "backup"), `metadata: {annotations: {simulator.pennant.dev/state: broken}}`)
	f.Hub.Patch(t, ref.Cluster(f.Name), `metadata: {labels: {tier: gold}}`)
	harness.WaitFor(t, f.Hub, addon, func(a *addonv1alpha1.ManagedClusterAddOn) error {
		return equal("Probe addon unavailable with err 0 of 3 backup agents are ready", conditions.Get(a.Status.Conditions, "Available").Message)
	})
}

func TestCompiledInSources(t *testing.T) {
	f := newFixture(t)
	program := f.startProgram("test-addons")
	run := func(name string, test func(f *fixture)) {
		t.Run(name, func(t *testing.T) { test(&fixture{Cluster: f.Hub.Join(t, nil), t: t}) })
	}

	run("no prober loses a stale Unknown", func(f *fixture) {
		addon, work := f.installCompiled("unprobed")
		f.answer(work, nil)
		f.Hub.WaitCondition(f.t, addon, "ManifestApplied", "True", "")
		f.loseCluster(f.Name)
		f.markLost(addon)
		f.Hub.KeepsCondition(f.t, window, addon, "Available", "Unknown", "")
		f.regainCluster(f.Name)
		harness.WaitFor(f.t, f.Hub, addon, func(a *addonv1alpha1.ManagedClusterAddOn) error {
			return equal("", conditions.Get(a.Status.Conditions, "Available").Type)
		})
	})
	run("a Lease's verdict is left alone, and health labels are no input", func(f *fixture) {
		addon, work := f.installCompiled("leased")
		f.Hub.WaitCondition(f.t, addon, "Configured", "True", "")
		f.setCondition(addon, conditions.False("Available", "ManagedClusterAddOnLeaseUpdateStopped", ""))
		f.Hub.Patch(f.t, ref.Cluster(f.Name), `metadata: {labels: {a: b, feature.open-cluster-management.io/addon-leased: unhealthy}}`)
		f.waitText(work, `"map[a:b]"`)
		f.answer(work, nil)
		f.Hub.WaitCondition(f.t, addon, "Progressing", "False", "Completed")
		f.Hub.WaitCondition(f.t, addon, "Available", "False", "ManagedClusterAddOnLeaseUpdateStopped")
		harness.Check(f.t, equal("Lease", harness.Get[addonv1alpha1.ManagedClusterAddOn](f.t, f.Hub, addon).Status.HealthCheck.Mode))
	})
	run("a passing error is retried", func(f *fixture) {
		_, work := f.installCompiled("flaky")
		f.waitText(work, "at last")
	})
	run("a pending source is waited for", func(f *fixture) {
		addon, work := f.installCompiled("fetched")
		harness.Check(f.t, harness.Contains(f.Hub.WaitCondition(f.t, addon, "Progressing", "True", "").Message, "the store is empty"))
		f.Hub.JoinAs(f.t, "store", nil)
		for _, value := range []string{"first", "second"} {
			f.Hub.Patch(f.t, ref.Cluster("store"), `metadata: {labels: {value: %s}}`, value)
			f.waitText(work, value)
		}
	})
	run("a source keeps what it generated", func(f *fixture) {
		addon, work := f.installCompiled("generated")
		f.Hub.WaitCondition(f.t, addon, "Configured", "True", "")
		program.Restart(t)
		f.answer(work, nil)
		f.Hub.WaitCondition(f.t, addon, "Progressing", "False", "Completed")
		if generation := harness.Get[workv1.ManifestWork](f.t, f.Hub, work).Generation; generation != 1 {
			f.t.Errorf("the work was rewritten: its generation is %d", generation)
		}
	})
}
