package contents

import (
	"testing"

	"pennant.dev/pennant/libs/applier/internal/ownership"
	"pennant.dev/pennant/libs/applier/manifest"
	"pennant.dev/pennant/libs/fixtures"
)

func TestStays(t *testing.T) {
	work := func(name string) string {
		return "ownerReferences: [{apiVersion: work.open-cluster-management.io/v1, kind: AppliedManifestWork, name: hash-" + name + "}]"
	}
	const child = "ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web}]"
	for _, test := range []struct {
		resource, name, metadata string
		want                     bool
	}{
		{"configmaps", "somebodys", "", true},
		{"configmaps", "going", `deletionTimestamp: "2020-01-01T00:00:00Z"`, false},
		{"configmaps", "a-siblings", work("addon-web-deploy-1"), false},
		{"configmaps", "a-siblings-kept", work("addon-web-deploy-1") + ", annotations: {helm.sh/resource-policy: keep}", true},
		{"configmaps", "held", "annotations: {pennant.dev/held-by: web}", true},
		{"configmaps", "left", "annotations: {pennant.dev/left-by: web}", true},
		{"configmaps", "a-neighbours", work("addon-db-deploy-0"), true},
		{"configmaps", "a-plain-works", work("plain"), true},
		{"configmaps", "a-child", child, false},
		{"configmaps", "a-kept-child", child + ", annotations: {helm.sh/resource-policy: keep}", true},
		{"configmaps", "kube-root-ca.crt", "", false},
		{"serviceaccounts", "default", "", false},
		{"persistentvolumeclaims", "default", "", true},
		{"secrets", "web-hub-kubeconfig", "", false},
		{"secrets", "web-example.com-signer-client-cert", "", false},
		{"secrets", "db-hub-kubeconfig", "", true},
	} {
		object := fixtures.FromYAML("{apiVersion: v1, kind: Any, metadata: {name: " + test.name + ", " + test.metadata + "}}").Unstructured()
		if got := stays(ownership.Owner{AddOn: "web", Cluster: "c"}, manifest.ID{Resource: test.resource, Name: test.name}, object); got != test.want {
			t.Errorf("%s %s stays: %t, want %t", test.resource, test.name, got, test.want)
		}
	}
}
