package config_test

import (
	"strings"
	"testing"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/services/addon-deploy/config"
)

func FuzzRegistriesAnnotation(f *testing.F) {
	f.Add(`{"registries":[{"source":"quay.io/a/","mirror":"example.com/b"},{"mirror":"example.com"}]}`, "quay.io/a/agent:1")
	f.Add(`{"registries":[null,{"source":"quay.io"}]}`, "quay.io/agent")
	f.Add(`{"registries":7}`, "")
	f.Fuzz(func(t *testing.T, annotation, image string) {
		cluster := &clusterv1.ManagedCluster{}
		cluster.Annotations = map[string]string{clusterv1.ClusterImageRegistriesAnnotationKey: annotation}
		mirrors, err := config.Mirrors(addonv1alpha1.AddOnDeploymentConfigSpec{}, cluster)
		if err != nil && (mirrors != nil || !strings.Contains(err.Error(), clusterv1.ClusterImageRegistriesAnnotationKey)) {
			t.Fatalf("got %v with the error %q, want no mirrors and the annotation's name", mirrors, err)
		}
		const digest = "@sha256:\xff" // No source can match it, since JSON holds only UTF-8.
		if got := config.Mirrored(mirrors, image+digest); !strings.HasSuffix(got, "\xff") {
			t.Errorf("%q lost its digest and became %q", image+digest, got)
		}
	})
}
