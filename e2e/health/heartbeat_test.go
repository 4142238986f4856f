package health_test

import (
	"net/http"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestJoinedClusterBecomesAvailable(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	cluster, lease := ref.Cluster(c.Name), ref.Lease(c.Name, heartbeatLease)
	c.Hub.WaitExists(t, lease)
	c.Hub.Delete(t, lease)
	c.Hub.WaitExists(t, lease)
	created := harness.Get[coordinationv1.Lease](t, c.Hub, lease)
	equal(t, "labels", map[string]string{"open-cluster-management.io/cluster-name": c.Name}, created.Labels)
	equal(t, "holder", heartbeatLease, *created.Spec.HolderIdentity)

	c.Start(t, "addon-lease")
	got := c.Hub.WaitCondition(t, cluster, clusterAvailable, "True", "ManagedClusterAvailable")
	equal(t, "message", "Managed cluster is available", got.Message)
	c.Hub.WaitCondition(t, cluster, clusterv1.ManagedClusterConditionJoined, "True", "ManagedClusterJoined")
	c.Hub.WaitCondition(t, cluster, clockSynced, "True", "ManagedClusterClockSynced")
	version, err := c.Managed.Kube.Discovery().ServerVersion()
	harness.Check(t, err)
	equal(t, "version", version.GitVersion, harness.Get[clusterv1.ManagedCluster](t, c.Hub, cluster).Status.Version.Kubernetes)
	waitEvent(t, c, cluster, "Normal", "Available")
}

func TestSilentClusterIsLostAndReturns(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	setPeriod(t, c, 1)
	agent, cluster := c.Start(t, "addon-lease"), ref.Cluster(c.Name)
	up, down := healthyAddon(t, c, "up"), newAddon(t, c, "down")
	renew(t, c.Managed, ref.Lease(c.Name, "down"), -time.Hour)
	c.Hub.WaitCondition(t, down, "Available", "False", leaseStopped)
	c.Hub.WaitCondition(t, cluster, clusterAvailable, "True", "")
	ofCluster, ofUp, ofDown := record(t, c.Hub, cluster), record(t, c.Hub, up), record(t, c.Hub, down)

	agent.Stop(t)
	lastBeat := harness.Get[coordinationv1.Lease](t, c.Hub, ref.Lease(c.Name, heartbeatLease)).Spec.RenewTime
	lost := c.Hub.WaitCondition(t, cluster, clusterAvailable, "Unknown", clusterSilent)
	if silence := time.Since(lastBeat.Time); silence < shortGrace {
		t.Errorf("the cluster was lost after only %v", silence)
	}
	equal(t, "message", "Registration agent stopped updating its lease.", lost.Message)
	equal(t, "add-on's message", lost.Message, c.Hub.WaitCondition(t, up, "Available", "Unknown", clusterSilent).Message)
	c.Hub.WaitCondition(t, down, "Available", "Unknown", clusterSilent)
	waitEvent(t, c, cluster, "Warning", "AvailableUnknown")

	agent.Start(t)
	ofCluster.is(t, "True", "Unknown", "True")
	ofUp.is(t, "True", "Unknown", "True")
	ofDown.is(t, "False", "Unknown", "False")
}

func TestHeartbeatStopsWhileLeasesStayFresh(t *testing.T) {
	t.Parallel()
	c, hub := join(t)
	agent := c.Start(t, "addon-lease", harness.Proxied())
	setPeriod(t, c, 1)
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), clusterAvailable, "True", "")
	var histories []*history
	for _, name := range []string{"logs", "metrics", "policy"} {
		histories = append(histories, record(t, c.Hub, healthyAddon(t, c, name)))
		keepRenewing(t, c.Managed, ref.Lease(c.Name, name), 0)
	}

	agent.HubProxy.Reset()
	heal := agent.HubProxy.Inject(proxy.Fail(http.StatusServiceUnavailable), proxy.Writes, proxy.Name(heartbeatLease))
	for _, h := range histories {
		h.is(t, "True", "Unknown")
	}
	c.Hub.KeepsCondition(t, 4*time.Second, ref.Cluster(c.Name), clusterAvailable, "Unknown", clusterSilent)
	equal(t, "writes by the hub", len(histories), hub.Proxy.Count(addonStatus, proxy.Namespace(c.Name)))
	equal(t, "writes by the agent", 0, agent.HubProxy.Count(addonStatus))

	heal()
	for _, h := range histories {
		h.is(t, "True", "Unknown", "True")
	}
}

func TestHeartbeatNeedsAcceptance(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	stranger := c.Hub.NewNamespace(t)
	c.Hub.Apply(t, `{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: %s}, spec: {hubAcceptsClient: false, leaseDurationSeconds: 1}}`, stranger)
	setPeriod(t, c, 1)
	c.Start(t, "addon-lease")
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), clusterAvailable, "True", "")

	c.Hub.Patch(t, ref.Cluster(c.Name), `spec: {hubAcceptsClient: false}`)
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), clusterAvailable, "Unknown", clusterSilent)
	harness.Check(t, c.Hub.CheckGone(t.Context(), ref.Lease(stranger, heartbeatLease)))
	equal(t, "a stranger's status", clusterv1.ManagedClusterStatus{}, harness.Get[clusterv1.ManagedCluster](t, c.Hub, ref.Cluster(stranger)).Status)

	c.Hub.Patch(t, ref.Cluster(c.Name), `spec: {hubAcceptsClient: true}`)
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), clusterAvailable, "True", "")
}

func TestHeartbeatWithoutRenewTimeIsSilence(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	c.Hub.WaitExists(t, ref.Lease(c.Name, heartbeatLease))
	c.Hub.Patch(t, ref.Lease(c.Name, heartbeatLease), `spec: {renewTime: null}`)
	setPeriod(t, c, 1)
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), clusterAvailable, "Unknown", clusterSilent)

	c.Start(t, "addon-lease")
	c.Hub.WaitCondition(t, ref.Cluster(c.Name), clusterAvailable, "True", "")
}

func TestShorterPeriodDoesNotLoseTheCluster(t *testing.T) {
	t.Parallel()
	c, _ := join(t)
	c.Start(t, "addon-lease")
	cluster := ref.Cluster(c.Name)
	c.Hub.WaitCondition(t, cluster, clusterAvailable, "True", "")
	changes := record(t, c.Hub, cluster)
	c.Hub.KeepsCondition(t, shortGrace+time.Second, cluster, clusterAvailable, "True", "")

	setPeriod(t, c, 1)
	c.Hub.KeepsCondition(t, shortGrace+time.Second, cluster, clusterAvailable, "True", "")
	changes.is(t, "True")
}
