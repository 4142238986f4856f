package cli_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/plugin"
	"pennant.dev/pennant/libs/api"
)

const stack = "../../examples/stack"

// stackWith returns the stack's files as one, with some texts replaced.
func stackWith(t *testing.T, replacements ...string) string {
	t.Helper()
	names, err := filepath.Glob(stack + "/*.yaml")
	harness.Check(t, err)
	var all []string
	for _, name := range names {
		text, err := os.ReadFile(name)
		harness.Check(t, err)
		all = append(all, string(text))
	}
	return strings.NewReplacer(replacements...).Replace(strings.Join(all, "---\n"))
}

func TestTheStackIsCheckedWithNoHub(t *testing.T) {
	t.Parallel()
	nobody := plugin.User{T: t, Kubeconfig: os.DevNull}
	render := func(file string, args ...string) plugin.Result {
		return nobody.Run(append([]string{"render", "--offline", "-f", file, "-f", stack + "/ci"}, args...)...)
	}
	render(stack).Want(0, "dev/operator: 2 objects", "staging/widget: 1 object", "prod/widget")
	render(stack, "prod/operator").Want(0, "replicas: 3", "priorityClassName: system-cluster-critical", "value: south")
	render(stack, "dev/operator").Want(0, "replicas: 1", "value: debug").Lacks("priorityClassName")
	render(stack, "prod/widget").Want(0, "size: 10", "region: south")
	render(stack, "prod/operator", "--show-values").Want(0, "spec.computedValues[0]", "spec.overrides[1].values")
	render(stack, "unlabelled/operator").Want(2, "no such key: region")

	for _, slip := range []struct{ right, wrong, want string }{
		{"replicas: 3", "replicas: three", "operator/templates/deployment.yaml: Deployment operator: spec.replicas must be a whole number"},
		{"{{SIZE|int}}", "{{SIZE}}", "Widget main: spec.size must be of type integer"},
		{"name: main", "name: my widget", "metadata.name"},
		{"{kind: Deployment, name: operator}", "{kind: Deployment, name: controller}", "matches no object"},
		{"depends-on: operator", "depends-on: operators", "it depends on operators, which this cluster does not get"},
		{"onFailure: Undo", "onFailure: Rollback", "spec.onFailure must be one of"},
		{"customizedVariables:", "variables:", `unknown field "spec.variables"`},
	} {
		render(save(t, stackWith(t, slip.right, slip.wrong))).Want(2, slip.want)
	}

	// The archive is that of the folder, which "add" packs here.
	added := nobody.Run("add", "operator", "--chart", stack+"/charts/operator", "-n", "widgets", "--selector", "env", "--dry-run", "-o", "yaml",
		"--set", "logLevel=debug,region=north").Want(0)
	harness.Check(t, harness.Contains(render(save(t, added.Stdout), "dev/operator").Want(0).Stdout, render(stack, "dev/operator").Stdout))
}

func TestTheStackComesAndGoesInOneGo(t *testing.T) {
	t.Parallel()
	c := harness.CollectedHub(t).Join(t, harness.Managed(t))
	for _, name := range []string{"addon-deploy", "addon-healthcheck", "addon-rollout"} {
		c.Hub.Shared(t, name)
	}
	for _, name := range []string{"work-apply", "work-status", "addon-lease", "chart-release"} {
		c.Start(t, name)
	}
	c.Managed.Simulate(t, "widgets")
	c.Hub.Patch(t, ref.Cluster(c.Name), "metadata: {labels: {env: dev, region: north}}")
	u, operator, widget := plugin.Admin(t, c.Hub), ref.To("apps/v1", "Deployment", "widgets", "operator"), ref.To("stack.example/v1", "Widget", "widgets", "main")

	c.Hub.Apply(t, "%s", stackWith(t))
	u.Eventually([]string{"rollout", "status", "widget", "--timeout", "5s"}, 0, "up to date")

	c.Hub.Patch(t, ref.Cluster(c.Name), "metadata: {labels: {env: prod}}")
	harness.WaitFor(t, c.Managed, operator, func(d *appsv1.Deployment) error {
		return harness.Contains(d.Spec.Template.Spec.PriorityClassName, "system-cluster-critical")
	})
	harness.WaitFor(t, c.Managed, widget, func(w *unstructured.Unstructured) error {
		encoded, err := w.MarshalJSON()
		return cmp.Or(err, harness.Contains(string(encoded), `"size":10`))
	})

	u.Run("add", "second", "--chart", stack+"/charts/operator", "-n", "widgets", "--selector", "env=pord").Want(0, `no cluster matches "env=pord"`)
	u.Run("add", "second", "--chart", stack+"/charts/operator", "-n", "widgets", "--selector", "env=prod", "--depends-on", "widget", "--set", "replicas=2").Want(0).Lacks("Warning")
	c.Hub.WaitCondition(t, ref.Addon(c.Name, "second"), "Progressing", "False", "Completed")
	c.Hub.Delete(t, ref.To("addon.open-cluster-management.io/v1alpha1", "ClusterManagementAddOn", "", "second"))

	// The test is the operator, which needs its pods to take a finalizer off.
	c.Managed.Patch(t, widget, "metadata: {finalizers: [stack.example/operator]}")
	objects, err := devfleet.Decode(stackWith(t))
	harness.Check(t, err)
	for _, object := range objects {
		c.Hub.Delete(t, devfleet.RefTo(object))
	}
	c.Hub.WaitGone(t, ref.Addon(c.Name, "widget"))
	c.Hub.WaitCondition(t, ref.Addon(c.Name, "operator"), api.DependenciesCondition, "False", api.ReasonAwaitingDependents)
	c.Hub.KeepsCondition(t, time.Second, ref.Addon(c.Name, "operator"), api.DependenciesCondition, "False", api.ReasonAwaitingDependents)
	c.Managed.WaitExists(t, operator)
	c.Managed.Patch(t, widget, "metadata: {finalizers: null}")
	c.Managed.WaitGone(t, operator)
	for _, addon := range []string{"second", "widget", "operator"} {
		c.Hub.WaitGone(t, ref.Addon(c.Name, addon))
		c.Hub.WaitGone(t, ref.Work(c.Name, "addon-"+addon+"-deploy-0"))
	}
}
