package addondeploy_test

import (
	"testing"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const (
	hostingAnnotation = addonGroup + "/hosting-cluster-name"
	location          = addonGroup + "/hosted-manifest-location: "
	cleanupFinalizer  = addonGroup + "/hosting-manifests-cleanup"
)

func (f *fixture) hostingWork(host string) ref.Object {
	return ref.Work(host, "addon-"+f.Name+"-deploy-hosting-"+f.Name+"-0")
}

// deployHosted installs an add-on on a new hosting cluster, whose name it returns.
func (f *fixture) deployHosted(more ...string) string {
	f.t.Helper()
	host := f.Hub.Join(f.t, nil).Name
	f.setTemplate(append(more,
		f.configMap("settings", "a"), f.deployment("agent:1", location+"hosting"), f.configMapWith("local", "a", location+"none"))...)
	f.define()
	f.install(hostingAnnotation + ": " + host)
	f.waitObjects(f.hostingWork(host), "agent")
	f.waitObjects(f.work(0), "settings")
	return host
}

func TestHostedHealthComesFromTheHostingCluster(t *testing.T) {
	f := newFixture(t)
	host := f.deployHosted()
	work := f.waitObjects(f.hostingWork(host), "agent")
	harness.Check(t, equal(f.Name, work.Labels["open-cluster-management.io/addon-namespace"]))
	harness.Check(t, equal(nil, work.OwnerReferences))
	f.waitFinalizers(cleanupFinalizer)
	f.wait("HostingClusterValidity", "True", "HostingClusterValid", "hosting cluster "+host+" is a managed cluster of the hub")

	f.answer(f.work(0), nil)
	f.wait("Progressing", "False", "WaitingForHostingManifestApplied")
	f.answer(f.hostingWork(host), ready)
	f.wait("HostingManifestApplied", "True", "AddonManifestApplied")
	f.wait("Available", "True", "ProbeAvailable")

	f.loseCluster(host)
	f.wait("Available", "Unknown", "HostingClusterUnavailable", host)
	f.regainCluster(host)
	f.wait("Available", "True", "ProbeAvailable")

	f.Hub.Delete(t, f.addon())
	f.Hub.WaitGone(t, f.addon())
	f.Hub.WaitGone(t, f.hostingWork(host))
}

func TestWorksFollowTheHostingCluster(t *testing.T) {
	f := newFixture(t)
	first, second := f.deployHosted(), f.Hub.Join(t, nil).Name
	f.annotate(f.addon(), hostingAnnotation, second)
	f.waitObjects(f.hostingWork(second), "agent")
	f.Hub.WaitGone(t, f.hostingWork(first))

	f.annotate(f.addon(), hostingAnnotation, "")
	f.waitObjects(f.work(0), "settings", "agent", "local")
	f.Hub.WaitGone(t, f.hostingWork(second))
	f.waitFinalizers()
	f.waitNoCondition("HostingClusterValidity")
}

func TestAMissingHostingClusterReleasesTheAddOn(t *testing.T) {
	f := newFixture(t)
	host := f.deployHosted(f.hookJob("goodbye", location+"hosting"))
	f.Hub.Delete(t, ref.Cluster(host))
	f.wait("HostingClusterValidity", "False", "HostingClusterInvalid", "is not a managed cluster of the hub")
	f.wait("Available", "Unknown", "HostingClusterUnavailable")
	f.Hub.WaitGone(t, f.hostingWork(host))
	f.waitFinalizers()
}

func TestHooksRunOnBothClusters(t *testing.T) {
	f := newFixture(t)
	host := f.deployHosted(f.hookJob("here", ""), f.hookJob("there", location+"hosting"))
	hostingHook := ref.Work(host, "addon-"+f.Name+"-pre-delete-hosting-"+f.Name)
	f.waitFinalizers(hookFinalizer, addonGroup+"/hosting-addon-pre-delete", cleanupFinalizer)
	f.Hub.Delete(t, f.addon())
	f.waitObjects(f.hookWork(), "here")
	f.waitObjects(hostingHook, "there")

	f.answerText(f.hookWork(), "JobComplete", "True")
	f.wait("HookManifestCompleted", "False", "", hostingHook.Name)
	f.waitObjects(f.hostingWork(host), "agent")

	f.answerText(hostingHook, "JobComplete", "True")
	for _, object := range []ref.Object{f.addon(), f.work(0), f.hookWork(), f.hostingWork(host), hostingHook} {
		f.Hub.WaitGone(t, object)
	}
}

func TestAHostingHookOutlivesTheManagedCluster(t *testing.T) {
	f := newFixture(t)
	host := f.deployHosted(f.hookJob("there", location+"hosting"))
	f.Hub.Delete(t, ref.Cluster(f.Name))
	f.Hub.Delete(t, f.addon())
	f.answerText(ref.Work(host, "addon-"+f.Name+"-pre-delete-hosting-"+f.Name), "JobComplete", "True")
	f.Hub.WaitGone(t, f.addon())
}

func TestLocationsAreChecked(t *testing.T) {
	f := newFixture(t)
	f.deploy(f.configMap("settings", "a"))
	f.annotate(f.addon(), hostingAnnotation, "elsewhere")
	f.wait("HostingClusterValidity", "False", "HostedModeUnsupported")
	f.setTemplate(f.configMapWith("settings", "b", location+"moon"))
	f.wait("ManifestApplied", "False", "ManifestWorkApplyFailed", "not supported manifest location: moon")
	f.waitValue("a")
}
