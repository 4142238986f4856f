package pods

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/credential"
)

// plugin runs the installed kubectl-pennant, and returns its standard output.
func (s *scenario) plugin(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(stage, "installed", "bin", "kubectl-pennant"), append(args, "--kubeconfig", s.Kubeconfig)...)
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("kubectl pennant %s: %v\n%s", args[0], err, output)
	}
	return string(output)
}

// joinWithToken follows docs/guides/join-clusters.md. The cluster renews every few seconds.
func (s *scenario) joinWithToken(t *testing.T, hubValues string) {
	t.Helper()
	s.helm.Run(t, "install", "pennant-hub", current.chart(t, "pennant-hub"), "--wait", "--timeout", harness.Timeout.String(),
		"--set", "global.mode=standalone,pennant-tenancy.enforce=true", "--set", hubValues)
	file := filepath.Join(t.TempDir(), "token")
	harness.Check(t, os.WriteFile(file, []byte(s.plugin(t, "token", "create", "--labels", "env=dev")), 0o600))
	s.helm.Run(t, "install", "pennant-agent", current.chart(t, "pennant-agent"), "--set-file", "cluster-identity.joinToken="+file,
		"--set", "global.mode=standalone,cluster-identity.extraArgs={--max-age=5s},global.clusterName="+s.cluster)
	s.WaitCondition(t, ref.Cluster(s.cluster), "HubAcceptedManagedCluster", "False", "AwaitingAcceptance")
	s.plugin(t, "accept", s.cluster)
	s.awaitServices(t)
}

func (s *scenario) awaitNewTokens(t *testing.T, secret ref.Object, n int) {
	t.Helper()
	tokens := map[string]bool{}
	harness.WaitFor(t, s.Server, secret, func(secret *corev1.Secret) error {
		if tokens[string(secret.Data[credential.TokenKey])] = true; len(tokens) <= n {
			return fmt.Errorf("there were %d renewals, want %d", len(tokens)-1, n)
		}
		return nil
	})
}

func TestJoinWithAToken(t *testing.T) {
	s := newScenario(t)
	s.joinWithToken(t, "cluster-register.extraArgs={--token-lifetime=10m}")
	since := s.WaitCondition(t, ref.Cluster(s.cluster), "ManagedClusterConditionAvailable", "True", "").LastTransitionTime
	// An agent that reloads its kubeconfig keeps its container, but takes a new Lease.
	identities := func() string {
		leases, err := s.Kube.CoordinationV1().Leases(s.namespace).List(t.Context(), metav1.ListOptions{})
		harness.Check(t, err)
		var names []string
		for _, lease := range leases.Items {
			names = append(names, lease.Name)
		}
		return strings.Join(names, " ")
	}
	s.restartsOnly(t, nil, func() {
		before := identities()
		s.awaitNewTokens(t, ref.To("v1", "Secret", s.namespace, credential.AgentsSecret), 3)
		if after := identities(); after != before {
			t.Errorf("the running replicas changed from %s to %s", before, after)
		}
	})
	if now := s.WaitCondition(t, ref.Cluster(s.cluster), "ManagedClusterConditionAvailable", "True", ""); !now.LastTransitionTime.Equal(&since) {
		t.Errorf("the cluster's availability changed at %s", now.LastTransitionTime)
	}
	pod := s.awaitRollout(t, "cluster-identity", current, 1)[0]
	if metrics, err := call(t.Context(), http.MethodGet, pod, "/metrics"); !strings.Contains(metrics, "pennant_credential_renewal_due_timestamp_seconds ") {
		t.Errorf("cluster-identity does not say when it renews: %v", err)
	}
	s.plugin(t, "why", s.cluster)
	s.plugin(t, "unjoin", s.cluster, "--yes")
}

// TestManagedServiceAccount runs OCM's add-on of that name from its own chart. It needs that
// chart's folder, and an archive of its program as the image localhost/pennant/msa:test.
func TestManagedServiceAccount(t *testing.T) {
	chart, image := os.Getenv("PENNANT_MSA_CHART"), os.Getenv("PENNANT_MSA_IMAGE")
	if chart == "" || image == "" {
		t.Skip("set PENNANT_MSA_CHART and PENNANT_MSA_IMAGE")
	}
	const name = "managed-serviceaccount"
	s := newScenario(t)
	harness.Check(t, s.node.Import(t.Context(), image))
	s.joinWithToken(t, "addon-deploy.registration.enabled=true,addon-deploy.registration.roles={"+name+"-addon-agent}")
	s.helm.Run(t, "install", name, chart, "--set", "hubDeployMode=AddOnTemplate,agentInstallAll=false,image=localhost/pennant/msa,tag=test,targetCluster="+s.cluster)
	s.plugin(t, "rollout", "status", name, "--timeout", harness.Timeout.String())

	// Its job: an account on the cluster, whose token it brings to the hub.
	works := func(account string) {
		s.Apply(t, `{apiVersion: authentication.open-cluster-management.io/v1beta1, kind: ManagedServiceAccount,
  metadata: {namespace: %s, name: %s}, spec: {rotation: {}}}`, s.cluster, account)
		object := ref.To("authentication.open-cluster-management.io/v1beta1", "ManagedServiceAccount", s.cluster, account)
		s.WaitCondition(t, object, "TokenReported", "True", "")
		access := s.Admin
		access.Token = string(harness.Get[corev1.Secret](t, s.Server, ref.To("v1", "Secret", s.cluster, account)).Data["token"])
		client, err := devfleet.NewClient(access)
		harness.Check(t, err)
		_, err = client.Kube.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		if user := "system:serviceaccount:" + addonNamespace + ":" + account; !strings.Contains(fmt.Sprint(err), user) {
			t.Errorf("the token is not that of %s: %v", user, err)
		}
	}
	works("first")
	secret := ref.To("v1", "Secret", addonNamespace, name+"-hub-kubeconfig")
	s.restartsOnly(t, nil, func() {
		s.awaitNewTokens(t, secret, 3)
		works("second")
	})
	t.Log(s.plugin(t, "why", s.cluster+"/"+name))

	s.helm.Run(t, "uninstall", name)
	s.WaitGone(t, secret)
	s.WaitGone(t, ref.To("v1", "ServiceAccount", s.cluster, name+"-agent"))
	s.plugin(t, "unjoin", s.cluster, "--yes")
}
