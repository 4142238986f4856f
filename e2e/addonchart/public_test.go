package addonchart_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func publicCharts(t *testing.T) (dir string) {
	if dir = os.Getenv("PENNANT_PUBLIC_CHARTS"); dir == "" {
		t.Skip("set PENNANT_PUBLIC_CHARTS to a folder that holds the unpacked charts which CONTRIBUTING.md lists")
	}
	return dir
}

func packagePublic(t *testing.T, dir string) (path string, archive []byte) {
	t.Helper()
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("there is no chart in %s", dir)
	}
	scratch := t.TempDir()
	newHelm(t, home).Run(t, "package", dir, "--destination", scratch)
	packaged, _ := filepath.Glob(filepath.Join(scratch, "*.tgz"))
	archive, err := os.ReadFile(packaged[0])
	harness.Check(t, err)
	return packaged[0], archive
}

// newServerForPublicChart is for charts that register webhooks and APIs, which nothing
// here serves. It looks for their endpoints, finds none, and so dials no Service's address.
func newServerForPublicChart(t *testing.T) *harness.Server {
	return harness.NewServer(t, devfleet.ServerOptions{CRDs: devfleet.ManagedCRDs(), Args: []string{"--enable-aggregator-routing=true"}})
}

// TestPublicCharts installs charts that are not ours, and compares what the works
// hold with "helm template". It logs what they cost in the hub's etcd.
func TestPublicCharts(t *testing.T) {
	dir := publicCharts(t)
	t.Parallel()
	for name, values := range map[string]string{"cert-manager": `{"crds": {"enabled": true}}`, "metrics-server": "{}", "ingress-nginx": "{}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hub := harness.Hub(t)
			f := join(t, hub.Join(t, newServerForPublicChart(t)), hub.Shared(t, "addon-deploy")).withAgents()
			helm := newHelm(t, f.name)
			packaged, archive := packagePublic(t, filepath.Join(dir, name))
			templated, err := devfleet.Decode(helm.Run(t, "template", name, packaged, "--include-crds", "--kube-version", kubeVersion, "--set-json", values))
			harness.Check(t, err)

			ran := f.watchJobs()
			f.deployFrom(f.upload(f.name, archive), "releaseName: "+name+", values: "+values)
			f.waitCompleted()
			f.wait(f.addon(), "Available", "True", "")

			want, jobs := map[string]any{}, []string{}
			for _, object := range templated {
				if _, hook := object.GetAnnotations()["helm.sh/hook"]; !hook {
					want[describe(object)] = withoutNulls(object.Object)
					f.live(devfleet.RefTo(object))
				} else if object.GetKind() == "Job" {
					jobs = append(jobs, object.GetName())
				}
			}
			got := f.deployed()
			delete(got, "Namespace /"+f.name)
			harness.Check(t, equal(want, got))
			harness.Check(t, equal(jobs, ran()))
			t.Logf("%d objects and the hooks %v, from an archive of %d bytes", len(want), jobs, len(archive))

			if name == "cert-manager" {
				f.set(`stripCRDDescriptions: true`)
				harness.WaitFor(t, f.Managed, ref.To("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "issuers.cert-manager.io"),
					func(crd *unstructured.Unstructured) error {
						return equal(false, strings.Contains(fmt.Sprint(crd.Object["spec"]), "APIVersion defines"))
					})
				f.waitCompleted()
				f.deployed()
			}
		})
	}
}

// deployed returns the objects of all works, and logs the size of those.
func (f *fixture) deployed() map[string]any {
	works, err := f.Hub.Works.WorkV1().ManifestWorks(f.Name).List(f.t.Context(), metav1.ListOptions{})
	harness.Check(f.t, err)
	objects, size := map[string]any{}, 0
	for _, work := range works.Items {
		stored, err := json.Marshal(work)
		harness.Check(f.t, err)
		size += len(stored)
		for _, manifest := range work.Spec.Workload.Manifests {
			object := &unstructured.Unstructured{}
			harness.Check(f.t, object.UnmarshalJSON(manifest.Raw))
			objects[describe(object)] = withoutNulls(object.Object)
		}
	}
	f.t.Logf("%d works of %d bytes in all", len(works.Items), size)
	return objects
}

func describe(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetNamespace() + "/" + object.GetName()
}

// withoutNulls drops what the hub's API server drops as it stores a work.
func withoutNulls(value any) any {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			withoutNulls(item)
		}
	case map[string]any:
		for key, item := range value {
			if withoutNulls(item) == nil {
				delete(value, key)
			}
		}
	}
	return value
}
