package cli_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/plugin"
)

func clientOf(t *testing.T, access devfleet.Access) *devfleet.Client {
	t.Helper()
	client, err := devfleet.NewClient(access)
	harness.Check(t, err)
	return client
}

// awaitRefusal waits, as the hub remembers a token as good for ten seconds.
func awaitRefusal(t *testing.T, cluster string, access devfleet.Access) {
	t.Helper()
	clusters := clientOf(t, access).Clusters.ClusterV1().ManagedClusters()
	harness.Eventually(t, func() error {
		if _, err := clusters.Get(t.Context(), cluster, metav1.GetOptions{}); !apierrors.IsUnauthorized(err) {
			return errors.Join(errors.New("the old token is not refused"), err)
		}
		return nil
	})
}

func TestJoinTakesAClusterToAvailable(t *testing.T) {
	t.Parallel()
	m := join(t, sharedHub(t))
	m.Eventually(m.joining("--wait", "--timeout=2s"), 3, "timed out after 2s", "first heartbeat", "helm upgrade --install")

	waiting := m.Begin(m.joining("--wait")...)
	m.Start(t, "addon-lease")
	waiting.Wait().Want(0)
	m.Hub.WaitCondition(t, ref.Cluster(m.Name), "ManagedClusterConditionAvailable", "True", "")
}

func TestJoinIsSafeToRepeat(t *testing.T) {
	t.Parallel()
	m := join(t, harness.Hub(t))
	// No agent runs, so nothing goes to this address.
	m.join("--hub-server=https://127.0.0.1:1").Want(0, "configured  Secret")
	before := m.mounted()

	m.join().Want(0, "unchanged").Lacks("created", "configured", m.Identity.Token)
	if diff := cmp.Diff(before, m.mounted()); diff != "" {
		t.Errorf("the Secret changed, which restarts the agents:\n%s", diff)
	}
	if labels := harness.Get[clusterv1.ManagedCluster](t, m.Hub, ref.Cluster(m.Name)).Labels; labels["test"] != m.Name {
		t.Errorf("a join without --labels left the labels %v", labels)
	}

	role := ref.To("rbac.authorization.k8s.io/v1", "Role", m.Name, "pennant:cluster:"+m.Name)
	m.Hub.Patch(t, role, "rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]")
	m.join("--dry-run").Want(0, "configured  Role "+m.Name)
	m.join().Want(0, "configured  Role "+m.Name)
	m.join().Lacks("configured")
}

func TestJoinDryRunChangesNothing(t *testing.T) {
	t.Parallel()
	hub, managed, name := harness.Hub(t), harness.Managed(t), harness.Name(t)
	plugin.Admin(t, hub).Run("join", name, "--managed-kubeconfig", managed.Kubeconfig, "-n", name, "--dry-run").
		Want(0, "created  ManagedCluster "+name, "created  Secret", "nothing has changed")
	harness.Check(t, errors.Join(
		hub.CheckGone(t.Context(), ref.Cluster(name)),
		hub.CheckGone(t.Context(), ref.To("v1", "Namespace", "", name)),
		managed.CheckGone(t.Context(), ref.To("v1", "Namespace", "", name)),
	))
}

func TestJoinRefusesAMixUp(t *testing.T) {
	t.Parallel()
	m := join(t, harness.Hub(t))
	before := m.mounted()
	m.Run("join", m.Name+"-b", "--managed-kubeconfig", m.Managed.Kubeconfig, "-n", m.AgentNamespace).Want(2, "has joined before as")
	m.Run("join", m.Name, "--managed-kubeconfig", m.Hub.Kubeconfig, "-n", m.AgentNamespace).Want(2, "another cluster has joined as")
	m.Run("join", "kube-system", "--secret-file=-").Want(2, "already has a namespace")
	plugin.Admin(t, m.Managed).Run("join", m.Name, "--secret-file=-").Want(2, "is not a hub")
	harness.Check(t, m.Hub.CheckGone(t.Context(), ref.Cluster(m.Name+"-b")))
	if !cmp.Equal(before, m.mounted()) {
		t.Error("the Secret changed")
	}
}

