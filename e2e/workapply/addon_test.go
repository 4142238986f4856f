package workapply_test

import (
	"errors"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

// startCollected is start, on a cluster with the real garbage collector.
func startCollected(t *testing.T) *cluster {
	t.Helper()
	t.Parallel()
	return (&cluster{Cluster: harness.Hub(t).Join(t, harness.CollectedManaged(t)), t: t}).run()
}

// addOn returns a work as addon-deploy would name and label it, for the add-on "$NS-<name>".
func (c *cluster) addOn(name string, index int) work {
	name = c.Name + "-" + name
	return work{
		cluster: c, ref: ref.Work(c.Name, fmt.Sprintf("addon-%s-deploy-%d", name, index)),
		metadata: fmt.Sprintf("labels: {open-cluster-management.io/addon-name: %s}", name),
	}
}

// with returns the work with an annotation set to "true".
func (w work) with(annotation string) work {
	w.metadata += fmt.Sprintf(`, annotations: {%s: "true"}`, annotation)
	return w
}

// forced is how a chart's objects are applied, and strategies both ways of applying an add-on.
const forced = `manifestConfigs: [
	{resourceIdentifier: {resource: configmaps, namespace: "*", name: "*"}, updateStrategy: &force {type: ServerSideApply, serverSideApply: {force: true}}},
	{resourceIdentifier: {resource: secrets, namespace: "*", name: "*"}, updateStrategy: *force},
	{resourceIdentifier: {resource: services, namespace: "*", name: "*"}, updateStrategy: *force},
	{resourceIdentifier: {resource: serviceaccounts, namespace: "*", name: "*"}, updateStrategy: *force},
	{resourceIdentifier: {resource: persistentvolumeclaims, namespace: "*", name: "*"}, updateStrategy: *force},
	{resourceIdentifier: {resource: pods, namespace: "*", name: "*"}, updateStrategy: *force},
	{resourceIdentifier: {group: apps, resource: deployments, namespace: "*", name: "*"}, updateStrategy: *force},
	{resourceIdentifier: {group: apps, resource: statefulsets, namespace: "*", name: "*"}, updateStrategy: *force},
	{resourceIdentifier: {group: batch, resource: jobs, namespace: "*", name: "*"}, updateStrategy: *force},
	{resourceIdentifier: {group: rbac.authorization.k8s.io, resource: clusterroles, name: "*"}, updateStrategy: *force},
	{resourceIdentifier: {group: admissionregistration.k8s.io, resource: validatingwebhookconfigurations, name: "*"}, updateStrategy: *force}]`

// bothWays runs a test as for a template, and as for a chart.
func bothWays(t *testing.T, test func(c *cluster, options string)) {
	t.Parallel()
	for name, options := range map[string]string{"Update": "", "Apply": forced} {
		t.Run(name, func(t *testing.T) { test(startCollected(t), options) })
	}
}

// createAs creates an object as another tool would.
func (c *cluster) createAs(manager, manifest string) ref.Object {
	c.t.Helper()
	object := fixtures.FromYAML(c.expand(manifest))
	_, err := c.client(harness.Ref(object)).Create(c.t.Context(), object.Unstructured(), metav1.CreateOptions{FieldManager: manager})
	harness.Check(c.t, err)
	return harness.Ref(object)
}

// untouched returns a function that fails if the objects have been written since.
func (c *cluster) untouched(objects ...ref.Object) func() {
	var versions []string
	for _, object := range objects {
		versions = append(versions, c.get(object).GetResourceVersion())
	}
	return func() {
		c.t.Helper()
		for i, object := range objects {
			c.has(object, "{.metadata.resourceVersion}", versions[i])
		}
	}
}

func (c *cluster) uid(object ref.Object) string { return string(c.get(object).GetUID()) }

// workload returns a Deployment. Spec and pod, if set, end in a comma.
func workload(name, spec, pod, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: $NS, name: %s}, spec: {%s selector: {matchLabels: {app: app}},
		template: {metadata: {labels: {app: app}}, spec: {%s containers: [{name: app, image: app, %s}]}}}}`, name, spec, pod, container)
}

// core returns an object of the core API. Metadata, if set, starts with a comma.
func core(kind, name, metadata, body string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {namespace: $NS, name: %s%s}, %s}", kind, name, metadata, body)
}

// webhooks returns a configuration for the ConfigMaps of the cluster's namespace that have the label "guarded".
func webhooks(name, fields string) string {
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS-%[1]s},
		webhooks: [{name: %[1]s.example.com, admissionReviewVersions: [v1], sideEffects: None, objectSelector: {matchLabels: {guarded: $NS}},
		rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}], %s}]}`, name, fields)
}

func (c *cluster) webhooks(name string) ref.Object {
	return ref.To("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", c.Name+"-"+name)
}

func guarded(name string) string {
	return core("ConfigMap", name, ", labels: {guarded: $NS}", "data: {}")
}

// awaitWebhook waits until the server calls a webhook that cannot answer.
func (c *cluster) awaitWebhook() {
	c.t.Helper()
	probe := fixtures.FromYAML(c.expand(guarded("probe")))
	harness.Eventually(c.t, func() error {
		if _, err := c.client(harness.Ref(probe)).Create(c.t.Context(), probe.Unstructured(), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err == nil {
			return errors.New("the webhook is not in force")
		}
		return nil
	})
}
