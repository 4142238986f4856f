package podsettings

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
)

func TestApply(t *testing.T) {
	settings := v1alpha1.PodSettings{
		Mirrors:   []addonv1alpha1.ImageMirror{{Source: "docker.io", Mirror: "mirror.example/hub"}},
		Placement: &addonv1alpha1.NodePlacement{NodeSelector: map[string]string{"pool": "infra"}, Tolerations: []corev1.Toleration{{Key: "infra"}}},
	}
	const (
		given = `{nodeSelector: {os: linux}, tolerations: [{key: own}], initContainers: [{image: busybox}],
  containers: [{image: "grafana/grafana:1"}, {image: other.example/a}, {image: "localhost/a"}]}`
		want = `{nodeSelector: {os: linux, pool: infra}, tolerations: [{key: own}, {key: infra}], initContainers: [{image: mirror.example/hub/library/busybox}],
  containers: [{image: "mirror.example/hub/grafana/grafana:1"}, {image: other.example/a}, {image: "localhost/a"}]}`
	)
	for kind, hasPods := range map[string]bool{
		"{apiVersion: v1, kind: Pod, spec: %s}":                                                      true,
		"{apiVersion: apps/v1, kind: StatefulSet, spec: {template: {spec: %s}}}":                     true,
		"{apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: %s}}}}}": true,
		"{apiVersion: example.com/v1, kind: Deployment, spec: {template: {spec: %s}}}":               false,
	} {
		object, result := fixtures.FromYAML(kind, given).Unstructured(), given
		if hasPods {
			result = want
		}
		for _, changes := range []bool{hasPods, false} {
			if changed, err := Apply(settings, object); changed != changes || err != nil {
				t.Errorf("%s: changed %t, with the error %v", kind, changed, err)
			}
			if diff := cmp.Diff(fixtures.FromYAML(kind, result).Unstructured(), object); diff != "" {
				t.Errorf("%s (-want +got):\n%s", kind, diff)
			}
		}
	}
}
