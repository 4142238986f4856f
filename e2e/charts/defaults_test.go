package charts

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/e2e/harness"
)

func TestEveryServiceHasAChartUnderTest(t *testing.T) {
	t.Parallel()
	services, err := os.ReadDir(filepath.Join(harness.Fleet(t).Root, "services"))
	harness.Check(t, err)
	for _, service := range services {
		if _, ok := required[service.Name()]; !ok {
			t.Errorf("add %s to required", service.Name())
		}
	}
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	server := harness.Managed(t)
	namespace := server.NewNamespace(t)
	server.Apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}`, namespace)
	admit := func(spec corev1.PodSpec) error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pod"}, Spec: spec}
		_, err := server.Kube.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	harness.Eventually(t, func() error { // Admission reads the namespace from a cache.
		if err := admit(corev1.PodSpec{Containers: []corev1.Container{{Name: "lax", Image: "lax"}}}); err == nil || !strings.Contains(err.Error(), "restricted") {
			return fmt.Errorf("the namespace does not enforce the restricted level: %w", err)
		}
		return nil
	})

	for service := range required {
		t.Run(service, func(t *testing.T) {
			spec := render(t, service).deployment(t, service).Spec
			container := spec.Template.Spec.Containers[0]
			harness.Check(t, admit(spec.Template.Spec))

			want := map[string]string{
				"image":          "registry.example/pennant/" + service + ":v1.2.3",
				"account":        service,
				"liveness":       "/healthz",
				"readiness":      "/readyz",
				"maxUnavailable": "0",
				"GOMEMLIMIT":     strconv.FormatInt(container.Resources.Limits.Memory().Value()*9/10, 10),
			}
			got := map[string]string{
				"image":               container.Image,
				"account":             spec.Template.Spec.ServiceAccountName,
				"liveness":            container.LivenessProbe.HTTPGet.Path,
				"readiness":           container.ReadinessProbe.HTTPGet.Path,
				"maxUnavailable":      spec.Strategy.RollingUpdate.MaxUnavailable.String(),
				container.Env[0].Name: container.Env[0].Value,
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if requests := container.Resources.Requests; requests.Cpu().IsZero() || requests.Memory().IsZero() {
				t.Errorf("it requests %v", requests)
			}
		})
	}
}

// A checkout's charts import their defaults, while packaged ones hold a copy.
func TestCheckoutRendersAsPackagedChart(t *testing.T) {
	t.Parallel()
	for service, values := range required {
		output := offline(t).Run(t, "template", service, filepath.Join(harness.Fleet(t).Root, "charts", service),
			"--set", values, "--set", "image.registry=registry.example/pennant,image.tag=v1.2.3")
		got, err := devfleet.Decode(strings.ReplaceAll(output, "-0.0.0-dev", "-1.2.3"))
		harness.Check(t, err)
		if diff := cmp.Diff(render(t, service), manifest(got)); diff != "" {
			t.Errorf("%s (-packaged +checkout):\n%s", service, diff)
		}
	}
}
