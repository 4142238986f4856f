package pods

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"pennant.dev/pennant/e2e/harness"
)

// TestUmbrellas follows docs/guides/install.md, and then moves a service into its own
// release as docs/guides/upgrade.md says.
func TestUmbrellas(t *testing.T) {
	s := newScenario(t)
	hub, agent := current.chart(t, "pennant-hub"), current.chart(t, "pennant-agent")
	s.helm.Run(t, "install", "pennant-hub", hub, "--set", "global.mode=standalone", "--wait", "--timeout", harness.Timeout.String())
	s.join(t)
	s.helm.Run(t, "install", "pennant-agent", agent, "--set", "global.mode=standalone", "--set", "global.clusterName="+s.cluster)
	s.awaitServices(t)
	harness.Eventually(t, func() error {
		pods, err := s.podsOf(t.Context(), s.namespace, "cluster-identity")
		if err == nil && (len(pods) != 1 || pods[0].Status.Phase != corev1.PodRunning) {
			err = errors.New("cluster-identity does not run yet")
		}
		return err
	})

	s.restartsOnly(t, nil, func() {
		s.helm.Run(t, "upgrade", "pennant-agent", agent, "--reuse-values", "--set", "work-status.keep=true")
		s.helm.Run(t, "upgrade", "pennant-agent", agent, "--reuse-values", "--set", "work-status.enabled=false")
		s.helm.Run(t, append([]string{"install", "work-status", current.chart(t, "work-status"), "--take-ownership",
			"--wait", "--timeout", harness.Timeout.String()}, s.values("work-status")...)...)
	})
	s.restartsOnly(t, []string{"work-status"}, func() { s.upgrade(t, "work-status") })
}
