// Package ui_test uses the page of "kubectl pennant ui" in a real Chromium, on a real hub
// with addon-deploy and addon-rollout. The tests play the clusters' agents.
package ui_test

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/played"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/readiness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// plugin is a running "kubectl pennant ui".
type plugin struct {
	*process.Process
	url string
}

var printedAddress = regexp.MustCompile(`(?m)^http://127\.0\.0\.1:\d+/[a-z0-9]{26,}/$`)

func start(t *testing.T, access devfleet.Access, args ...string) *process.Process {
	t.Helper()
	binary, err := harness.Fleet(t).Binary("kubectl-pennant")
	harness.Check(t, err)
	dir := t.TempDir()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	harness.Check(t, access.WriteKubeconfig(kubeconfig))
	running, err := process.Command{Path: binary, Args: append(args, "--kubeconfig", kubeconfig), LogFile: filepath.Join(dir, "log")}.Start()
	harness.Check(t, err)
	t.Cleanup(running.Kill)
	return running
}

func serve(t *testing.T, access devfleet.Access, args ...string) plugin {
	t.Helper()
	p := plugin{Process: start(t, access, append([]string{"ui"}, args...)...)}
	harness.Eventually(t, func() error {
		if p.url = printedAddress.FindString(p.Logs()); p.url == "" {
			return fmt.Errorf("no address in: %s", p.Logs())
		}
		return nil
	})
	return p
}

// addOn is installed on three clusters, which are named after it. The first is its canary.
type addOn struct {
	t        *testing.T
	hub      *harness.Server
	name     string
	clusters []string
}

// install rolls version 1.0 out. Its played agents fail a version that starts with "bad".
func install(t *testing.T, name string) *addOn {
	t.Helper()
	a := &addOn{t: t, hub: harness.Hub(t), name: name}
	a.hub.Shared(t, "addon-deploy")
	a.hub.Shared(t, "addon-rollout")
	played.Follow(t.Context(), a.hub.Works, name, func(work *workv1.ManifestWork) {
		report := readiness.Ready
		if slices.ContainsFunc(work.Spec.Workload.Manifests, func(m workv1.Manifest) bool { return bytes.Contains(m.Raw, []byte("agent:bad")) }) {
			report = played.BadImage
		}
		// A failure shows in what the test waits for.
		go func() { _ = played.Answer(context.Background(), a.hub.Works, work, report) }()
	})
	a.edit("1.0")
	a.hub.Put(t, fixtures.MakeDefinition(name).Template(name))
	for i, ring := range []string{"canary", "prod", "prod"} {
		cluster := a.hub.JoinAs(t, fmt.Sprint(name, "-", ring, i), nil).Name
		a.hub.Patch(t, ref.Cluster(cluster), `metadata: {labels: {ring: %s}}`, ring)
		a.report(cluster, "True", "")
		a.hub.Put(t, fixtures.MakeAddOn(cluster, name))
		a.clusters = append(a.clusters, cluster)
	}
	for _, cluster := range a.clusters {
		a.hub.WaitCondition(t, ref.Addon(cluster, name), "pennant.dev/Arrived", "True", "")
	}
	return a
}

// pace gives the add-on a rollout, which halts on a failure.
func (a *addOn) pace() {
	a.t.Helper()
	a.hub.Put(a.t, fixtures.MakeRollout(a.name, `{onFailure: Halt, waves: [{name: canary, clusterSelector: ring=canary}, {name: prod, approval: Manual}]}`))
	a.await(1, v1alpha1.PhaseComplete)
	a.hub.WaitCondition(a.t, a.rollout(), v1alpha1.RolloutEnforced, "True", "")
}

func (a *addOn) report(cluster, available, message string) {
	a.t.Helper()
	a.hub.PatchStatus(a.t, ref.Cluster(cluster), `status: {version: {kubernetes: v1.33.0}, conditions: [
  {type: ManagedClusterConditionAvailable, status: %q, reason: ManagedClusterPlayed, message: %q, lastTransitionTime: "2026-01-01T00:00:00Z"}]}`, available, message)
}

// edit changes the image, and the value of a Secret.
func (a *addOn) edit(version string) {
	a.t.Helper()
	a.hub.Put(a.t, fixtures.MakeTemplate(a.name,
		fixtures.MakeDeployment("apps", "agent").Image("agent:"+version), fixtures.MakeSecret("apps", "login").StringData("password", "swordfish-"+version)))
}

func (a *addOn) rollout() ref.Object {
	return ref.To("pennant.dev/v1alpha1", "AddOnRollout", "", a.name)
}

func (a *addOn) await(revision int64, phase v1alpha1.RolloutPhase) {
	a.t.Helper()
	harness.WaitFor(a.t, a.hub, a.rollout(), func(r *v1alpha1.AddOnRollout) error {
		if r.Status.Revision != revision || r.Status.Phase != phase {
			return fmt.Errorf("revision %d is %s", r.Status.Revision, r.Status.Phase)
		}
		return nil
	})
}

// row selects a cluster's row in the grid.
func row(cluster string) string { return fmt.Sprintf(`[id="row:%s"]`, cluster) }
