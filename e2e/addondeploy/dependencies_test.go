package addondeploy_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/fixtures"
)

func TestDependenciesComeFirstAndGoLast(t *testing.T) {
	t.Parallel()
	c := harness.CollectedHub(t).Join(t, harness.CollectedManaged(t))
	c.Hub.Shared(t, "addon-deploy")
	c.Start(t, "work-apply")
	c.Start(t, "work-status")
	c.Managed.Simulate(t, c.Name)

	operator, consumer := c.Name+"-operator", c.Name+"-consumer"
	pods := fixtures.MakeDeployment(c.Name, "operator")
	widget := fixtures.MakeConfigMap(c.Name, "widget").Finalizer("example.com/operator")
	waits := func(addon, reason string) {
		t.Helper()
		c.Hub.WaitCondition(t, ref.Addon(c.Name, addon), api.DependenciesCondition, "False", reason)
	}
	dependent := fixtures.MakeDefinition(consumer).Template(consumer).Annotation(api.DependsOnAnnotation, operator)
	c.Hub.Put(t, fixtures.MakeTemplate(consumer, widget), dependent, fixtures.MakeAddOn(c.Name, consumer))
	waits(consumer, api.ReasonDependencyMissing)

	dependency := fixtures.MakeDefinition(operator).Template(operator).Annotation(api.DependsOnAnnotation, consumer)
	c.Hub.Put(t, fixtures.MakeTemplate(operator, pods.Annotation("simulator.pennant.dev/state", "broken")), dependency, fixtures.MakeAddOn(c.Name, operator))
	waits(consumer, api.ReasonDependencyCycle)
	c.Hub.Put(t, dependency.Annotation(api.DependsOnAnnotation, ""))
	c.Hub.WaitCondition(t, ref.Addon(c.Name, operator), "Available", "False", "")
	waits(consumer, api.ReasonAwaitingDependency)
	harness.Check(t, c.Managed.CheckGone(t.Context(), harness.Ref(widget)))

	c.Hub.Put(t, fixtures.MakeTemplate(operator, pods.Annotation("simulator.pennant.dev/state", "")))
	c.Hub.WaitCondition(t, ref.Addon(c.Name, consumer), "Progressing", "False", "Completed")

	// All at once, and in the worst order. The consumer's object waits for its operator.
	c.Hub.Delete(t, harness.Ref(dependency))
	c.Hub.Delete(t, harness.Ref(dependent))
	c.Hub.WaitGone(t, ref.Addon(c.Name, consumer))
	waits(operator, api.ReasonAwaitingDependents)
	harness.Consistently(t, window, func() error {
		_, err := c.Managed.Kube.AppsV1().Deployments(c.Name).Get(t.Context(), "operator", metav1.GetOptions{})
		return err
	})
	c.Managed.Patch(t, harness.Ref(widget), `metadata: {finalizers: null}`)
	c.Hub.WaitGone(t, ref.Addon(c.Name, operator))
	c.Managed.WaitGone(t, harness.Ref(pods))
}