func TestJoinWritesTheSecretToAFile(t *testing.T) {
	t.Parallel()
	name, file := harness.Name(t), filepath.Join(t.TempDir(), "secret.yaml")
	m := &member{Cluster: &harness.Cluster{Name: name, AgentNamespace: name, Hub: harness.Hub(t), Managed: harness.Managed(t)}, User: plugin.Admin(t, harness.Hub(t))}
	m.Run("join", name, "-n", name, "--secret-file", file).Want(0, "kubectl apply")

	info, err := os.Stat(file)
	harness.Check(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the file's mode is %v", info.Mode())
	}
	content, err := os.ReadFile(file)
	harness.Check(t, err)
	harness.Check(t, m.Managed.EnsureNamespace(t.Context(), name))
	m.Managed.Apply(t, string(content))
	harness.Eventually(t, func() error {
		_, err := clientOf(t, m.identity()).Get(t.Context(), ref.Cluster(name))
		return err
	})
}

func TestOneClusterCannotTouchAnother(t *testing.T) {
	t.Parallel()
	hub := harness.Hub(t)
	m, other := join(t, hub), join(t, hub)
	client, ctx := clientOf(t, m.Identity), t.Context()
	harness.Eventually(t, func() error {
		return client.Patch(ctx, ref.Cluster(m.Name), "status: {version: {kubernetes: v1}}", "status")
	})

	const relabel = "metadata: {labels: {tier: gold}}"
	attempts := map[string]error{"labelling itself": client.Patch(ctx, ref.Cluster(m.Name), relabel)}
	for _, object := range []ref.Object{
		ref.Cluster(other.Name), ref.Work(other.Name, "a"), ref.Addon(other.Name, "a"), ref.Lease(other.Name, "managed-cluster-lease"),
		ref.To("v1", "ServiceAccount", other.Name, "pennant-agent"),
	} {
		_, attempts["reading "+object.String()] = client.Get(ctx, object)
		attempts["patching "+object.String()] = client.Patch(ctx, object, relabel)
		attempts["patching the status of "+object.String()] = client.Patch(ctx, object, "status: {}", "status")
		attempts["deleting "+object.String()] = client.Delete(ctx, object)
	}
	for attempt, err := range attempts {
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s gave %v", attempt, err)
		}
	}
	plugin.As(t, m.Identity).Run("status").Want(2, "forbidden")
}

func TestCredentialIsRenewedBeforeItExpires(t *testing.T) {
	t.Parallel()
	m := join(t, sharedHub(t))
	m.join("--rotate", "--lifetime=1h").Want(0)
	first := m.Identity
	m.Identity = m.identity()
	agent := m.Start(t, "addon-lease")
	harness.Check(t, harness.Contains(m.Run("status", "-l", "test="+m.Name).Stdout, "Credentials that expire soon", m.Name+" in "))
	if left := time.Until(time.Unix(int64(agent.Metric(t, "pennant_credential_expiry_timestamp_seconds", "server=hub")), 0)); left < 30*time.Minute || left > time.Hour {
		t.Errorf("the agent says that its credential expires in %s", left)
	}

	// An hour is less than a third of the default lifetime.
	renewed := plugin.Decode[struct{ Credential struct{ Issued bool } }](m.join("-o", "json").Want(0))
	if !renewed.Credential.Issued || m.identity().Token == m.Identity.Token {
		t.Fatal("the credential was not renewed")
	}
	m.Run("status", "-l", "test="+m.Name).Lacks("expire")

	// A rotation locks the running agent out, until the kubelet brings it the Secret.
	m.join("--rotate").Want(0)
	harness.Check(t, m.identity().WriteKubeconfig(agent.Kubeconfig("hub-kubeconfig")))
	awaitRefusal(t, m.Name, first)
	awaitRefusal(t, m.Name, m.Identity)
	since := time.Now()
	m.Hub.Patch(t, ref.Cluster(m.Name), "spec: {leaseDurationSeconds: 2}")
	harness.WaitFor(t, m.Hub, ref.Lease(m.Name, "managed-cluster-lease"), func(lease *coordinationv1.Lease) error {
		if !lease.Spec.RenewTime.After(since) {
			return errors.New("no heartbeat with the new credential")
		}
		return nil
	})

	m.Hub.Patch(t, ref.Cluster(m.Name), "metadata: {annotations: {pennant.dev/credential-expires: '2020-01-01T00:00:00Z'}}")
	m.Run("status", "-l", "test="+m.Name).Want(1, "CredentialExpired")
	m.Run("why", m.Name).Want(1, "credential that expired", "kubectl pennant join "+m.Name)
}
