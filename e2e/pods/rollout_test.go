package pods

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/played"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/libs/readiness"
)

// TestBadImageStopsAtTheCanary has the real node as its canary. The later wave's cluster is
// played, and counts the works that it is sent.
func TestBadImageStopsAtTheCanary(t *testing.T) {
	const name, namespace = "paced", "paced"
	s := newScenario(t)
	s.installEach(t)
	later := s.JoinAs(t, s.cluster+"-later", nil).Name
	s.Patch(t, ref.Cluster(s.cluster), `metadata: {labels: {ring: canary}}`)
	s.Patch(t, ref.Cluster(later), `spec: {leaseDurationSeconds: 3600}`)
	s.PatchStatus(t, ref.Cluster(later), `status: {conditions: [
  {type: ManagedClusterConditionAvailable, status: "True", reason: ManagedClusterAvailable, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`)
	var sent atomic.Int32
	played.Follow(t.Context(), s.Works, name, func(work *workv1.ManifestWork) {
		if work.Namespace == later {
			sent.Add(1)
			go func() { _ = played.Answer(t.Context(), s.Works, work, readiness.Ready) }() // A failure shows in the waits below.
		}
	})

	ship := func(image, mark string) {
		s.Put(t, fixtures.MakeTemplate(name, fixtures.MakeDeployment(namespace, name).Image(image).Env("MARK", mark)))
	}
	rollout := ref.To("pennant.dev/v1alpha1", "AddOnRollout", "", name)
	await := func(revision int64, phase v1alpha1.RolloutPhase, text string) {
		t.Helper()
		harness.WaitFor(t, s.Server, rollout, func(r *v1alpha1.AddOnRollout) error {
			if message := conditions.Get(r.Status.Conditions, v1alpha1.RolloutReady).Message; r.Status.Revision != revision || r.Status.Phase != phase || !strings.Contains(message, text) {
				return fmt.Errorf("revision %d is %s: %s", r.Status.Revision, r.Status.Phase, message)
			}
			return nil
		})
	}
	onlyPod := func() (pod string) {
		t.Helper()
		harness.Eventually(t, func() error {
			pods, err := s.Kube.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
			if err != nil || len(pods.Items) != 1 || !ready(pods.Items[0]) {
				return fmt.Errorf("there is not just one ready pod: %v, %w", pods, err)
			}
			pod = pods.Items[0].Status.ContainerStatuses[0].ContainerID
			return nil
		})
		return pod
	}
	s.Apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, namespace)
	ship(probeImage, "1")
	s.Put(t, fixtures.MakeDefinition(name).Template(name), fixtures.MakeAddOn(s.cluster, name), fixtures.MakeAddOn(later, name))
	s.WaitCondition(t, ref.Addon(s.cluster, name), "Progressing", "False", "Completed")
	first := onlyPod()
	s.Put(t, fixtures.MakeRollout(name, "{waves: [{name: canary, clusterSelector: ring=canary, soak: 3s}], progressDeadline: 30s}"))
	await(1, v1alpha1.PhaseComplete, "")

	ship("localhost/pennant/probe:typo", "2")
	await(2, v1alpha1.PhaseUndone, `cannot pull the image "localhost/pennant/probe:typo"`)
	image := harness.Get[appsv1.Deployment](t, s.Server, ref.Deployment(namespace, name)).Spec.Template.Spec.Containers[0].Image
	if pod := onlyPod(); image != probeImage || pod != first || sent.Load() != 1 {
		t.Errorf("the canary has the image %s and the container %s, was %s; the later wave was sent %d works", image, pod, first, sent.Load())
	}

	ship(probeImage, "3")
	await(3, v1alpha1.PhaseComplete, "")
	if pod := onlyPod(); pod == first || sent.Load() != 2 {
		t.Errorf("after the fix, the canary has the container %s, and the later wave was sent %d works", pod, sent.Load())
	}

	s.Delete(t, rollout)
	s.Delete(t, ref.Addon(s.cluster, name))
	s.Delete(t, ref.Addon(later, name))
	s.awaitNoPods(t, namespace, "")
}
