package stock

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet"
)

// AggregateLabel marks a ClusterRole whose rights the klusterlet's work agent gets too.
const AggregateLabel = "open-cluster-management.io/aggregate-to-work"

// Klusterlet has the identities that stock's operator gives its agents on their cluster.
type Klusterlet struct{ Registration, Work devfleet.Access }

// InstallKlusterlet creates the accounts, roles and bindings of stock's agents, from the
// checkout that [FindTree] returns. The server must run [devfleet.ClusterRoleAggregation].
func InstallKlusterlet(ctx context.Context, managed *devfleet.Server) (k Klusterlet, err error) {
	const name, registration, work = "klusterlet", "klusterlet-registration-sa", "klusterlet-work-sa"
	values := map[string]any{
		"KlusterletName": name, "KlusterletNamespace": agentNamespace, "AgentNamespace": agentNamespace,
		"RegistrationServiceAccount": registration, "WorkServiceAccount": work,
		"Labels": map[string]string{}, "ManagedClusterRoleArn": "",
	}
	onCluster, errCluster := render("klusterlet/managed/klusterlet-*.yaml", values)
	inNamespace, errNamespace := render("klusterlet/management/*role*.yaml", values)
	if err := errors.Join(errCluster, errNamespace, managed.EnsureNamespace(ctx, agentNamespace)); err != nil {
		return k, err
	}
	// This one role is in the operator's code, and not among its templates.
	err = errors.Join(managed.Apply(ctx, append(onCluster, inNamespace...)...), managed.ApplyYAML(ctx, fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "open-cluster-management:%s-work:aggregate"}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {%s: "true"}}]}`, name, AggregateLabel)))
	if err != nil {
		return k, err
	}
	if k.Registration, err = managed.AccessAs(ctx, agentNamespace, registration); err != nil {
		return k, err
	}
	if k.Work, err = managed.AccessAs(ctx, agentNamespace, work); err != nil {
		return k, err
	}
	return k, awaitAggregation(ctx, k.Work)
}

// awaitAggregation tries a right of each of the work agent's two aggregated roles.
func awaitAggregation(ctx context.Context, work devfleet.Access) error {
	agent, err := devfleet.NewClient(work)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return devfleet.Until(ctx, func(ctx context.Context) error {
		_, errAdmin := agent.Kube.CoreV1().Secrets("").List(ctx, metav1.ListOptions{})
		_, errExecution := agent.Kube.SchedulingV1().PriorityClasses().List(ctx, metav1.ListOptions{})
		return errors.Join(errAdmin, errExecution)
	})
}
