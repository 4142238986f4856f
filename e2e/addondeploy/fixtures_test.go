// Package addondeploy_test runs addon-deploy against a real hub. Where a test
// needs only a work's status, it writes that itself, as an agent would.
package addondeploy_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/proxy"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/fixtures"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	addonGroup = "addon.open-cluster-management.io"
	addonAPI   = addonGroup + "/v1alpha1"

	// annotated is a patch for annotations in flow style.
	annotated = "metadata: {annotations: {%s}}"

	// window is how long a test watches for something that must not happen.
	window = time.Second
)

// fixture is one add-on on one cluster. Its ClusterManagementAddOn, its template
// and its namespace on the managed server all have the cluster's name.
type fixture struct {
	*harness.Cluster
	t        *testing.T
	deployer *harness.Service
}

// newFixture joins a cluster that has no agents to the shared hub.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	hub := harness.Hub(t)
	return &fixture{Cluster: hub.Join(t, nil), t: t, deployer: hub.Shared(t, "addon-deploy")}
}

// newLiveFixture joins a cluster with the real agents and simulated workloads.
func newLiveFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	c := newLiveCluster(t)
	return &fixture{Cluster: c, t: t, deployer: c.Hub.Shared(t, "addon-deploy")}
}

func newLiveCluster(t *testing.T) *harness.Cluster {
	t.Helper()
	c := harness.NewCluster(t)
	c.Start(t, "work-apply")
	c.Start(t, "work-status")
	c.Managed.Simulate(t, c.Name)
	return c
}

func (f *fixture) addon() ref.Object { return ref.Addon(f.Name, f.Name) }

func (f *fixture) definition() ref.Object {
	return ref.To(addonAPI, "ClusterManagementAddOn", "", f.Name)
}

func (f *fixture) template() ref.Object { return ref.To(addonAPI, "AddOnTemplate", "", f.Name) }

func (f *fixture) work(index int) ref.Object {
	return ref.Work(f.Name, fmt.Sprintf("addon-%s-deploy-%d", f.Name, index))
}

func (f *fixture) hookWork() ref.Object { return ref.Work(f.Name, "addon-"+f.Name+"-pre-delete") }

// deploy creates a template of the manifests, its ClusterManagementAddOn, and the add-on.
func (f *fixture) deploy(manifests ...string) {
	f.t.Helper()
	f.setTemplate(manifests...)
	f.define()
	f.install("")
}

func (f *fixture) setTemplate(manifests ...string) {
	f.t.Helper()
	f.setTemplateWith("", manifests...)
}

// setTemplateWith adds further fields of agentSpec, in flow style.
func (f *fixture) setTemplateWith(options string, manifests ...string) {
	f.t.Helper()
	parsed := make([]fixtures.Manifest, len(manifests))
	for i, manifest := range manifests {
		parsed[i] = fixtures.FromYAML(manifest)
	}
	f.Hub.Put(f.t, fixtures.MakeTemplate(f.Name, parsed...).Merge("spec: {agentSpec: {%s}}", options))
}

// define creates the ClusterManagementAddOn, with the template as its default.
func (f *fixture) define() {
	f.t.Helper()
	f.Hub.Put(f.t, fixtures.MakeDefinition(f.Name).Template(f.Name))
}

// install creates the add-on, with annotations in flow style.
func (f *fixture) install(annotations string) {
	f.t.Helper()
	f.Hub.Put(f.t, fixtures.MakeAddOn(f.Name, f.Name).Merge(annotated, annotations))
}

// setConfig applies an AddOnDeploymentConfig that keeps the template's namespaces.
func (f *fixture) setConfig(name, spec string) {
	f.t.Helper()
	f.Hub.Put(f.t, fixtures.MakeDeploymentConfig(f.Name, name).Merge("spec: {%s}", spec))
}

// useFleetConfig makes the AddOnDeploymentConfig "fleet" every cluster's default.
func (f *fixture) useFleetConfig() {
	f.t.Helper()
	f.Hub.Patch(f.t, f.definition(), `
spec:
  supportedConfigs:
  - {group: %s, resource: addontemplates, defaultConfig: {name: %s}}
  - {group: %[1]s, resource: addondeploymentconfigs, defaultConfig: {namespace: %[2]s, name: fleet}}`, addonGroup, f.Name)
}

