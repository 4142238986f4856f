package harness_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestServerRestartsAndRestores(t *testing.T) {
	t.Parallel()
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: default, name: %s}"
	old, recent := ref.ConfigMap("default", "old"), ref.ConfigMap("default", "recent")
	server, neighbour := harness.NewServer(t, devfleet.ServerOptions{}), harness.Managed(t)
	server.Apply(t, "---\n# No object.\n---\n"+configMap, old.Name)
	uid := harness.Get[corev1.ConfigMap](t, server, old).UID

	restore := server.Backup(t)
	server.Delete(t, old)
	server.Apply(t, configMap, recent.Name)
	server.Stop(t)
	if _, err := server.Get(t.Context(), recent); err == nil {
		t.Error("a stopped server answered")
	}
	server.Restart(t)
	harness.Get[corev1.ConfigMap](t, server, recent)

	neighbour.Apply(t, configMap, recent.Name)
	restore()
	harness.Check(t, server.CheckGone(t.Context(), recent))
	if got := harness.Get[corev1.ConfigMap](t, server, old).UID; got != uid {
		t.Errorf("the restored object has UID %s, want %s", got, uid)
	}
	harness.Get[corev1.ConfigMap](t, neighbour, recent)
}
