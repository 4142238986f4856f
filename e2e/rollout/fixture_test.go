// Package rollout_test rolls add-ons out in waves, through addon-deploy and addon-rollout
// on a real hub. In most tests, the test plays the clusters' agents.
package rollout_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/played"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/readiness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	// home is the services' namespace.
	home = "pennant"
	// window is how long a test watches for something that must not happen.
	window = time.Second

	twoWaves = "waves: [{name: canary, clusterSelector: ring=c}, {name: prod, clusterSelector: ring=p}]"
)

// fleet is one add-on on some clusters. Each has a short name, such as "c1", whose first
// letter is its label "ring". The add-on and all that defines it have one name.
type fleet struct {
	t        *testing.T
	hub      *harness.Server
	name     string
	clusters []string

	mu sync.Mutex
	// real is the cluster, if any, whose agents are not played.
	real string
	// had lists each release that a cluster's work has held.
	had map[string][]string
}

func newFleet(t *testing.T, clusters ...string) *fleet {
	t.Helper()
	t.Parallel()
	hub := harness.Hub(t)
	hub.Shared(t, "addon-deploy")
	hub.Shared(t, "addon-rollout")
	return fleetOn(t, hub, clusters...)
}

// fleetOn starts no service. Its played agents fail a release that starts with "bad",
// leave one that starts with "slow" to the test, and apply any other.
func fleetOn(t *testing.T, hub *harness.Server, clusters ...string) *fleet {
	t.Helper()
	f := &fleet{t: t, hub: hub, name: harness.Name(t), had: map[string][]string{}}
	played.Follow(t.Context(), hub.Works, f.name, func(work *workv1.ManifestWork) {
		f.mu.Lock()
		defer f.mu.Unlock()
		cluster := strings.TrimPrefix(work.Namespace, f.name+"-")
		f.had[cluster] = append(f.had[cluster], releaseIn(work))
		if !strings.HasPrefix(releaseIn(work), "slow") && cluster != f.real {
			go f.answer(work)
		}
	})
	for _, cluster := range clusters {
		f.join(cluster, nil)
	}
	return f
}

var release = regexp.MustCompile(`release-([\w.]+)`)

func releaseIn(work *workv1.ManifestWork) string {
	for _, manifest := range work.Spec.Workload.Manifests {
		if match := release.FindSubmatch(manifest.Raw); match != nil {
			return string(match[1])
		}
	}
	return ""
}

func (f *fleet) answer(work *workv1.ManifestWork) {
	report := readiness.Ready
	if strings.HasPrefix(releaseIn(work), "bad") {
		report = played.BadImage
	}
	// A work may be gone by now. Any other failure shows in what the test waits for.
	_ = played.Answer(context.Background(), f.hub.Works, work, report)
}

func (f *fleet) full(cluster string) string { return f.name + "-" + cluster }

func (f *fleet) join(cluster string, managed *harness.Server) *harness.Cluster {
	f.t.Helper()
	if managed != nil {
		f.mu.Lock()
		f.real = cluster
		f.mu.Unlock()
	}
	c := f.hub.JoinAs(f.t, f.full(cluster), managed)
	f.hub.Patch(f.t, ref.Cluster(c.Name), `metadata: {labels: {ring: %s}}`, cluster[:1])
	f.setAvailable(cluster, "True")
	f.hub.Put(f.t, fixtures.MakeAddOn(c.Name, f.name))
	f.clusters = append(f.clusters, cluster)
	return c
}

func (f *fleet) setAvailable(cluster, status string) {
	f.t.Helper()
	f.hub.PatchStatus(f.t, ref.Cluster(f.full(cluster)), `status: {version: {kubernetes: v1.33.0}, conditions: [
  {type: ManagedClusterConditionAvailable, status: %q, reason: ManagedClusterPlayed, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`, status)
}

func (f *fleet) own(kind string) ref.Object { return ref.To("pennant.dev/v1alpha1", kind, "", f.name) }

func (f *fleet) revision(number int64) ref.Object {
	return ref.To("pennant.dev/v1alpha1", "AddOnRevision", "", v1alpha1.RevisionName(f.name, number))
}

func (f *fleet) addon(cluster string) ref.Object { return ref.Addon(f.full(cluster), f.name) }

func (f *fleet) work(cluster string) ref.Object {
	return ref.Work(f.full(cluster), "addon-"+f.name+"-deploy-0")
}

// edit changes the template in place.
func (f *fleet) edit(release string) {
	f.t.Helper()
	f.hub.Put(f.t, fixtures.MakeTemplate(f.name, fixtures.MakeConfigMap("ns", "settings").Data("is", "release-"+release)))
}

// start installs release 1 from a template, and then adds a rollout.
func (f *fleet) start(spec string) {
	f.t.Helper()
	f.edit("1")
	f.hub.Put(f.t, fixtures.MakeDefinition(f.name).Template(f.name))
	f.adopt(spec)
}

func (f *fleet) adopt(spec string) {
	f.t.Helper()
	for _, cluster := range f.clusters {
		f.hub.WaitCondition(f.t, f.addon(cluster), "pennant.dev/Arrived", "True", "")
	}
	f.pace(spec)
	f.await(1, v1alpha1.PhaseComplete)
	f.hub.WaitCondition(f.t, f.own("AddOnRollout"), v1alpha1.RolloutEnforced, "True", "")
}

func (f *fleet) pace(spec string) {
	f.t.Helper()
	f.hub.Put(f.t, fixtures.MakeRollout(f.name, "{"+spec+"}"))
}

// await waits for a revision to be in a phase, with each of some texts in its message.
func (f *fleet) await(revision int64, phase v1alpha1.RolloutPhase, texts ...string) v1alpha1.AddOnRolloutStatus {
	f.t.Helper()
	return harness.WaitFor(f.t, f.hub, f.own("AddOnRollout"), func(r *v1alpha1.AddOnRollout) error {
		message := conditions.Get(r.Status.Conditions, v1alpha1.RolloutReady).Message
		if r.Status.Revision != revision || r.Status.Phase != phase || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(message, text) }) {
			return fmt.Errorf("revision %d is %s: %s", r.Status.Revision, r.Status.Phase, message)
		}
		return nil
	}).Status
}

// checkHad compares every release that each cluster has had, written as "c1:1,2 p1:1".
func (f *fleet) checkHad(want string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var got []string
	for _, cluster := range f.clusters {
		got = append(got, cluster+":"+strings.Join(f.had[cluster], ","))
	}
	if strings.Join(got, " ") != want {
		return fmt.Errorf("the clusters have had %q, want %q", strings.Join(got, " "), want)
	}
	return nil
}

func (f *fleet) have(want string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error { return f.checkHad(want) })
}

// keep is have, and then nothing more for a while.
func (f *fleet) keep(want string) {
	f.t.Helper()
	f.have(want)
	harness.Consistently(f.t, window, func() error { return f.checkHad(want) })
}

func (f *fleet) approve(waves string) {
	f.t.Helper()
	status := harness.Get[v1alpha1.AddOnRollout](f.t, f.hub, f.own("AddOnRollout")).Status
	f.hub.Apply(f.t, `{apiVersion: pennant.dev/v1alpha1, kind: AddOnApproval, metadata: {name: %s}, spec: {revision: %d, attempt: %d, waves: [%s]}}`,
		f.name, status.Revision, status.Attempt, waves)
}
