package mainpath_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func TestUpLeavesAFleetRunningUntilDown(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	dir := filepath.Join(m.tmp, "state")
	hubKubeconfig := filepath.Join(dir, "hub.kubeconfig")
	defer func() { m.start(t, "down", "--dir", dir).ExitCode() }()

	expect(t, m.start(t, "up", "--dir", dir, "--clusters", "0"), 1, "--clusters must be")
	expect(t, m.start(t, "up", "--dir", dir, "--clusters", "1"), 0, hubKubeconfig, filepath.Join(dir, "cluster1.kubeconfig"), "bin/kubectl-pennant ui")
	expect(t, m.start(t, "up", "--dir", dir), 1, "already running")

	config, err := clientcmd.BuildConfigFromFlags("", hubKubeconfig)
	harness.Check(t, err)
	client, err := devfleet.NewClient(devfleet.Access{URL: config.Host, CA: config.CAData, Token: config.BearerToken})
	harness.Check(t, err)
	addon, err := os.ReadFile(filepath.Join(harness.Fleet(t).Root, "examples", "hello", "addon.yaml"))
	harness.Check(t, err)
	hub := &harness.Server{Server: &devfleet.Server{Name: "hub", Client: client}}
	hub.Apply(t, string(addon))
	hub.Apply(t, "apiVersion: addon.open-cluster-management.io/v1alpha1\nkind: ManagedClusterAddOn\nmetadata: {namespace: cluster1, name: hello}\nspec: {}")
	hub.WaitCondition(t, ref.Addon("cluster1", "hello"), "Available", "True", "ProbeAvailable")

	expect(t, m.start(t, "down", "--dir", dir), 0, "has stopped")
	harness.Eventually(t, func() error { // It gives up its lock just before it ends.
		if slices.Contains(m.processes(t), "devfleet") {
			return errors.New("the fleet's own process has yet to end")
		}
		return nil
	})
	m.expectClean(t)
	expect(t, m.start(t, "down", "--dir", dir), 0, "No fleet is running")
}
