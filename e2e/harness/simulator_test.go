package harness_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func TestSimulatorPlaysEachKind(t *testing.T) {
	t.Parallel()
	const (
		pod      = "{restartPolicy: Never, containers: [{name: a, image: a}]}"
		job      = "{template: {spec: " + pod + "}}"
		workload = "{selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}"
	)
	server := harness.Managed(t)
	namespace := server.NewNamespace(t)
	server.Simulate(t, namespace)

	for _, tc := range []struct {
		apiVersion, kind, spec, state string
		want                          map[string]string
	}{
		{"apps/v1", "Deployment", workload, "healthy", map[string]string{"observedGeneration": "1", "updatedReplicas": "1", "readyReplicas": "1"}},
		{"apps/v1", "Deployment", workload, "broken", map[string]string{"replicas": "1", "readyReplicas": "<nil>", "unavailableReplicas": "1"}},
		{"apps/v1", "DaemonSet", workload, "healthy", map[string]string{"observedGeneration": "1", "updatedNumberScheduled": "1", "numberReady": "1"}},
		{"apps/v1", "DaemonSet", workload, "broken", map[string]string{"desiredNumberScheduled": "1", "numberReady": "0"}},
		{"batch/v1", "Job", job, "healthy", map[string]string{"succeeded": "1"}},
		{"batch/v1", "Job", job, "broken", map[string]string{"failed": "1"}},
		{"v1", "Pod", pod, "healthy", map[string]string{"phase": "Succeeded"}},
		{"v1", "Pod", pod, "broken", map[string]string{"phase": "Failed"}},
		{"v1", "Pod", "{containers: [{name: a, image: a}]}", "running", map[string]string{"phase": "Running"}},
	} {
		t.Run(tc.kind+"/"+tc.state, func(t *testing.T) {
			server.Apply(t, "apiVersion: %s\nkind: %s\nmetadata: {namespace: %s, name: %s, annotations: {simulator.pennant.dev/state: %[4]s}}\nspec: %s",
				tc.apiVersion, tc.kind, namespace, tc.state, tc.spec)
			harness.WaitFor(t, server, ref.To(tc.apiVersion, tc.kind, namespace, tc.state), func(u *unstructured.Unstructured) error {
				got := map[string]string{}
				for field := range tc.want {
					value, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", field)
					got[field] = fmt.Sprint(value)
				}
				if diff := cmp.Diff(tc.want, got); diff != "" {
					return errors.New(diff)
				}
				return nil
			})
		})
	}
}

func TestSimulatorRenewsALeaseOnlyWhileItsWorkloadIsHealthy(t *testing.T) {
	t.Parallel()
	server := harness.Managed(t)
	namespace := server.NewNamespace(t)
	server.Simulate(t, namespace)
	agent, lease := ref.Deployment(namespace, "agent"), ref.Lease(namespace, "pulse")
	renewed := func() time.Time { return harness.Get[coordinationv1.Lease](t, server, lease).Spec.RenewTime.Time }
	server.Put(t, fixtures.MakeDeployment(namespace, "agent").Replicas(2))

	server.Patch(t, agent, "metadata: {annotations: {simulator.pennant.dev/lease: pulse}}")
	server.WaitExists(t, lease)
	first := renewed()
	harness.Eventually(t, func() error {
		if !renewed().After(first) {
			return errors.New("not renewed")
		}
		return nil
	})

	server.Patch(t, agent, "metadata: {annotations: {simulator.pennant.dev/state: broken}}")
	server.WaitCondition(t, agent, "Available", "False", "")
	last := renewed()
	harness.Consistently(t, 2*time.Second, func() error {
		if renewed().After(last) {
			return errors.New("renewed by a broken workload")
		}
		return nil
	})

	server.Patch(t, agent, "metadata: {annotations: {simulator.pennant.dev/state: ignored}}")
	server.KeepsCondition(t, time.Second, agent, "Available", "False", "")
}
