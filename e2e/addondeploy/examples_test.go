package addondeploy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// applyExample applies a file of examples/, with the fixture's namespace for the default one.
func (f *fixture) applyExample(name string, replacements ...string) {
	f.t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Fleet(f.t).Root, "examples", name, "addon.yaml"))
	harness.Check(f.t, err)
	replacements = append(replacements, "open-cluster-management-agent-addon", f.Name)
	f.Hub.Apply(f.t, strings.NewReplacer(replacements...).Replace(string(text)))
}

func TestTemplateExample(t *testing.T) {
	f := newLiveFixture(t)
	f.applyExample("template", "  customizedVariables:", "  agentInstallNamespace: "+f.Name+"\n  customizedVariables:")
	f.Hub.Patch(t, ref.Cluster(f.Name), `metadata: {labels: {web: "on"}}`)
	f.Hub.WaitCondition(t, ref.Addon(f.Name, "web"), "Progressing", "False", "Completed")
	harness.Check(t, equal(2, *harness.Get[appsv1.Deployment](t, f.Managed, ref.Deployment(f.Name, "web")).Spec.Replicas))

	f.Hub.Patch(t, ref.Cluster(f.Name), `metadata: {labels: {web: null}}`)
	f.Hub.WaitGone(t, ref.Addon(f.Name, "web"))
	f.Managed.WaitGone(t, ref.Deployment(f.Name, "web"))
}

func TestHostedExample(t *testing.T) {
	f := newLiveFixture(t)
	host := f.Hub.Join(t, f.Managed)
	host.Start(t, "work-apply")
	host.Start(t, "work-status")
	f.applyExample("hosted", "cluster1", host.Name, "cluster2", f.Name)
	addon := ref.Addon(f.Name, "scanner")
	f.Hub.WaitCondition(t, addon, "Available", "True", "ProbeAvailable")
	f.Hub.WaitCondition(t, addon, "Progressing", "False", "Completed")
	f.waitObjects(ref.Work(f.Name, "addon-scanner-deploy-0"), "scanner")
	f.waitObjects(ref.Work(host.Name, "addon-scanner-deploy-hosting-"+f.Name+"-0"), "scanner-"+f.Name)

	f.Hub.Delete(t, addon)
	f.Managed.WaitGone(t, ref.Deployment(f.Name, "scanner-"+f.Name))
}
