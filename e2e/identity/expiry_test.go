package identity_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/heartbeat"
	"pennant.dev/pennant/libs/satoken"
)

// realExpiry gives the package's hub the shortest tokens there are. Use it with -run TestRealExpiry.
var realExpiry = os.Getenv("PENNANT_REAL_EXPIRY") != ""

func TestRealExpiry(t *testing.T) {
	if !realExpiry {
		t.Skip("waits 12 minutes for tokens to expire: set PENNANT_REAL_EXPIRY=1, and pass -timeout 20m")
	}
	offline, sleeper := joined(t)
	offline.recoveryToken()
	sleeper.Stop(t)
	online, service := joined(t, "--renew-at=0.33")
	first := online.token()
	online.Hub.Patch(t, ref.Cluster(online.Name), "spec: {leaseDurationSeconds: 5}")
	lease := online.startAgent("addon-lease")
	since := online.Hub.WaitCondition(t, ref.Cluster(online.Name), available, "True", "").LastTransitionTime
	stays := func() error {
		if now := harness.Get[clusterv1.ManagedCluster](t, online.Hub, ref.Cluster(online.Name)); !heartbeat.Availability(now).LastTransitionTime.Equal(&since) {
			return fmt.Errorf("its availability changed: %v", heartbeat.Availability(now))
		}
		return nil
	}

	claims, _ := satoken.Parse(first)
	harness.Consistently(t, time.Until(claims.Expires), stays)
	online.waitDead(first)
	offline.waitDead(offline.token())
	harness.Consistently(t, 30*time.Second, stays)
	if n := service.Metric(t, "pennant_credential_renewals_total"); n != 4 || strings.Count(lease.Logs(), `"serving"`) != 1 {
		t.Errorf("the agents had %v tokens, want the first and three more, and addon-lease said:\n%s", n, lease.Logs())
	}
	sleeper.Start(t)
	offline.waitWorking(offline.token)
}
