package pods

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/e2e/harness"
)

const nameLabel = "app.kubernetes.io/name"

func (s *scenario) podsOf(ctx context.Context, namespace, name string) ([]corev1.Pod, error) {
	pods, err := s.Kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: nameLabel + "=" + name})
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

func ready(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

var buildInfo = regexp.MustCompile(`(?m)^pennant_build_info\{(?:.*,)?version="([^"]*)"`)

// awaitRollout waits until a service has just so many pods, all ready, and each
// says itself that it is of the release.
func (s *scenario) awaitRollout(t *testing.T, service string, r release, replicas int) (pods []corev1.Pod) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		if pods, err = s.podsOf(t.Context(), s.namespace, service); err != nil {
			return err
		}
		if len(pods) != replicas {
			return fmt.Errorf("%s has %d pods, want %d", service, len(pods), replicas)
		}
		for _, pod := range pods {
			if !ready(pod) {
				return fmt.Errorf("pod %s is not ready", pod.Name)
			}
			metrics, err := call(t.Context(), http.MethodGet, pod, "/metrics")
			if err != nil {
				return err
			}
			if got := buildInfo.FindStringSubmatch(metrics); got == nil || got[1] != r.version {
				return fmt.Errorf("pod %s reports %q, want version %s", pod.Name, got, r.version)
			}
		}
		return nil
	})
	return pods
}

// podClient uses no proxy, whatever the environment says.
var podClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: harness.Timeout / 3}

func call(ctx context.Context, method string, pod corev1.Pod, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+net.JoinHostPort(pod.Status.PodIP, "8080")+path, nil)
	if err != nil {
		return "", err
	}
	response, err := podClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s of pod %s: %s", path, pod.Name, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// restartsOnly runs a change, and fails if that creates, ends or restarts a pod,
// of Pennant or of an add-on, whose name label is not among the given ones.
func (s *scenario) restartsOnly(t *testing.T, names []string, change func()) {
	t.Helper()
	others := func() map[string]string {
		state := map[string]string{}
		for _, namespace := range []string{s.namespace, addonNamespace} {
			pods, err := s.Kube.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
			harness.Check(t, err)
			for _, pod := range pods.Items {
				if pod.DeletionTimestamp != nil || slices.Contains(names, pod.Labels[nameLabel]) {
					continue
				}
				for _, container := range pod.Status.ContainerStatuses {
					state[pod.Name] += fmt.Sprintf("%s running=%t ", container.ContainerID, container.State.Running != nil)
				}
			}
		}
		return state
	}
	before := others()
	if len(before) == 0 {
		t.Fatal("there is no other pod to watch")
	}
	change()
	if diff := cmp.Diff(before, others()); diff != "" {
		t.Errorf("other pods than those of %q changed (-before +after):\n%s", names, diff)
	}
}

// uninstall removes every release, and waits until Pennant's pods have ended.
func (s *scenario) uninstall(t *testing.T) {
	t.Helper()
	if releases := strings.Fields(s.helm.Run(t, "list", "--short")); len(releases) > 0 {
		s.helm.Run(t, append([]string{"uninstall"}, releases...)...)
	}
	s.awaitNoPods(t, s.namespace, "")
}

func (s *scenario) awaitNoPods(t *testing.T, namespace, selector string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), harness.Timeout) // The test's own has ended if this cleans up.
	defer cancel()
	harness.Check(t, devfleet.Until(ctx, func(ctx context.Context) error {
		pods, err := s.Kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err == nil && len(pods.Items) > 0 {
			err = fmt.Errorf("pod %s is still there", pods.Items[0].Name)
		}
		return err
	}))
}
