package stock

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/process"
	"pennant.dev/pennant/devfleet/ref"
)

const agentNamespace = "open-cluster-management-agent"

// ManagedCRDs returns the CRDs of a stock managed cluster, and Pennant's own.
func ManagedCRDs() []devfleet.CRDs {
	return append(devfleet.ManagedCRDs(), "ocm:cluster/v1alpha1/*_clusterclaims.crd.yaml")
}

// Registration is a running registration agent whose cluster has joined.
type Registration struct {
	*process.Process
	// HubKubeconfig is the file that holds the cluster's client certificate for
	// the hub, as the Secret hub-kubeconfig-secret does in a pod.
	HubKubeconfig string
}

// RegistrationAgent is [OCM.RegistrationAgentAs] its cluster's administrator.
func (o *OCM) RegistrationAgent(ctx context.Context, cluster string, hub, managed *devfleet.Server, args ...string) (*Registration, error) {
	return o.RegistrationAgentAs(ctx, cluster, hub, managed, managed.Admin, args...)
}

// RegistrationAgentAs runs "registration agent" with an identity on its cluster and any further
// flags, and waits until the cluster is available. A [OCM.RegistrationController] must be
// running. The agent goes straight to the hub: a client certificate cannot pass a proxy.
func (o *OCM) RegistrationAgentAs(ctx context.Context, cluster string, hub, managed *devfleet.Server, as devfleet.Access, args ...string) (*Registration, error) {
	dir, err := o.newDir("registration-agent")
	if err != nil {
		return nil, err
	}
	if err := managed.EnsureNamespace(ctx, agentNamespace); err != nil {
		return nil, err
	}
	credentials := filepath.Join(dir, "hub-kubeconfig")
	agent, err := o.runController(dir, as, agentNamespace, "registration", slices.Concat([]string{
		"agent", "--spoke-cluster-name=" + cluster, "--bootstrap-kubeconfig=" + hub.Kubeconfig,
		"--hub-kubeconfig-dir=" + credentials, "--hub-kubeconfig-secret=" + cluster + "-hub-kubeconfig",
	}, o.limit("hub-kube-api"), args)...)
	if err != nil {
		return nil, err
	}
	kubeconfig := filepath.Join(credentials, "kubeconfig")
	err = await(ctx, agent, func(ctx context.Context) error {
		if _, err := os.Stat(kubeconfig); err != nil {
			return err
		}
		_, err := hub.CheckCondition(ctx, ref.Cluster(cluster), clusterv1.ManagedClusterConditionAvailable, metav1.ConditionTrue, "")
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("registering cluster %s with stock: %w", cluster, err)
	}
	return &Registration{Process: agent, HubKubeconfig: kubeconfig}, nil
}

// WorkAgent runs "work agent" with any further flags. It does not wait for it.
func (o *OCM) WorkAgent(cluster, hubKubeconfig string, managed devfleet.Access, args ...string) (*process.Process, error) {
	dir, err := o.newDir("work-agent")
	if err != nil {
		return nil, err
	}
	return o.runController(dir, managed, agentNamespace, "work", slices.Concat([]string{
		"agent", "--spoke-cluster-name=" + cluster, "--agent-id=stock-" + cluster,
		"--workload-source-driver=kube", "--workload-source-config=" + hubKubeconfig,
	}, o.limit("hub-kube-api"), args)...)
}
