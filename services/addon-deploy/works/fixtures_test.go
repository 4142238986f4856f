package works_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// input is that of the add-on "a" on the cluster "c".
func input(host string) source.Input {
	return source.Input{AddOn: fixtures.MakeAddOn("c", "a").UID("uid").HostedOn(host).Obj()}
}

func parse[T any](t testing.TB, text string) (parsed T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func objects(t testing.TB, manifests ...string) (all []*unstructured.Unstructured) {
	t.Helper()
	for _, manifest := range manifests {
		all = append(all, &unstructured.Unstructured{Object: parse[map[string]any](t, manifest)})
	}
	return all
}

func blob(name string, size int) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Blob", "metadata": map[string]any{"name": name}, "data": strings.Repeat("x", size),
	}}
}

func bundle(t testing.TB, host string, out source.Output, options works.Options) *works.Bundle {
	t.Helper()
	b, err := works.NewBundle(input(host), out, options)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func summarize(t testing.TB, all ...*workv1.ManifestWork) (summaries []*works.Work) {
	t.Helper()
	for _, work := range all {
		summary, ok := works.Summarize(work)
		if !ok {
			t.Fatalf("%s is not recognized", work.Name)
		}
		summaries = append(summaries, summary)
	}
	return summaries
}
