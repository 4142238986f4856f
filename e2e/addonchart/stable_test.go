package addonchart_test

import (
	"errors"
	"fmt"
	"testing"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/e2e/harness"
)

var generating = files{"templates/generated.yaml": `{{ $ca := genCA "ca" 1 }}{{ $password := randAlphaNum 24 }}` + "\n" + configMap("generated", `
password: {{ $password | quote }}
checksum: {{ sha256sum $password | quote }}
certificate: {{ (genSignedCert "app" nil (list "app") 1 $ca).Cert | quote }}
time: {{ now | quote }}
version: {{ .Capabilities.KubeVersion.Version }}
edition: "{{ .Values.edition }}"`)}

func (f *fixture) generated(key, value string) map[string]string {
	f.t.Helper()
	return f.waitData("generated", func(data map[string]string) error { return equal(value, data[key]) })
}

func TestWhenOutputIsGeneratedAgain(t *testing.T) {
	f := newFixture(t)
	f.deploy(generating, "")
	first := f.generated("version", kubeVersion)
	other := f.sibling().generated("version", kubeVersion)
	if other["password"] == first["password"] || other["certificate"] == first["certificate"] {
		t.Error("two clusters share what was generated")
	}

	// A cluster can edit its works, and report what it likes. Neither changes a password.
	f.Hub.Patch(t, f.work(), `spec: {workload: {manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: generated, namespace: %s}, data: {password: mine}}]}}`, f.name)
	harness.Check(t, equal(first, f.generated("version", kubeVersion)))
	f.reportVersion("v1.34.0")
	first["version"] = "v1.34.0"
	harness.Check(t, equal(first, f.generated("version", "v1.34.0")))

	f.set(`values: {edition: two}`)
	second := f.generated("edition", "two")
	if second["password"] == first["password"] {
		t.Error("new values kept the password")
	}
	f.Hub.Delete(t, f.record())
	f.waitData("generated", func(data map[string]string) error {
		if data["password"] == second["password"] {
			return errors.New("the password outlives the record")
		}
		return nil
	})
}

func TestRestartsAndReplicasWithTheRegistryDown(t *testing.T) {
	f, r := newPrivateFixture(t), newRegistry(t)
	ran := f.watchJobs()
	r.push("1.0.0", generating.With(files{"templates/hooks.yaml": job("first", "pre-install", 1) + job("second", "pre-install", 2) + job("again", "pre-upgrade", 0)}))
	f.put("Secret", f.name, "username", "fleet", "password", password)
	f.deployFrom(fmt.Sprintf(r.reference("1.0.0"), f.name), "values: {second: ignored}")

	f.Managed.WaitExists(t, f.job("second"))
	r.down.Store(true)
	f.deployer.Restart(t)
	f.finish("second")
	f.waitCompleted()
	first := f.generated("version", kubeVersion)

	var replica *harness.Service
	f.keepsWork(func() {
		replica = f.deployer.Replica(t)
		f.deployer.Stop(t)
		harness.Eventually(t, func() error {
			return equal(true, replica.Metric(t, "pennant_reconciles_total", "controller=addon", "result=success") > 0)
		})
	})
	harness.Check(t, equal(0, replica.Metric(t, "pennant_addon_renders_total", "addon="+f.name)))
	deleted := harness.Get[workv1.ManifestWork](t, f.Hub, f.work())
	f.Hub.Delete(t, f.work())
	harness.WaitFor(t, f.Hub, f.work(), func(work *workv1.ManifestWork) error { return equal(false, work.UID == deleted.UID) })
	harness.Check(t, equal(first, f.generated("version", kubeVersion)))
	f.wait(f.chart(), "Ready", "True", "Stored")
	f.waitRan(ran, "first second")
	harness.Check(t, equal(1, r.archives.Load()))
}
