package verdict

import (
	"testing"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

func TestLocate(t *testing.T) {
	converted := map[string]string{installNamespaceAnnotation: "annotated"}
	tests := map[string]struct {
		status, spec string
		annotations  map[string]string
		mode         addonv1alpha1.HealthCheckMode
		want         Place
	}{
		"status first":        {status: "status", spec: "spec", annotations: converted, want: Place{Namespace: "status"}},
		"then the spec":       {spec: "spec", annotations: converted, want: Place{Namespace: "spec"}},
		"then the annotation": {annotations: converted, want: Place{Namespace: "annotated"}},
		"then the default":    {mode: "Lease", want: Place{Namespace: "open-cluster-management-agent-addon"}},
		"customized":          {spec: "spec", mode: "Customized"},
		"hosted": {
			spec: "spec", annotations: map[string]string{addonv1alpha1.HostingClusterNameAnnotationKey: "host1"},
			want: Place{Hosted: true, Namespace: "spec"},
		},
		"an empty host is no host": {
			spec: "spec", annotations: map[string]string{addonv1alpha1.HostingClusterNameAnnotationKey: ""},
			want: Place{Namespace: "spec"},
		},
	}
	for name, tt := range tests {
		addon := logs(tt.annotations, nil)
		addon.Spec = addonv1alpha1.ManagedClusterAddOnSpec{InstallNamespace: tt.spec}
		addon.Status.Namespace, addon.Status.HealthCheck.Mode = tt.status, tt.mode
		if got, ok := Locate(addon); got != tt.want || ok != (tt.want != Place{}) {
			t.Errorf("%s: got %+v, %t; want %+v", name, got, ok, tt.want)
		}
	}
}
