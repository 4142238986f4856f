// Package addonchart_test installs Helm charts through addon-deploy, on one hub and
// one managed API server. Each test has a small chart of its own.
package addonchart_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/helm"
	"pennant.dev/pennant/libs/fixtures"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	addonGroup = "addon.open-cluster-management.io"
	addonAPI   = addonGroup + "/v1alpha1"
	// home is addon-deploy's namespace.
	home        = "pennant"
	kubeVersion = "v1.33.4-gke.100"

	// window is how long a test watches for something that must not happen.
	window = time.Second
)

// fixture is one add-on on one cluster. The add-on, its AddOnChart and its
// release's namespace all have one name.
type fixture struct {
	*harness.Cluster
	t                 *testing.T
	name              string
	deployer, applier *harness.Service
}

// newFixture joins a cluster that has no agents to the shared hub.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return join(t, harness.Hub(t).Join(t, nil), harness.Hub(t).Shared(t, "addon-deploy"))
}

// newLiveFixture joins a cluster with the real agents and simulated workloads.
func newLiveFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	c := harness.NewCluster(t)
	return join(t, c, c.Hub.Shared(t, "addon-deploy")).withAgents()
}

func join(t *testing.T, c *harness.Cluster, deployer *harness.Service) *fixture {
	t.Helper()
	f := &fixture{Cluster: c, t: t, name: c.Name + "-app", deployer: deployer}
	f.reportVersion(kubeVersion)
	return f
}

func (f *fixture) withAgents() *fixture {
	f.t.Helper()
	f.applier = f.Start(f.t, "work-apply")
	f.Start(f.t, "work-status")
	f.Managed.Simulate(f.t, f.name)
	return f
}

// sibling is the same add-on on a new cluster that has no agents.
func (f *fixture) sibling() *fixture {
	f.t.Helper()
	other := join(f.t, f.Hub.Join(f.t, nil), f.deployer)
	other.name = f.name
	other.install()
	return other
}

func (f *fixture) reportVersion(version string) {
	f.t.Helper()
	f.Hub.PatchStatus(f.t, ref.Cluster(f.Name), `status: {version: {kubernetes: %q}}`, version)
}

func (f *fixture) addon() ref.Object { return ref.Addon(f.Name, f.name) }
func (f *fixture) chart() ref.Object { return ref.To("pennant.dev/v1alpha1", "AddOnChart", "", f.name) }
func (f *fixture) work() ref.Object  { return ref.Work(f.Name, "addon-"+f.name+"-deploy-0") }

func (f *fixture) hookWork() ref.Object { return ref.Work(f.Name, "addon-"+f.name+"-hooks") }

func (f *fixture) record() ref.Object { return secret(home, "pennant-release."+f.Name+"."+f.name) }

func secret(namespace, name string) ref.Object { return ref.To("v1", "Secret", namespace, name) }

type files = fixtures.Files

// showValues is a chart whose one ConfigMap holds all of its values.
var showValues = files{"templates/values.yaml": configMap("values", `json: {{ toJson .Values | quote }}`)}

func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  " + strings.ReplaceAll(strings.TrimSpace(data), "\n", "\n  ") + "\n"
}

// upload puts an archive into a ConfigMap, and returns the source that names it.
func (f *fixture) upload(name string, archive []byte) string {
	f.t.Helper()
	f.Hub.Put(f.t, fixtures.MakeConfigMap(home, name).BinaryData("app.tgz", archive))
	return fmt.Sprintf("{configMap: {name: %s}}", name)
}

// deploy installs a chart, with further fields of the AddOnChart in flow style.
func (f *fixture) deploy(chart files, fields string) {
	f.t.Helper()
	f.deployFrom(f.upload(f.name, chart.Archive()), fields)
}

func (f *fixture) deployFrom(source, fields string) {
	f.t.Helper()
	f.Hub.Apply(f.t, `
apiVersion: pennant.dev/v1alpha1
kind: AddOnChart
metadata: {name: %s}
spec: {namespace: %[1]s, source: %s, %s}`, f.name, source, fields)
	f.Hub.Put(f.t, fixtures.MakeDefinition(f.name).Chart(f.name))
	f.install()
}

