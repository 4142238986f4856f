package clusterset

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
	"pennant.dev/pennant/libs/api/multicluster/v1alpha1"
	"pennant.dev/pennant/libs/api/multicluster/v1alpha2"
)

// antreaCRDs are Antrea's own, which are not part of this repository.
func antreaCRDs(t *testing.T, version, files string) devfleet.CRDs {
	t.Helper()
	dir := filepath.Join(harness.Fleet(t).Root, "..", "shared", "antrea-crds", version)
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("this test needs the multi-cluster CRDs of Antrea %s, one to a file: %v", version, err)
	}
	return devfleet.CRDs(filepath.Join(dir, files))
}

func TestOnAntrea15AndThroughAnUpgrade(t *testing.T) {
	t.Parallel()
	upgrade := antreaCRDs(t, "v2.7.0", "*.yaml")
	server := harness.NewServer(t, devfleet.ServerOptions{CRDs: []devfleet.CRDs{antreaCRDs(t, "v1.5.0", "*.yaml")}})
	m := newMemberOn(t, server)
	m.set.APIVersion = v1alpha1.GroupVersion.String()
	hub, old := m.hub(t), m.newLeader(t, "old", server)
	m.claim(t, "v1alpha1", "id.k8s.io", "east")
	m.claim(t, "v1alpha1", "clusterSet.k8s.io", "prod")

	const members = "members: [{clusterID: east}],"
	m.create(t, m.set, members, hub)
	m.waitLeaders(t, "hub True elected")
	m.create(t, m.set, members, hub, old)
	m.waitLeaders(t, "hub True elected", "old True")
	heal := hub.Cut()
	if status := m.waitLeaders(t, "hub False", "old True elected").Status; status.TotalClusters != 3 || status.ReadyClusters != 1 {
		t.Errorf("status is %+v", status)
	}
	heal()
	m.create(t, m.set, members, old)
	hub.WaitGone(t, hub.announce)
	m.waitLeaders(t, "old True elected")
	kept := old.keepsAnnounce(t)

	// From here on, a write through v1alpha1 would drop spec.clusterID.
	harness.Check(t, server.InstallCRDs(t.Context(), upgrade))
	m.set = ref.ClusterSet(m.namespace, "prod")
	m.WaitExists(t, m.set)
	m.Patch(t, m.set, "spec: {clusterID: east}")
	harness.WaitFor(t, server, m.set, func(set *v1alpha2.ClusterSet) error {
		if set.Spec.ClusterID != "east" || set.Status.ClusterStatuses[0].Conditions[1].Type != "IsLeader" {
			return fmt.Errorf("spec.clusterID is %q, and the status is %+v", set.Spec.ClusterID, set.Status)
		}
		return nil
	})
	kept()
	m.leave(t, old)
}

func TestOnAntrea27(t *testing.T) {
	t.Parallel()
	claims := antreaCRDs(t, "v1.5.0", "clusterclaims.yaml")
	server := harness.NewServer(t, devfleet.ServerOptions{CRDs: []devfleet.CRDs{antreaCRDs(t, "v2.7.0", "*.yaml")}})
	m := newMemberOn(t, server)
	hub := m.newLeader(t, "hub", server)
	m.join(t, hub)
	hub.waitRenewal(t)
	m.leave(t, hub)

	// Written through v1alpha1, a set lacks the clusterID that v1alpha2 requires.
	// It still has to take a status and a finalizer through v1alpha2.
	m.set.APIVersion = v1alpha1.GroupVersion.String()
	m.create(t, m.set, "", hub)
	m.waitRefused(t, m.set, "InvalidIdentity", "their CRD is not installed")
	harness.Check(t, server.InstallCRDs(t.Context(), claims))
	m.claim(t, "v1alpha1", "id.k8s.io", "east")
	m.claim(t, "v1alpha1", "clusterset.k8s.io", "prod")
	if set := m.waitLeaders(t, "hub True elected"); len(set.Finalizers) != 1 {
		t.Errorf("the finalizers are %v", set.Finalizers)
	}
	m.leave(t, hub)
}

func TestOurCRDLosesNothingBetweenVersions(t *testing.T) {
	t.Parallel()
	server := harness.Managed(t)
	namespace := server.NewNamespace(t)
	server.Apply(t, `
apiVersion: multicluster.crd.antrea.io/v1alpha1
kind: ClusterSet
metadata: {namespace: %s, name: prod}
spec:
  clusterID: east
  leaders: [{clusterID: a}, {clusterID: b}]
  members: [{clusterID: east, serviceAccount: east}]`, namespace)

	want := v1alpha2.ClusterSetSpec{
		ClusterID: "east",
		Leaders:   []v1alpha2.Cluster{{ClusterID: "a"}, {ClusterID: "b"}},
		Members:   []v1alpha2.Cluster{{ClusterID: "east", ServiceAccount: "east"}},
	}
	if diff := cmp.Diff(want, harness.Get[v1alpha2.ClusterSet](t, server, ref.ClusterSet(namespace, "prod")).Spec); diff != "" {
		t.Error(diff)
	}
}

func TestAMissingCRDOrABadFlagIsOneLine(t *testing.T) {
	t.Parallel()
	server := harness.NewServer(t, devfleet.ServerOptions{})
	for want, args := range map[string][]string{
		"install its CRD":                    nil,
		"use auto, antrea-1.5 or antrea-1.8": {"--status-wording=old"},
		"--leave-timeout must be positive":   {"--leave-timeout=0"},
	} {
		service := server.Start(t, "clusterset-member", harness.NoWait(), harness.Args(args...))
		if service.WaitExit(t) == 0 {
			t.Errorf("with %v it exited 0", args)
		}
		service.WaitLog(t, "clusterset-member: ", want)
	}
}
