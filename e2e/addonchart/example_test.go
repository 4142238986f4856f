package addonchart_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

// TestExample applies examples/chart, with a local stand-in for its repository.
func TestExample(t *testing.T) {
	f, r := newFixture(t), newRepository(t)
	f.name = "metrics-server"
	chart := showValues.With(files{"Chart.yaml": "{apiVersion: v2, name: metrics-server, version: 3.13.0}"})
	harness.Check(t, os.WriteFile(filepath.Join(r.dir, "metrics-server-3.13.0.tgz"), chart.Archive(), 0o600))
	newHelm(t, home).Run(t, "repo", "index", r.dir)
	f.put("Secret", "example", "username", "fleet", "password", password, "ca.crt", r.ca())

	text, err := os.ReadFile(filepath.Join(harness.Fleet(t).Root, "examples", "chart", "addon.yaml"))
	harness.Check(t, err)
	before, rest, _ := strings.Cut(string(text), "    repository:\n      url: ")
	_, after, found := strings.Cut(rest, "\n")
	if !found {
		t.Fatal("the example names no repository to replace")
	}
	f.Hub.Apply(t, before+"    secretName: example\n    repository:\n      url: "+r.URL+"\n"+after)
	f.Hub.Patch(t, ref.Cluster(f.Name), `metadata: {labels: {metrics-server: "on"}}`)
	sent := func(values string) {
		harness.WaitFor(t, f.Hub, f.work(), func(work *unstructured.Unstructured) error {
			return harness.Contains(fmt.Sprint(work.Object["spec"]), "kind:ChartRelease", "values:"+values)
		})
	}
	sent(`{"replicas":2}`)
	f.put("ConfigMap", "metrics-server."+f.Name, "values.yaml", "replicas: 3")
	sent(`{"replicas":3}`)
}
