package addonchart_test

import (
	"crypto/ed25519"
	"crypto/x509/pkix"
	"encoding/base64"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

const stepAnnotation = "pennant.dev/hook-step"

// newPrivateFixture has a deployer that the test may stop. The test must not be
// parallel, so that it has the hub to itself before the shared deployer starts.
func newPrivateFixture(t *testing.T) *fixture {
	t.Helper()
	c := harness.NewCluster(t)
	return join(t, c, c.Hub.Start(t, "addon-deploy", harness.Proxied())).withAgents()
}

func (f *fixture) position() string {
	f.t.Helper()
	return harness.Get[metav1.PartialObjectMetadata](f.t, f.Hub, f.addon()).Annotations[stepAnnotation]
}

// recreate replaces the add-on and its work while no deployer looks, and returns
// the password that is deployed then. restore runs before the deployer is back.
func (f *fixture) recreate(restore func()) string {
	f.t.Helper()
	f.deployer.Stop(f.t)
	f.Hub.Delete(f.t, f.work())
	f.remove()
	f.install()
	restore()
	f.deployer.Start(f.t)
	f.waitCompleted()
	return f.generated("version", kubeVersion)["password"]
}

func (f *fixture) restoreRecord() {
	f.t.Helper()
	record := harness.Get[corev1.Secret](f.t, f.Hub, f.record())
	f.Hub.Delete(f.t, f.record())
	record.ObjectMeta = metav1.ObjectMeta{Name: record.Name}
	_, err := f.Hub.Kube.CoreV1().Secrets(home).Create(f.t.Context(), record, metav1.CreateOptions{})
	harness.Check(f.t, err)
}

func TestRestoreKeepsPasswordsAndReinstallDoesNot(t *testing.T) {
	f := newPrivateFixture(t)
	f.deploy(generating, "")
	first := f.generated("version", kubeVersion)["password"]
	harness.Check(t, equal(first, f.recreate(f.restoreRecord)))
	if f.recreate(func() {}) == first {
		t.Error("a new installation has the old password")
	}
}

func TestRestoredAddOnRunsItsHooksOnlyIfTheClusterLacksIt(t *testing.T) {
	f := newPrivateFixture(t)
	ran := f.watchJobs()
	f.deploy(generating.With(files{"templates/hooks.yaml": job("seed", "pre-install", 0)}), "")
	f.waitCompleted()
	restoreObjects := func(edition string, lose, found func()) {
		t.Helper()
		before, position := f.generated("edition", edition)["password"], f.position()
		lose()
		harness.Check(t, equal(before, f.recreate(func() {
			f.restoreRecord()
			f.Hub.Patch(t, f.addon(), `metadata: {annotations: {%s: %q}}`, stepAnnotation, position)
			found()
		})))
	}

	for _, edition := range []string{"", "two"} { // The upgrade has no hooks of its own.
		if edition != "" {
			f.set(`values: {edition: %s}`, edition)
		}
		restoreObjects(edition, func() {
			harness.WaitFor(t, f.Managed, ref.ConfigMap(f.name, "generated"), func(c *corev1.ConfigMap) error { return equal(edition, c.Data["edition"]) })
			f.applier.Stop(t)
			f.Hub.Patch(t, f.work(), "metadata: {finalizers: null}")
		}, func() { f.applier.Start(t) })
		f.waitRan(ran, "seed")
	}

	// This time the cluster removes the objects with their work.
	restoreObjects("two", func() {}, func() {})
	f.waitRan(ran, "seed seed")
}

func TestBrokenWatchLeavesANewerRevisionAlone(t *testing.T) {
	f := newPrivateFixture(t)
	ran := f.watchJobs()
	f.deploy(generating.With(files{"templates/hooks.yaml": job("migrate", "pre-upgrade", 0)}), "values: {edition: one}")
	f.waitCompleted()
	stale, charts := f.deployer, proxy.Resource("addoncharts")
	stale.Proxy.Inject(proxy.Fail(500), charts)
	stale.Proxy.Drop(proxy.Watches, charts)
	stale.WaitNotReady(t)

	stale.Freeze()
	current := f.Hub.Start(t, "addon-deploy")
	f.set(`values: {edition: two}`)
	f.generated("edition", "two")
	current.Stop(t)
	record, position := harness.Get[corev1.Secret](t, f.Hub, f.record()), f.position()

	f.keepsWork(func() {
		stale.Thaw()
		stale.WaitLog(t, "old news", f.name)
	})
	harness.Check(t, equal(record, harness.Get[corev1.Secret](t, f.Hub, f.record())))
	harness.Check(t, equal(position, f.position()))
	f.waitRan(ran, "migrate")
}

func TestGoingBackFromARevisionThatWasNeverSent(t *testing.T) {
	f := newLiveFixture(t)
	f.deploy(generating.With(files{
		"templates/hooks.yaml": job("migrate", "pre-upgrade", 0),
		"templates/large.yaml": configMap("large", `filler: "{{ if .Values.large }}{{ repeat 600000 "x" }}{{ end }}"`),
	}), "values: {edition: one}")
	f.waitCompleted()
	first := f.generated("edition", "one")

	f.set(`values: {migrate: broken}`)
	f.waitRefused("/migrate failed")
	f.set(`values: {migrate: null, large: true}`)
	f.waitRefused("a work holds at most")
	f.set(`values: {large: null}`)
	f.waitCompleted()
	harness.Check(t, equal(first, f.generated("edition", "one")))

	f.set(`values: {edition: two}`)
	f.generated("edition", "two")
	f.set(`values: {edition: one}`)
	if f.generated("edition", "one")["password"] == first["password"] {
		t.Error("a password that was replaced on the cluster has come back")
	}
}

func TestDeletingTheRecordDuringAnUpgradeInstallsNothing(t *testing.T) {
	f := newLiveFixture(t)
	ran := f.watchJobs()
	f.deploy(appChart.With(files{"templates/hooks.yaml": job("seed", "pre-install", 0) + job("migrate", "pre-upgrade", 0)}), "")
	f.waitCompleted()
	f.set(`values: {migrate: broken}`)
	f.waitRefused("/migrate failed")
	f.Hub.Delete(t, f.record())
	f.waitRan(ran, "seed migrate migrate")
}

func TestCertificateRequestRecordsNothingDuringAPause(t *testing.T) {
	c := harness.Hub(t).Join(t, nil)
	f := join(t, c, nil)
	f.deploy(generating, "")
	f.Hub.Patch(t, ref.To(addonAPI, "ClusterManagementAddOn", "", f.name), `metadata: {annotations: {pennant.dev/managed: "true", pennant.dev/paused: "true"}}`)
	f.Hub.PatchStatus(t, f.addon(), `status: {configReferences: [{group: pennant.dev, resource: addoncharts, name: %s, desiredConfig: {name: %[1]s, specHash: ""}}]}`, f.name)
	_, key, err := ed25519.GenerateKey(nil)
	harness.Check(t, err)
	request, err := cert.MakeCSR(key, &pkix.Name{CommonName: "agent"}, nil, nil)
	harness.Check(t, err)
	f.Hub.Apply(t, `{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest,
  metadata: {name: addon-%s, labels: {open-cluster-management.io/addon-name: %[1]s, open-cluster-management.io/cluster-name: %s}},
  spec: {signerName: example.com/agents, usages: [client auth], request: %s}}`, f.name, f.Name, base64.StdEncoding.EncodeToString(request))

	f.Hub.Start(t, "addon-deploy", harness.Mode("beside-ocm"), harness.Args("--registration"), harness.Values("registration.enabled=true"))
	f.wait(f.chart(), "Ready", "True", "Stored")
	f.wait(f.addon(), "pennant.dev/Paused", "True", "")
	harness.Consistently(t, window, func() error { return f.Hub.CheckGone(t.Context(), f.record()) })
}
