package pods

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// TestLifecycle takes Pennant, a release for each service, from install to uninstall.
func TestLifecycle(t *testing.T) {
	s := newScenario(t)
	step(t, "install", s.installEach)
	step(t, "deliver an add-on and run its pre-delete hook", s.deliverAndRemove)
	step(t, "while status changes", func(t *testing.T) {
		s.applyFile(t, "testdata/steady.yaml", "testdata/changing.yaml")
		s.joinClusterSet(t)
		churn := s.startChurn(t)
		disturb := func(name, service string, change func(t *testing.T, service string)) {
			step(t, name+" "+service, func(t *testing.T) {
				s.restartsOnly(t, []string{service}, func() {
					change(t, service)
					churn.keepsFlowing(t)
				})
			})
		}
		for _, service := range services {
			disturb("upgrade", service, s.upgrade)
		}
		disturb("roll back", "work-status", s.rollBack)
		disturb("scale", "addon-deploy", func(t *testing.T, service string) {
			s.scale(t, service, 3)
			churn.keepsFlowing(t)
			s.scale(t, service, 1)
		})
		disturb("break", "work-apply", func(t *testing.T, service string) {
			s.upgradeToBroken(t, service, func() { churn.keepsFlowing(t) })
		})
	})
	step(t, "uninstall", s.uninstallUnderWorkload)
}

// step ends the test if it fails, as each builds on the last.
func step(t *testing.T, name string, run func(*testing.T)) {
	t.Helper()
	if !t.Run(name, run) {
		t.FailNow()
	}
}

func (s *scenario) deliverAndRemove(t *testing.T) {
	s.applyFile(t, "testdata/steady.yaml")
	s.WaitCondition(t, ref.Addon(s.cluster, "steady"), "Available", "True", "ProbeAvailable")
	s.WaitCondition(t, ref.Addon(s.cluster, "steady-lease"), "Available", "True", "ManagedClusterAddOnLeaseUpdated")
	s.awaitRenewals(t, time.Second)

	proof := ref.ConfigMap(addonNamespace, "steady-farewell")
	harness.Check(t, s.CheckGone(t.Context(), proof))
	s.Delete(t, ref.Addon(s.cluster, "steady"))
	s.WaitGone(t, ref.Addon(s.cluster, "steady"))
	if pod := harness.Get[corev1.ConfigMap](t, s.Server, proof).Data["pod"]; !strings.HasPrefix(pod, "steady-farewell-") {
		t.Errorf("%s was written by %q, not by the hook's pod", proof, pod)
	}

	s.WaitGone(t, ref.Work(s.cluster, "addon-steady-deploy-0"))
	s.WaitGone(t, ref.Work(s.cluster, "addon-steady-pre-delete"))
	s.awaitNoPods(t, addonNamespace, nameLabel+"=steady")
}

// awaitRenewals waits until the add-on's pod has gone on renewing its Lease for a while.
func (s *scenario) awaitRenewals(t *testing.T, span time.Duration) {
	t.Helper()
	until := time.Now().Add(span)
	harness.WaitFor(t, s.Server, ref.Lease(addonNamespace, "steady-lease"), func(lease *coordinationv1.Lease) error {
		if !lease.Spec.RenewTime.After(until) {
			return errors.New("it is not renewed")
		}
		return nil
	})
}

func (s *scenario) upgrade(t *testing.T, service string) {
	s.helm.Run(t, "upgrade", service, next.chart(t, service), "--reset-then-reuse-values")
	s.awaitRollout(t, service, next, 1)
}

func (s *scenario) rollBack(t *testing.T, service string) {
	s.helm.Run(t, "rollback", service)
	s.awaitRollout(t, service, current, 1)
}

// scale also waits until every replica knows of all the others.
func (s *scenario) scale(t *testing.T, service string, replicas int) {
	harness.Check(t, s.Client.Patch(t.Context(), ref.Deployment(s.namespace, service), fmt.Sprintf("spec: {replicas: %d}", replicas), "scale"))
	members := fmt.Sprintf("\npennant_shard_members %d\n", replicas)
	for _, pod := range s.awaitRollout(t, service, next, replicas) {
		harness.Eventually(t, func() error {
			metrics, err := call(t.Context(), http.MethodGet, pod, "/metrics")
			if err == nil && !strings.Contains(metrics, members) {
				err = fmt.Errorf("pod %s does not report %q", pod.Name, members)
			}
			return err
		})
	}
}

// upgradeToBroken tries an image that crashes and one that does not exist, and then rolls back.
func (s *scenario) upgradeToBroken(t *testing.T, service string, serves func()) {
	old := s.awaitRollout(t, service, next, 1)[0]
	harness.Check(t, s.node.Tag(t.Context(), probeImage, "localhost/pennant/"+service+":crashes"))
	for _, broken := range []struct {
		tag   string
		shows func(corev1.ContainerStatus) bool
	}{
		{"crashes", func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }},
		{"missing", func(c corev1.ContainerStatus) bool {
			return c.State.Waiting != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff"}, c.State.Waiting.Reason)
		}},
	} {
		s.helm.Run(t, "upgrade", service, next.chart(t, service), "--reset-then-reuse-values", "--set", "image.tag="+broken.tag)
		harness.Eventually(t, func() error {
			pods, err := s.podsOf(t.Context(), s.namespace, service)
			if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return slices.ContainsFunc(pod.Status.ContainerStatuses, broken.shows) }) {
				return nil
			}
			return errors.Join(err, fmt.Errorf("no pod shows yet that its image %s", broken.tag))
		})
		serves()
		s.helm.Run(t, "rollback", service)
		now := s.awaitRollout(t, service, next, 1)[0]
		if before, after := old.Status.ContainerStatuses[0].ContainerID, now.Status.ContainerStatuses[0].ContainerID; before != after {
			t.Fatalf("the old container %s gave way to %s", before, after)
		}
	}
}

func (s *scenario) uninstallUnderWorkload(t *testing.T) {
	s.restartsOnly(t, services, func() {
		s.uninstall(t)
		// Time enough for the garbage collector to act on anything that went.
		s.awaitRenewals(t, 5*time.Second)
	})
	for _, kept := range []ref.Object{ref.Addon(s.cluster, "steady"), ref.Work(s.cluster, "addon-steady-deploy-0"), ref.To("v1", "Namespace", "", addonNamespace)} {
		if harness.Get[unstructured.Unstructured](t, s.Server, kept).GetDeletionTimestamp() != nil {
			t.Errorf("%s is being deleted", kept)
		}
	}
}

// joinClusterSet makes the cluster a member of a set that it leads itself, from the release's own examples.
func (s *scenario) joinClusterSet(t *testing.T) {
	examples := filepath.Join(current.dir, "examples", "clusterset")
	s.applyFile(t, filepath.Join(examples, "leader.yaml"))
	leader, err := s.AccessAs(t.Context(), "clusterset-leader", "member")
	harness.Check(t, err)
	member, err := os.ReadFile(filepath.Join(examples, "member.yaml"))
	harness.Check(t, err)
	s.Apply(t, strings.NewReplacer(
		"namespace: pennant", "namespace: "+s.namespace,
		"${CLUSTER_ID}", s.cluster,
		"${LEADER_SERVER}", leader.URL,
		"${LEADER_CA}", base64.StdEncoding.EncodeToString(leader.CA),
		"${LEADER_TOKEN}", leader.Token,
	).Replace(string(member)))
}
