package harness_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: %s, name: agent}
spec:
  replicas: 2
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: agent, image: agent}]}
`

func TestDeploymentBreaks(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Managed.Simulate(t, c.Name)
	agent := ref.Deployment(c.Name, "agent")

	c.Managed.Apply(t, deployment, c.Name)
	c.Managed.WaitCondition(t, agent, "Available", "True", "MinimumReplicasAvailable")

	c.Managed.Patch(t, agent, `metadata: {annotations: {simulator.pennant.dev/state: broken}}`)
	harness.WaitFor(t, c.Managed, agent, func(d *appsv1.Deployment) error {
		if d.Status.ReadyReplicas != 0 || d.Status.ObservedGeneration != d.Generation {
			return fmt.Errorf("status is %+v", d.Status)
		}
		return nil
	})
}
