// Package workapply_test runs work-apply against real API servers.
package workapply_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/jsonpath"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// window is how long a test watches for something that must not happen.
const window = time.Second

// cluster is a managed cluster under test. In all YAML, $NS stands for its name,
// which is also that of its namespace.
type cluster struct {
	*harness.Cluster
	t     *testing.T
	agent *harness.Service
}

// start gives a parallel test a cluster with work-apply running behind proxies.
func start(t *testing.T, options ...harness.Option) *cluster {
	t.Helper()
	return newCluster(t).run(options...)
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	t.Parallel()
	return &cluster{Cluster: harness.NewCluster(t), t: t}
}

func (c *cluster) run(options ...harness.Option) *cluster {
	c.t.Helper()
	c.agent = c.Start(c.t, "work-apply", append(options, harness.Proxied())...)
	return c
}

func (c *cluster) expand(text string) string { return strings.ReplaceAll(text, "$NS", c.Name) }

// object names an object in the cluster's namespace.
func (c *cluster) object(apiVersion, kind, name string) ref.Object {
	return ref.To(apiVersion, kind, c.Name, name)
}

func (c *cluster) configMap(name string) ref.Object { return ref.ConfigMap(c.Name, name) }

func (c *cluster) get(object ref.Object) *unstructured.Unstructured {
	c.t.Helper()
	return harness.Get[unstructured.Unstructured](c.t, c.Managed, object)
}

// edit changes a managed object as a person or another controller would.
func (c *cluster) edit(object ref.Object, patch string) {
	c.t.Helper()
	c.Managed.Patch(c.t, object, c.expand(patch))
}

// editAs is edit by a field manager, which tells a person from a controller.
func (c *cluster) editAs(manager string, object ref.Object, patch string, subresources ...string) {
	c.t.Helper()
	harness.Check(c.t, c.patchAs(manager, object, patch, subresources...))
}

func (c *cluster) patchAs(manager string, object ref.Object, patch string, subresources ...string) error {
	body, err := yaml.ToJSON([]byte(c.expand("---\n" + patch)))
	if err == nil {
		_, err = c.client(object).Patch(c.t.Context(), object.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: manager}, subresources...)
	}
	return err
}

func (c *cluster) client(object ref.Object) dynamic.ResourceInterface {
	client, err := c.Managed.Resource(object)
	harness.Check(c.t, err)
	return client
}

// deleting waits until the work's Deleting condition has some text.
func (w work) deleting(text string) {
	w.t.Helper()
	harness.WaitFor(w.t, w.Hub, w.ref, func(got *workv1.ManifestWork) error {
		if c := meta.FindStatusCondition(got.Status.Conditions, "Deleting"); c == nil || !strings.Contains(c.Message, w.expand(text)) {
			return fmt.Errorf("got Deleting %+v, want %q", c, text)
		}
		return nil
	})
}

// check compares a JSONPath template, run on a managed object, with want.
func (c *cluster) check(object ref.Object, template, want string) func() error {
	path := jsonpath.New("").AllowMissingKeys(true)
	harness.Check(c.t, path.Parse(template))
	return func() error {
		found, err := c.Managed.Get(c.t.Context(), object)
		if err != nil {
			return err
		}
		var got strings.Builder
		if err := path.Execute(&got, found.Object); err != nil {
			return err
		}
		if got.String() != c.expand(want) {
			return fmt.Errorf("%s of %s is %q, want %q", template, object, got.String(), c.expand(want))
		}
		return nil
	}
}

func (c *cluster) has(object ref.Object, template, want string) {
	c.t.Helper()
	harness.Check(c.t, c.check(object, template, want)())
}

func (c *cluster) gets(object ref.Object, template, want string) {
	c.t.Helper()
	harness.Eventually(c.t, c.check(object, template, want))
}

func (c *cluster) keeps(object ref.Object, template, want string) {
	c.t.Helper()
	harness.Consistently(c.t, window, c.check(object, template, want))
}

// survives fails if an object is deleted, or replaced, for a while.
func (c *cluster) survives(object ref.Object) {
	c.t.Helper()
	c.keeps(object, "{.metadata.uid}{.metadata.deletionTimestamp}", string(c.get(object).GetUID()))
}

func (c *cluster) staysAbsent(object ref.Object) {
	c.t.Helper()
	harness.Consistently(c.t, window, func() error { return c.Managed.CheckGone(c.t.Context(), object) })
}

const owners = "{.metadata.ownerReferences[*].name}"

// work is one of the cluster's works. Its name is unique on the managed server.
type work struct {
	*cluster
	ref ref.Object
	// metadata is more fields of the work's metadata, in flow style.
	metadata string
}

