package startup_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/e2e/harness"
)

func TestShutdownIsClean(t *testing.T) {
	forEachService(t, func(t *testing.T, s service) {
		server, namespace := harness.Hub(t), harness.Name(t)
		if s.role == agent {
			server = harness.Managed(t)
		}
		leases := func(want int) error {
			list, err := server.Kube.CoordinationV1().Leases(namespace).List(t.Context(), metav1.ListOptions{})
			if err == nil && len(list.Items) != want {
				return fmt.Errorf("%d replica Leases, want %d", len(list.Items), want)
			}
			return err
		}
		process := s.start(t, harness.Namespace(namespace))
		harness.Eventually(t, func() error { return leases(1) })
		if process.Metric(t, "pennant_open_watches") == 0 {
			t.Error("the metrics show no open watch")
		}

		process.Stop(t)

		harness.Check(t, leases(0))
		if strings.Contains(process.Logs(), `"level":"ERROR"`) {
			t.Error("an untroubled run logged an error")
		}
	})
}

func TestShutdownDoesNotWaitForAHungServer(t *testing.T) {
	forEachService(t, func(t *testing.T, s service) {
		process := s.start(t, harness.Proxied())
		process.Proxy.Hang()
		if process.HubProxy != nil {
			process.HubProxy.Hang()
		}
		process.Stop(t)
	})
}
