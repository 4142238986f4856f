package charts

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/helm"
)

type scaled struct {
	t      *testing.T
	server *harness.Server
	helm   helm.Client
}

func newScaled(t *testing.T) scaled {
	t.Parallel()
	server := harness.Managed(t)
	return scaled{t, server, online(t, server)}
}

func (s scaled) deploy(flags ...string) { deploy(s.t, s.helm, "addon-deploy", flags...) }

// scale does what "kubectl scale" does.
func (s scaled) scale(replicas string) {
	harness.Check(s.t, s.server.Client.Patch(s.t.Context(), ref.Deployment(s.helm.Namespace, "addon-deploy"), "spec: {replicas: "+replicas+"}", "scale"))
}

func (s scaled) has(want int32) {
	s.t.Helper()
	if got := *harness.Get[appsv1.Deployment](s.t, s.server, ref.Deployment(s.helm.Namespace, "addon-deploy")).Spec.Replicas; got != want {
		s.t.Fatalf("it has %d replicas, want %d", got, want)
	}
}

func TestUpgradeAndRollbackKeepAScale(t *testing.T) {
	s := newScaled(t)
	s.deploy()
	s.has(1)
	s.scale("3")
	s.deploy("--set", "image.tag=v2")
	s.has(3)
	s.helm.Run(t, "rollback", "addon-deploy")
	s.has(3)
}

func TestReplicasValueAppliesOnlyWhenItChanges(t *testing.T) {
	// Helm 3 knows only the client-side way.
	for _, serverSide := range []string{"--server-side=true", "--server-side=false"} {
		t.Run(serverSide, func(t *testing.T) {
			s := newScaled(t)
			s.deploy(serverSide, "--set", "replicas=2")
			s.has(2)
			s.deploy(serverSide, "--set", "replicas=0")
			s.has(0)
			s.scale("5")
			s.deploy(serverSide, "--set", "replicas=0,image.tag=v2")
			s.has(5)
			flags := []string{serverSide, "--set", "replicas=4"}
			if serverSide == "--server-side=true" {
				flags = append(flags, "--force-conflicts")
			}
			s.deploy(flags...)
			s.has(4)
		})
	}
}