func (c *cluster) work(name string) work {
	return work{cluster: c, ref: ref.Work(c.Name, c.Name+"-"+name)}
}

// put writes the work. Options are further fields of its spec, in flow style.
func (w work) put(options string, manifests ...string) work {
	w.t.Helper()
	w.Hub.Apply(w.t, w.expand(fmt.Sprintf(
		"apiVersion: work.open-cluster-management.io/v1\nkind: ManifestWork\nmetadata: {namespace: $NS, name: %s, %s}\nspec: {workload: {manifests: [%s]}, %s}",
		w.ref.Name, w.metadata, strings.Join(manifests, ", "), options)))
	return w
}

// apply is put, and waits until it has been applied.
func (w work) apply(options string, manifests ...string) work {
	w.t.Helper()
	w.put(options, manifests...).reports("True", "AppliedManifestWorkComplete", "")
	return w
}

func matches(list []metav1.Condition, generation int64, status metav1.ConditionStatus, reason, text string) error {
	got := meta.FindStatusCondition(list, "Applied")
	if got == nil || got.ObservedGeneration != generation || got.Status != status || got.Reason != reason || !strings.Contains(got.Message, text) {
		return fmt.Errorf("got Applied %+v, want %s, %s and %q at generation %d", got, status, reason, text, generation)
	}
	return nil
}

// reports waits for the work's Applied condition at its current generation.
func (w work) reports(status metav1.ConditionStatus, reason, text string) *workv1.ManifestWork {
	w.t.Helper()
	return harness.WaitFor(w.t, w.Hub, w.ref, func(got *workv1.ManifestWork) error {
		return matches(got.Status.Conditions, got.Generation, status, reason, w.expand(text))
	})
}

// refuses waits until a manifest's Applied condition is False.
func (w work) refuses(ordinal int, reason, text string) *workv1.ManifestWork {
	w.t.Helper()
	return harness.WaitFor(w.t, w.Hub, w.ref, func(got *workv1.ManifestWork) error {
		if entries := got.Status.ResourceStatus.Manifests; ordinal < len(entries) {
			return matches(entries[ordinal].Conditions, got.Generation, "False", reason, w.expand(text))
		}
		return fmt.Errorf("no status for manifest %d", ordinal)
	})
}

func (w work) delete() {
	w.t.Helper()
	w.Hub.Delete(w.t, w.ref)
	w.Hub.WaitGone(w.t, w.ref)
}

// lose takes the work off the hub without the agent's having a say.
func (w work) lose() {
	w.t.Helper()
	w.agent.Stop(w.t)
	w.Hub.Patch(w.t, w.ref, "metadata: {finalizers: null}")
	w.delete()
}

func (w work) records() (found []workv1.AppliedManifestWork) {
	w.t.Helper()
	list, err := w.Managed.Works.WorkV1().AppliedManifestWorks().List(w.t.Context(), metav1.ListOptions{})
	harness.Check(w.t, err)
	for _, record := range list.Items {
		if record.Spec.ManifestWorkName == w.ref.Name {
			found = append(found, record)
		}
	}
	return found
}

// record names the work's AppliedManifestWork, of which there must be exactly one.
func (w work) record() ref.Object {
	w.t.Helper()
	records := w.records()
	if len(records) != 1 {
		w.t.Fatalf("work %s has %d records", w.ref.Name, len(records))
	}
	return recordNamed(records[0].Name)
}

func recordNamed(name string) ref.Object {
	return ref.To("work.open-cluster-management.io/v1", "AppliedManifestWork", "", name)
}

const recorded = "{.status.appliedResources[*].name}"

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS, name: %s}, data: {%s}}", name, data)
}

// deployment returns the Deployment "app". Spec, if set, ends in a comma.
func deployment(spec, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: $NS, name: app}, spec: {%s
		selector: {matchLabels: {app: app}}, template: {metadata: {labels: {app: app}}, spec: {containers: [{name: app, %s}]}}}}`, spec, container)
}

const job = `{apiVersion: batch/v1, kind: Job, metadata: {namespace: $NS, name: job},
	spec: {parallelism: 1, template: {spec: {restartPolicy: Never, containers: [{name: job, image: job}]}}}}`

// strategy sets the update strategy of all the work's ConfigMaps and Deployments.
func strategy(fields string) string {
	return fmt.Sprintf(`manifestConfigs: [
		{resourceIdentifier: {resource: configmaps, namespace: "*", name: "*"}, updateStrategy: {%[1]s}},
		{resourceIdentifier: {group: apps, resource: deployments, namespace: "*", name: "*"}, updateStrategy: {%[1]s}}]`, fields)
}

const orphan = "deleteOption: {propagationPolicy: Orphan}"

func equal[T any](t *testing.T, what string, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
