package cli_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/plugin"
)

func TestRolloutAndTheBrake(t *testing.T) {
	t.Parallel()
	hub, addon := sharedHub(t), harness.Name(t)
	// The clusters share an API server. A hub address each keeps their records of one work apart.
	a, b := join(t, hub).online(), join(t, hub).online(harness.Proxied())
	wantImage := func(m *member, want string) {
		t.Helper()
		if got := harness.Get[appsv1.Deployment](t, m.Managed, ref.Deployment(a.Name, m.Name)).Spec.Template.Spec.Containers[0].Image; got != want {
			t.Fatalf("%s runs %s, want %s", m.Name, got, want)
		}
	}
	release := func(image, state string) {
		hub.Put(t, template(addon, a.Name, deployment("agent", image, state).Merge(`metadata: {name: "{{CLUSTER_NAME}}"}`)))
	}
	follow := []string{"rollout", "status", addon, "--timeout=90s"}

	release("v1", "")
	hub.Put(t, definition(addon, "test in ("+a.Name+","+b.Name+")"))
	a.Run(follow...).Want(0, "2/2 clusters", "up to date and available")
	wantImage(a, "v1")
	wantImage(b, "v1")

	// One cluster is held back, and named.
	a.Run("pause", b.Name+"/"+addon).Want(0, addon+" paused on "+b.Name)
	a.Run("pause", addon, "-l", "test="+b.Name).Want(0, "already paused on "+b.Name)
	hub.WaitCondition(t, ref.Addon(b.Name, addon), "pennant.dev/Paused", "True", "")
	a.Run("status", addon, "-l", "test="+b.Name).Want(0, "PAUSED", addon+" on "+b.Name)
	release("v2", "")
	a.Run(follow...).Want(1, "1/2 clusters, 1 failed", "Paused  "+b.Name)
	wantImage(a, "v2")
	wantImage(b, "v1")
	a.Run("diff", addon).Want(1, "would change on 1 of 2 clusters", "It is paused on "+b.Name)
	a.Run("resume", addon).Want(0, "was not paused on every cluster", "still paused on "+b.Name)
	a.Run("resume", b.Name+"/"+addon).Want(0, "resumed")
	a.Run(follow...).Want(0)
	wantImage(b, "v2")

	// The fleet's brake.
	a.Run("pause", addon).Want(0, "paused on every cluster")
	for _, m := range []*member{a, b} {
		hub.WaitCondition(t, ref.Addon(m.Name, addon), "pennant.dev/Paused", "True", "")
	}
	generation := func() int64 {
		return harness.Get[metav1.PartialObjectMetadata](t, hub, deployWork(a.Name, addon)).Generation
	}
	before := generation()
	release("v3", "broken")
	a.Run(follow...).Want(1, "2 failed")
	if generation() != before {
		t.Error("a paused add-on's work was written")
	}

	// Pods that never get ready use up the time.
	a.Run("resume", addon).Want(0)
	for _, m := range []*member{a, b} {
		hub.WaitCondition(t, ref.Addon(m.Name, addon), "Available", "False", "")
	}
	type laggard struct{ Cluster, Reason string }
	type report struct {
		Result      string
		Total, Done int
		Waiting     []laggard
	}
	got := plugin.Decode[report](a.Eventually([]string{"rollout", "status", addon, "--timeout=3s", "-o", "json"}, 3, "timed out after 3s", "waiting"))
	if diff := cmp.Diff(report{"Progressing", 2, 0, []laggard{{a.Name, "ProbeUnavailable"}, {b.Name, "ProbeUnavailable"}}}, got, cmpopts.SortSlices(func(x, y laggard) bool { return x.Cluster < y.Cluster })); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	// A refusal ends it early, and the fix is not judged by the fault before it.
	hub.Put(t, template(addon, a.Name, deployment("Not_Valid", "v4", "")))
	a.Run(follow...).Want(1, "2 failed", "AddonManifestAppliedFailed", a.Name, b.Name)
	release("v5", "")
	a.Run(follow...).Want(0)
	wantImage(a, "v5")
}
