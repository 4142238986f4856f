package health_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestVerdictFollowsTheLease(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	c.Start(t, "addon-lease")
	addon, lease := newAddon(t, c, "logs", graceAnnotation, "2s"), ref.Lease(c.Name, "logs")

	got := c.Hub.WaitCondition(t, addon, "Available", "Unknown", leaseNotFound)
	equal(t, "message", "The status of logs add-on is unknown.", got.Message)
	changes := record(t, c.Hub, addon)

	c.Managed.Apply(t, `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: %s, name: logs}}`, c.Name)
	got = c.Hub.WaitCondition(t, addon, "Available", "False", leaseStopped)
	equal(t, "message without a renewTime", "logs add-on is not available.", got.Message)

	renewed := time.Now()
	renew(t, c.Managed, lease, 0)
	changes.is(t, "Unknown", "False", "True")
	changes.is(t, "Unknown", "False", "True", "False")
	if early := 2*time.Second - time.Since(renewed); early > 0 {
		t.Errorf("the Lease expired %v early", early)
	}

	c.Hub.Patch(t, addon, `metadata: {annotations: {%s: 1h}}`, graceAnnotation)
	got = c.Hub.WaitCondition(t, addon, "Available", "True", leaseUpdated)
	equal(t, "message", "logs add-on is available.", got.Message)
	equal(t, "observedGeneration", 0, got.ObservedGeneration)

	c.Managed.Delete(t, lease)
	c.Hub.WaitCondition(t, addon, "Available", "Unknown", leaseNotFound)
	event := waitEvent(t, c, addon, "Normal", "ManagedClusterAddOnStatusUpdated")
	equal(t, "Event", `update managed cluster addon "logs" available condition to "True" with its lease "`+c.Name+`"/"logs" status`, event.Note)
}

func TestGraceFlagAndBadAnnotation(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	c.Start(t, "addon-lease", harness.Args("--lease-grace=1s"))
	renew(t, c.Managed, ref.Lease(c.Name, "logs"), 0)
	addon := newAddon(t, c, "logs", graceAnnotation, "forever")

	got := c.Hub.WaitCondition(t, addon, "Available", "False", leaseStopped)
	if !strings.Contains(got.Message, graceAnnotation+` is ignored: "forever" is not a duration`) {
		t.Errorf("message = %q", got.Message)
	}

	refused := c.Start(t, "addon-lease", harness.Args("--lease-grace=0s"), harness.NoWait())
	equal(t, "exit code", 2, refused.WaitExit(t))
	refused.WaitLog(t, "--lease-grace", "from 1s to 24h")
}

func TestOthersStatusIsKept(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	customized, checked := newAddon(t, c, "customized"), newAddon(t, c, "checked")
	c.Hub.PatchStatus(t, customized, `status: {healthCheck: {mode: Customized}}`)
	c.Hub.PatchStatus(t, checked, `
status:
  addOnMeta: {displayName: Checked}
  conditions:
  - {type: Progressing, status: "False", reason: Completed, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  - {type: Available, status: "True", reason: Stale, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  - {type: Configured, status: "True", reason: Done, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}`)
	before := harness.Get[addonv1alpha1.ManagedClusterAddOn](t, c.Hub, checked).Status

	agent := c.Start(t, "addon-lease", harness.Proxied())
	before.Conditions[1] = c.Hub.WaitCondition(t, checked, "Available", "Unknown", leaseNotFound)
	equal(t, "status", before, harness.Get[addonv1alpha1.ManagedClusterAddOn](t, c.Hub, checked).Status)
	equal(t, "writes to the Customized add-on", 0, agent.HubProxy.Count(addonStatus, proxy.Name("customized")))

	c.Hub.PatchStatus(t, customized, `status: {healthCheck: {mode: Lease}}`)
	c.Hub.WaitCondition(t, customized, "Available", "Unknown", leaseNotFound)
}

func TestRetryResolvesTheNamespaceAgain(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	agent := c.Start(t, "addon-lease", harness.Proxied())
	moved := c.Managed.NewNamespace(t)
	renew(t, c.Managed, ref.Lease(c.Name, "logs"), -time.Hour)
	renew(t, c.Managed, ref.Lease(moved, "logs"), 0)

	heal := agent.HubProxy.Inject(proxy.Fail(http.StatusConflict), addonStatus)
	addon := newAddon(t, c, "logs")
	changes := record(t, c.Hub, addon)
	waitRequests(t, agent.HubProxy, 2, addonStatus)
	c.Hub.PatchStatus(t, addon, `status: {namespace: %s}`, moved)
	heal()

	changes.is(t, "", "True")
}