func (f *fixture) install() {
	f.t.Helper()
	f.Hub.Put(f.t, fixtures.MakeAddOn(f.Name, f.name))
}

// set patches the AddOnChart's spec.
func (f *fixture) set(fields string, args ...any) {
	f.t.Helper()
	f.Hub.Patch(f.t, f.chart(), "spec: {"+fields+"}", args...)
}

// put applies a Secret or a ConfigMap in addon-deploy's namespace, from keys and their values.
func (f *fixture) put(kind, name string, pairs ...string) {
	f.t.Helper()
	data := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		if data[pair[0]] = pair[1]; kind == "Secret" {
			data[pair[0]] = base64.StdEncoding.EncodeToString([]byte(pair[1]))
		}
	}
	encoded, err := json.Marshal(data)
	harness.Check(f.t, err)
	f.Hub.Apply(f.t, `{apiVersion: v1, kind: %s, metadata: {namespace: %s, name: %s}, data: %s}`, kind, home, name, encoded)
}

// wait waits for a condition whose message holds all of the texts, and returns the message.
func (f *fixture) wait(object ref.Object, kind string, status metav1.ConditionStatus, reason string, texts ...string) (message string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		condition, err := f.Hub.CheckCondition(f.t.Context(), object, kind, status, reason)
		if message = condition.Message; err != nil {
			return err
		}
		return harness.Contains(message, texts...)
	})
	return message
}

func (f *fixture) waitRefused(texts ...string) string {
	f.t.Helper()
	return f.wait(f.addon(), "Progressing", "False", "Failed", texts...)
}

func (f *fixture) waitCompleted() {
	f.t.Helper()
	f.wait(f.addon(), "Progressing", "False", "Completed")
}

// waitData waits until the data of a ConfigMap in the add-on's work passes check.
func (f *fixture) waitData(name string, check func(map[string]string) error) (data map[string]string) {
	f.t.Helper()
	harness.WaitFor(f.t, f.Hub, f.work(), func(work *workv1.ManifestWork) error {
		for _, manifest := range work.Spec.Workload.Manifests {
			var found corev1.ConfigMap
			if json.Unmarshal(manifest.Raw, &found) == nil && found.Kind == "ConfigMap" && found.Name == name {
				data = found.Data
				return check(data)
			}
		}
		return fmt.Errorf("the work has no ConfigMap %s", name)
	})
	return data
}

// waitValues waits until a showValues chart has values whose JSON holds all of the texts.
func (f *fixture) waitValues(texts ...string) {
	f.t.Helper()
	f.waitData("values", func(data map[string]string) error { return harness.Contains(data["json"], texts...) })
}

// keepsWork fails if the add-on's work changes in what act sets off.
func (f *fixture) keepsWork(act func()) {
	f.t.Helper()
	before := harness.Get[workv1.ManifestWork](f.t, f.Hub, f.work())
	act()
	harness.Consistently(f.t, window, func() error {
		after := harness.Get[workv1.ManifestWork](f.t, f.Hub, f.work())
		return equal([]any{before.UID, before.Generation}, []any{after.UID, after.Generation})
	})
}

func (f *fixture) live(object ref.Object) *unstructured.Unstructured {
	f.t.Helper()
	return harness.Get[unstructured.Unstructured](f.t, f.Managed, object)
}

// remove deletes the add-on, and waits until its work is gone.
func (f *fixture) remove() {
	f.t.Helper()
	f.Hub.Delete(f.t, f.addon())
	f.Hub.WaitGone(f.t, f.addon())
	f.Hub.WaitGone(f.t, f.work())
}

func newHelm(t *testing.T, namespace string) helm.Client {
	t.Helper()
	path, err := harness.Fleet(t).Helm()
	harness.Check(t, err)
	return helm.Client{Path: path, Namespace: namespace}
}

func equal[T any](want, got T) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("(-want +got):\n%.3000s", diff)
	}
	return nil
}
