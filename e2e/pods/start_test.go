package pods

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// TestGettingStarted follows docs/tutorial.md, but joins with "join", with the
// hub as its own managed cluster. The kubelet that updates a Secret and the garbage collector
// are real here, so it also rotates a credential and detaches.
func TestGettingStarted(t *testing.T) {
	s := newScenario(t)
	pennant := func(wantCode int, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), filepath.Join(stage, "installed", "bin", "kubectl-pennant"), append(args, "--kubeconfig", s.Kubeconfig)...)
		output, err := cmd.CombinedOutput()
		t.Logf("$ kubectl pennant %s\n%s", strings.Join(args, " "), output)
		if cmd.ProcessState.ExitCode() != wantCode {
			t.Fatalf("got %v, want exit code %d", err, wantCode)
		}
	}
	timeout := "--timeout=" + harness.Timeout.String()
	join := []string{"join", s.cluster, "--managed-kubeconfig", s.Kubeconfig, "-n", s.namespace, "--labels", "env=dev"}

	s.helm.Run(t, "install", "pennant-hub", current.chart(t, "pennant-hub"), "--set", "global.mode=standalone", "--wait", timeout)
	pennant(0, join...)
	s.helm.Run(t, "upgrade", "--install", "pennant-agent", current.chart(t, "pennant-agent"), "--set", "global.mode=standalone,global.clusterName="+s.cluster)
	pennant(0, append(join, "--wait", timeout)...)
	s.awaitServices(t)

	// The node can pull no image, so the probe stands in for busybox.
	example, err := os.ReadFile(filepath.Join(current.dir, "examples", "hello", "addon.yaml"))
	harness.Check(t, err)
	working := regexp.MustCompile(`image: busybox.*\n( *)command: .*`).ReplaceAllString(string(example), "image: localhost/pennant/probe:test\n${1}args: [serve]")
	definition := ref.To("addon.open-cluster-management.io/v1alpha1", "ClusterManagementAddOn", "", "hello")
	s.Apply(t, working)
	s.Patch(t, definition, "metadata: {annotations: {pennant.dev/cluster-selector: env=dev}}")
	pennant(0, "rollout", "status", "hello", timeout)
	pennant(0, "status", "hello", "-l", "env=dev")

	s.Apply(t, strings.Replace(working, "probe:test", "probe:typo", 1))
	pennant(3, "rollout", "status", "hello", "--timeout=10s")
	pennant(1, "why", s.cluster+"/hello")
	s.Apply(t, working)
	pennant(0, "rollout", "status", "hello", timeout)

	s.restartsOnly(t, nil, func() {
		pennant(0, append(join, "--rotate")...)
		// By then the hub has forgotten that the old token was good.
		lockedOut := time.Now().Add(12 * time.Second)
		s.Patch(t, ref.Cluster(s.cluster), "spec: {leaseDurationSeconds: 30}")
		// A kubelet takes up to a minute and a half to update a mounted Secret.
		ctx, cancel := context.WithTimeout(t.Context(), 3*harness.Timeout)
		defer cancel()
		harness.Check(t, devfleet.Until(ctx, func(context.Context) error {
			if !harness.Get[coordinationv1.Lease](t, s.Server, ref.Lease(s.cluster, "managed-cluster-lease")).Spec.RenewTime.After(lockedOut) {
				return errors.New("no heartbeat with the new credential")
			}
			return nil
		}))
	})

	running := func() (uids string) {
		pods, err := s.Kube.CoreV1().Pods(addonNamespace).List(t.Context(), metav1.ListOptions{LabelSelector: "app=hello"})
		harness.Check(t, err)
		for _, pod := range pods.Items {
			if ready(pod) && pod.DeletionTimestamp == nil {
				uids += string(pod.UID)
			}
		}
		return uids
	}
	before := running()
	pennant(0, "detach", s.cluster, "--yes")
	pennant(0, "unjoin", s.cluster, "--yes")
	harness.Consistently(t, 10*time.Second, func() error {
		if after := running(); after != before || after == "" {
			return errors.New("the add-on's pod did not keep running")
		}
		return nil
	})
	for _, object := range []ref.Object{ref.Deployment(addonNamespace, "hello"), ref.ConfigMap(addonNamespace, "hello")} {
		harness.Get[metav1.PartialObjectMetadata](t, s.Server, object)
		s.Delete(t, object)
	}
	s.Delete(t, definition)
}
