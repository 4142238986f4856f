package cli_test

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/plugin"
	"pennant.dev/pennant/libs/fixtures"
)

type explanation struct {
	Cause  struct{ Kind, Subject, State string }
	Traces struct{ LastChange string }
}

// wantCause waits until why blames a link, for programs and for people.
func (m *member) wantCause(t *testing.T, addon, kind, subject, state string, texts ...string) {
	t.Helper()
	u, args := plugin.Admin(t, m.Hub), []string{"why", m.Name + "/" + addon}
	harness.Eventually(t, func() error {
		r := u.Run(append(args, "-o", "json")...)
		if err := r.Check(1); err != nil {
			return err
		}
		if cause := plugin.Decode[explanation](r).Cause; cause.Kind != kind || cause.Subject != subject || cause.State != state {
			return fmt.Errorf("the cause is %+v in:\n%s", cause, r.Stdout)
		}
		return nil
	})
	u.Eventually(args, 1, append(texts, "▶", "What to try")...)
}

// A lost cluster is in TestUnjoinOfAClusterThatIsGone.
func TestWhyFindsTheFirstBrokenLink(t *testing.T) {
	t.Parallel()
	m := join(t, sharedHub(t)).online()
	scenario := func(name string, run func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t)
		})
	}

	scenario("nothing", func(t *testing.T) {
		addon := m.installed(t, configMap("fine", "a"), deployment("fine", "v1", ""))
		plugin.Admin(t, m.Hub).Eventually([]string{"why", m.Name + "/" + addon}, 0, "is available", "addontemplates "+addon, "has 1 of 1 pods ready").Lacks("▶", "✗")
	})
	scenario("missing template", func(t *testing.T) {
		addon := harness.Name(t)
		m.Hub.Put(t, definition(addon, "test="+m.Name))
		m.wantCause(t, addon, "Config", "addontemplates "+addon, "Broken", "is not found", "kubectl get addontemplates")
	})
	scenario("render error", func(t *testing.T) {
		addon := m.install(t, configMap("typed", "{{CLUSTER_NAME|int}}"))
		m.wantCause(t, addon, "Render", "", "Broken", "CLUSTER_NAME", "kubectl pennant render")
	})
	scenario("refused manifest", func(t *testing.T) {
		addon := m.install(t, configMap("accepted", "a"), configMap("Not_Valid", "a"))
		m.wantCause(t, addon, "Object", "ConfigMap "+m.Name+"/Not_Valid", "Broken", "was refused", "RFC 1123")
	})
	scenario("no ready pods", func(t *testing.T) {
		addon := m.install(t, deployment("ready", "v1", ""), deployment("crashing", "v1", "broken"))
		m.wantCause(t, addon, "Object", "Deployment "+m.Name+"/crashing", "Broken", "has 0 of 1 pods ready", "kubectl describe deployment/crashing")
	})
	scenario("an old pod still serves", func(t *testing.T) {
		addon := m.install(t, deployment("stalled", "v1", "ignored"))
		m.Managed.WaitExists(t, ref.Deployment(m.Name, "stalled"))
		m.Managed.PatchStatus(t, ref.Deployment(m.Name, "stalled"), "status: {observedGeneration: 1, replicas: 2, updatedReplicas: 1, readyReplicas: 1}")
		m.wantCause(t, addon, "Object", "Deployment "+m.Name+"/stalled", "Waiting", "shows as available", "has not taken over")
	})
	scenario("paused object", func(t *testing.T) {
		addon := m.installed(t, configMap("held", "a"))
		m.Managed.Patch(t, ref.ConfigMap(m.Name, "held"), `metadata: {annotations: {pennant.dev/paused: "true"}}`)
		m.wantCause(t, addon, "Object", "ConfigMap "+m.Name+"/held", "Broken", "is paused on the cluster", "pennant.dev/paused-")
	})
	scenario("missing and expired Lease", func(t *testing.T) {
		addon := harness.Name(t)
		m.Hub.Put(t, fixtures.MakeAddOn(m.Name, addon).Annotation("pennant.dev/lease-grace", "5s").InstallNamespace(m.Name))
		m.wantCause(t, addon, "Lease", m.Name+"/"+addon, "Broken", "does not exist", "spec.installNamespace")

		m.Managed.Put(t, fixtures.MakeLease(m.Name, addon, time.Now()))
		m.Hub.WaitCondition(t, ref.Addon(m.Name, addon), "Available", "False", "")
		m.wantCause(t, addon, "Lease", m.Name+"/"+addon, "Broken", "expired", "stopped renewing")

		// addon-lease wrote last, so the trace is known. After anyone else's write, it is not.
		traceID := func() string {
			return plugin.Decode[explanation](plugin.Admin(t, m.Hub).Run("why", m.Name+"/"+addon, "-o", "json")).Traces.LastChange
		}
		written := harness.Get[metav1.PartialObjectMetadata](t, m.Hub, ref.Addon(m.Name, addon))
		if sum := sha256.Sum256([]byte(string(written.UID) + "/" + written.ResourceVersion)); traceID() != fmt.Sprintf("%x", sum[:16]) {
			t.Errorf("the trace ID is %q, want %x", traceID(), sum[:16])
		}
		m.Hub.Patch(t, ref.Addon(m.Name, addon), "metadata: {labels: {touched: by-hand}}")
		if id := traceID(); id != "" {
			t.Errorf("the trace ID is %q after a write by hand", id)
		}
	})
	scenario("stuck hook", func(t *testing.T) {
		addon := m.installed(t, configMap("hooked", "a"), hook("failing", "broken"))
		m.Hub.Delete(t, ref.Addon(m.Name, addon))
		m.wantCause(t, addon, "Object", "Job "+m.Name+"/failing", "Broken", "is being deleted", "kubectl logs job/failing", "pennant.dev/skip-pre-delete=true")
	})
}

func TestWhyNamesAnAgentThatIsNotRunning(t *testing.T) {
	t.Parallel()
	m := join(t, sharedHub(t)).online()
	addon := m.installed(t, configMap("settings", "a"))

	m.agents["work-apply"].Stop(t)
	m.Hub.Put(t, template(addon, m.Name, configMap("settings", "b")))
	m.wantCause(t, addon, "Work", deployWork(m.Name, addon).Name, "Waiting", "has not been applied", "name=work-apply")

	m.agents["work-status"].Stop(t)
	m.wantCause(t, addon, "Service", "work-status", "Broken", "is not running on "+m.Name, "name=work-status")
	m.Run("status", "-l", "test="+m.Name).Want(1, "NoLiveReplica")
}
