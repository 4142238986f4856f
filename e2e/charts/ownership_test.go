package charts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/devfleet"
	"pennant.dev/pennant/devfleet/ref"
	"pennant.dev/pennant/e2e/harness"
)

func crd(name string) ref.Object {
	return ref.To("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", name)
}

func TestCRDsOfOthersAreLeftAloneAndAllAreKept(t *testing.T) {
	t.Parallel()
	const (
		stocks = "manifestworks.work.open-cluster-management.io"
		ours   = "clustersets.multicluster.crd.antrea.io"
	)
	server := harness.NewServer(t, devfleet.ServerOptions{CRDs: []devfleet.CRDs{devfleet.WorkCRDs}})
	h := online(t, server)
	get := func(name string) *unstructured.Unstructured {
		return harness.Get[unstructured.Unstructured](t, server, crd(name))
	}
	says := func(output, want string) {
		t.Helper()
		if !strings.Contains(output, want) {
			t.Errorf("helm does not say %q:\n%.2000s", want, output)
		}
	}
	stocksBefore := get(stocks)

	says(deploy(t, h, "pennant-crds"), "Left "+stocks+" alone: it was not installed by Helm")

	// An upgrade renders our own CRDs again, and another release does not.
	deploy(t, h, "pennant-crds")
	says(h.Run(t, "get", "manifest", "pennant-crds"), "name: "+ours)
	says(deploy(t, online(t, server), "pennant-crds"), "Left "+ours+" alone: it belongs to the release "+h.Namespace+"/pennant-crds")

	// Antrea arrives later, and overwrites the schema.
	server.Patch(t, crd(ours), `
spec:
  versions:
    - {name: v1alpha2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: Antrea's}}}`)
	antreas := get(ours)
	says(deploy(t, h, "pennant-crds"), "has taken it over")

	// Another is replaced, which drops the annotation that holds Helm back from deleting it.
	const replaced = "clusterclaims.multicluster.crd.antrea.io"
	server.Patch(t, crd(replaced), `metadata: {annotations: null, labels: null}`)
	_, err := h.Try(t, "upgrade", "pennant-crds", chart(t, "pennant-crds"))
	says(fmt.Sprint(err), "kubectl annotate customresourcedefinition "+replaced+" helm.sh/resource-policy=keep")
	server.Patch(t, crd(replaced), `metadata: {annotations: {helm.sh/resource-policy: keep}}`)
	deploy(t, h, "pennant-crds")

	h.Run(t, "uninstall", "pennant-crds")
	for _, name := range render(t, "pennant-crds").names("CustomResourceDefinition") {
		if get(name).GetDeletionTimestamp() != nil {
			t.Errorf("%s is being deleted", name)
		}
	}
	for _, before := range []*unstructured.Unstructured{stocksBefore, antreas} {
		after := get(before.GetName())
		if after.GetGeneration() != before.GetGeneration() || !cmp.Equal(before.GetAnnotations(), after.GetAnnotations()) {
			t.Errorf("%s was changed", before.GetName())
		}
	}
}

func TestCRDsCanBeLeftOutWithoutACluster(t *testing.T) {
	t.Parallel()
	got := render(t, "pennant-crds", "--set", "hub=false,skipGroups={multicluster.crd.antrea.io}").names("CustomResourceDefinition")
	want := []string{"appliedmanifestworks.work.open-cluster-management.io", "chartreleases.pennant.dev", "clusterclaims.cluster.open-cluster-management.io"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// No other test installs work-apply on its own cluster, so this one has the namespace to itself.
func TestAddonNamespaceIsCreatedIfAbsentAndKept(t *testing.T) {
	t.Parallel()
	server := harness.Managed(t)
	namespace := ref.To("v1", "Namespace", "", "open-cluster-management-agent-addon")
	afterARelease := func() *corev1.Namespace {
		h := online(t, server)
		deploy(t, h, "work-apply")
		deploy(t, h, "work-apply", "--set", "image.tag=v2")
		h.Run(t, "rollback", "work-apply")
		h.Run(t, "uninstall", "work-apply")
		return harness.Get[corev1.Namespace](t, server, namespace)
	}

	harness.Check(t, server.CheckGone(t.Context(), namespace))
	if afterARelease().DeletionTimestamp != nil {
		t.Fatal("the namespace is being deleted")
	}

	// Now as if somebody else had made it.
	server.Patch(t, namespace, `metadata: {annotations: null}`)
	before := harness.Get[corev1.Namespace](t, server, namespace)
	if diff := cmp.Diff(before, afterARelease()); diff != "" {
		t.Errorf("a release changed the namespace (-before +after):\n%s", diff)
	}
}
