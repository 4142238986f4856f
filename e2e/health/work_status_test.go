package health_test

import (
	"testing"
	"time"

	"pennant.dev/pennant/devfleet/ref"
)

const workStatusAvailable = "pennant.dev/WorkStatusAvailable"

func TestDeadWorkStatusIsReported(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	c.Start(t, "addon-lease")
	workStatus, cluster := c.Start(t, "work-status"), ref.Cluster(c.Name)
	c.Hub.WaitCondition(t, cluster, workStatusAvailable, "True", "ReplicaRunning")

	workStatus.Kill()
	c.Hub.WaitCondition(t, cluster, workStatusAvailable, "False", "NoLiveReplica")
	waitEvent(t, c, cluster, "Warning", "WorkStatusUnavailable")

	workStatus.Start(t)
	c.Hub.WaitCondition(t, cluster, workStatusAvailable, "True", "ReplicaRunning")
}

func TestRestartOfWorkStatusIsNotReported(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	c.Start(t, "addon-lease")
	old, cluster := c.Start(t, "work-status"), ref.Cluster(c.Name)
	before := c.Hub.WaitCondition(t, cluster, workStatusAvailable, "True", "")

	upgraded := old.Replica(t)
	old.Stop(t)
	upgraded.Stop(t)
	c.Hub.KeepsCondition(t, 3*time.Second, cluster, workStatusAvailable, "True", "")
	upgraded.Start(t)
	c.Hub.KeepsCondition(t, 14*time.Second, cluster, workStatusAvailable, "True", "")
	equal(t, "condition", before, c.Hub.WaitCondition(t, cluster, workStatusAvailable, "True", ""))
}
