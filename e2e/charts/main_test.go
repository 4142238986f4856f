// Package charts tests the packaged Helm charts with the real helm, against API
// servers that have no nodes. Package pods has the tests that need pods to run.
package charts

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/e2e/helm"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	standalone = "mode=standalone"
	agent      = "mode=standalone,clusterName=c1"
	hubValues  = "global.mode=standalone"
	siteValues = "global.mode=standalone,global.clusterName=c1"
)

// required holds all the values that each service's chart needs.
var required = map[string]string{
	"addon-deploy":      standalone,
	"addon-healthcheck": standalone,
	"addon-rollout":     standalone,
	"addon-lease":       agent,
	"work-status":       agent,
	"work-apply":        agent,
	"chart-release":     agent,
	"clusterset-member": "",
	"cluster-register":  standalone,
	"cluster-identity":  agent,
}

var packaged struct {
	once sync.Once
	helm string
	err  error
}

// chart returns the path of a chart, packaged as "make dist" does it.
func chart(t *testing.T, name string) string {
	t.Helper()
	fleet := harness.Fleet(t)
	dir := filepath.Join(fleet.Dir, "charts")
	packaged.once.Do(func() {
		if _, packaged.err = script(fleet.Root, "package-charts", "v1.2.3", "registry.example/pennant", dir); packaged.err == nil {
			packaged.helm, packaged.err = script(fleet.Root, "tool", "helm")
		}
	})
	harness.Check(t, packaged.err)
	return filepath.Join(dir, name+"-1.2.3.tgz")
}

func script(root, name string, args ...string) (string, error) {
	output, err := exec.Command(filepath.Join(root, "hack", name), args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("hack/%s: %w: %s", name, err, exit.Stderr)
	}
	return strings.TrimSpace(string(output)), err
}

// offline returns a helm that reaches no cluster.
func offline(t *testing.T) helm.Client {
	t.Helper()
	chart(t, "")
	return helm.Client{Path: packaged.helm, Namespace: "pennant"}
}

// online returns a helm for a new namespace.
func online(t *testing.T, server *harness.Server) helm.Client {
	t.Helper()
	h := offline(t)
	h.Kubeconfig, h.Namespace = server.Kubeconfig, server.NewNamespace(t)
	return h
}

// deploy installs or upgrades the release that is named after a chart.
func deploy(t *testing.T, h helm.Client, name string, flags ...string) string {
	t.Helper()
	return h.Run(t, append([]string{"upgrade", "--install", name, chart(t, name), "--set", required[name]}, flags...)...)
}

type manifest []*unstructured.Unstructured

func render(t *testing.T, name string, flags ...string) manifest {
	t.Helper()
	output := offline(t).Run(t, append([]string{"template", name, chart(t, name), "--set", required[name]}, flags...)...)
	objects, err := devfleet.Decode(output)
	harness.Check(t, err)
	return objects
}

func (m manifest) names(kind string) (names []string) {
	for _, object := range m {
		if object.GetKind() == kind {
			names = append(names, object.GetName())
		}
	}
	slices.Sort(names)
	return names
}

func (m manifest) object(t *testing.T, kind, name string) *unstructured.Unstructured {
	t.Helper()
	i := slices.IndexFunc(m, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name })
	if i < 0 {
		t.Fatalf("the chart renders no %s %s", kind, name)
	}
	return m[i]
}

func (m manifest) deployment(t *testing.T, name string) (deployment appsv1.Deployment) {
	t.Helper()
	harness.Check(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(m.object(t, "Deployment", name).Object, &deployment, true))
	return deployment
}