// useOwnConfig gives the add-on an AddOnDeploymentConfig of its own.
func (f *fixture) useOwnConfig(name string) {
	f.t.Helper()
	f.Hub.Patch(f.t, f.addon(), `spec: {configs: [{group: %s, resource: addondeploymentconfigs, namespace: %s, name: %s}]}`, addonGroup, f.Name, name)
}

// annotate sets an annotation, or with the value "" removes it.
func (f *fixture) annotate(object ref.Object, key, value string) {
	f.t.Helper()
	encoded := fmt.Sprintf("%q", value)
	if value == "" {
		encoded = "null"
	}
	f.Hub.Patch(f.t, object, `metadata: {annotations: {%q: %s}}`, key, encoded)
}

func (f *fixture) deployment(image, annotations string) string {
	return fixtures.MakeDeployment(f.Name, "agent").Image(image).Merge(annotated, annotations).String()
}

func (f *fixture) configMap(name, value string) string { return f.configMapWith(name, value, "") }

func (f *fixture) configMapWith(name, value, annotations string) string {
	return fixtures.MakeConfigMap(f.Name, name).Data("value", value).Merge(annotated, annotations).String()
}

// wait waits for a condition of the add-on whose message holds all of the texts.
func (f *fixture) wait(kind string, status metav1.ConditionStatus, reason string, texts ...string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		condition, err := f.Hub.CheckCondition(f.t.Context(), f.addon(), kind, status, reason)
		if err == nil && slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(condition.Message, text) }) {
			return fmt.Errorf("the message of %s is %q, want %q in it", kind, condition.Message, texts)
		}
		return err
	})
}

func (f *fixture) getAddOn() *addonv1alpha1.ManagedClusterAddOn {
	f.t.Helper()
	return harness.Get[addonv1alpha1.ManagedClusterAddOn](f.t, f.Hub, f.addon())
}

// waitObjects waits until a work holds objects of exactly these names, in order.
func (f *fixture) waitObjects(work ref.Object, names ...string) *workv1.ManifestWork {
	f.t.Helper()
	return harness.WaitFor(f.t, f.Hub, work, func(w *workv1.ManifestWork) error {
		var got []string
		for _, object := range objectsOf(f.t, w) {
			got = append(got, object.GetName())
		}
		return equal(names, got)
	})
}

// waitValue waits until the first object of work 0 is a ConfigMap with this value.
func (f *fixture) waitValue(want string) *workv1.ManifestWork {
	f.t.Helper()
	return harness.WaitFor(f.t, f.Hub, f.work(0), func(w *workv1.ManifestWork) error {
		got, _, _ := unstructured.NestedString(objectsOf(f.t, w)[0].Object, "data", "value")
		return equal(want, got)
	})
}

// keepsWorks fails if the deployer changes a work of the cluster in what act sets off.
func (f *fixture) keepsWorks(act func()) {
	f.t.Helper()
	writes := []proxy.Match{proxy.Writes, proxy.Resource("manifestworks"), proxy.Namespace(f.Name)}
	before := f.deployer.Proxy.Count(writes...)
	act()
	harness.Consistently(f.t, window, func() error {
		if requests := f.deployer.Proxy.Requests(writes...); len(requests) > before {
			return fmt.Errorf("works were written: %v", requests[before:])
		}
		return nil
	})
}

func objectsOf(t *testing.T, work *workv1.ManifestWork) []*unstructured.Unstructured {
	t.Helper()
	objects := make([]*unstructured.Unstructured, len(work.Spec.Workload.Manifests))
	for i, manifest := range work.Spec.Workload.Manifests {
		objects[i] = &unstructured.Unstructured{}
		harness.Check(t, json.Unmarshal(manifest.Raw, objects[i]))
	}
	return objects
}

func equal[T any](want, got T) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("(-want +got):\n%.2000s", diff)
	}
	return nil
}
