package merge

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse(t *testing.T, kind, fields string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{"+kind+", "+fields+"}"), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

const (
	widget  = "apiVersion: example.com/v1, kind: Widget"
	service = "apiVersion: v1, kind: Service"
	secret  = "apiVersion: v1, kind: Secret"
	crd     = "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition"
)

func TestRepairAndReplace(t *testing.T) {
	for name, tc := range map[string]struct{ kind, manifest, live, repaired, replaced string }{
		"extra fields": {widget, "spec: {a: 1}", "spec: {a: 2, b: 2}, extra: x", "spec: {a: 1, b: 2}, extra: x", "spec: {a: 1}"},
		"null":         {widget, "spec: {a: null}", "spec: {a: 2}", "spec: {a: 2}", "spec: {a: null}"},
		"zero values":  {widget, `spec: {a: false, b: "", c: []}`, "spec: {c: [x]}", `spec: {a: false, b: "", c: []}`, `spec: {a: false, b: "", c: []}`},
		"changed type": {widget, "spec: {a: {b: 1}}", "spec: {a: [1]}", "spec: {a: {b: 1}}", "spec: {a: {b: 1}}"},
		"named elements": {
			widget, "spec: [{name: a, v: 1}, {name: b}]", "spec: [{name: c}, {name: b, d: 1}, {name: a, v: 2, d: 2}]",
			"spec: [{name: a, v: 1, d: 2}, {name: b, d: 1}]", "spec: [{name: a, v: 1}, {name: b}]",
		},
		"nameless elements": {
			widget, "spec: [{port: 1}, {port: 2}]", "spec: [{port: 2, d: 2}, {port: 3, d: 3}]",
			"spec: [{port: 1}, {port: 2, d: 2}]", "spec: [{port: 1}, {port: 2}]",
		},
		"a Service's selector and type": {
			service, "spec: {selector: {a: b}}", "spec: {selector: {a: b, c: d}, type: NodePort, clusterIP: ip}",
			"spec: {selector: {a: b}, type: ClusterIP, clusterIP: ip}", "spec: {selector: {a: b}, type: ClusterIP}",
		},
		"stringData": {secret, "stringData: {k: v}", "data: {k: eA==}", "data: {k: dg==}", "data: {k: dg==}"},
		"an issued token": {
			secret, "type: kubernetes.io/service-account-token", "type: kubernetes.io/service-account-token, data: {token: dA==}",
			"type: kubernetes.io/service-account-token, data: {token: dA==}", "type: kubernetes.io/service-account-token, data: {token: dA==}",
		},
		"a CRD that drops its webhook": {
			crd, "spec: {}", "spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {caBundle: ca}}}}",
			"spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {caBundle: ca}}}}", "spec: {}",
		},
		"a CRD that keeps it": {
			crd, "spec: {conversion: {strategy: Webhook}}", "spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {caBundle: ca}}}}",
			"spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {caBundle: ca}}}}",
			"spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {caBundle: ca}}}}",
		},
		"metadata only": {"apiVersion: v1, kind: ServiceAccount", "secrets: [a]", "secrets: [b]", "secrets: [b]", "secrets: [b]"},
	} {
		t.Run(name, func(t *testing.T) {
			manifest, live := parse(t, tc.kind, tc.manifest), parse(t, tc.kind, tc.live)
			if diff := cmp.Diff(body(parse(t, tc.kind, tc.repaired)), body(Repair(manifest, live))); diff != "" {
				t.Errorf("Repair (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(body(parse(t, tc.kind, tc.replaced)), body(Replace(manifest, live))); diff != "" {
				t.Errorf("Replace (-want +got):\n%s", diff)
			}
			if !cmp.Equal(manifest, parse(t, tc.kind, tc.manifest)) || !cmp.Equal(live, parse(t, tc.kind, tc.live)) {
				t.Error("an argument was modified")
			}
		})
	}
}

func TestOnlyTheBodyCountsAsAChange(t *testing.T) {
	live := New(parse(t, widget, "spec: 1"))
	for manifest, want := range map[string]bool{"spec: 1": false, "spec: 1, metadata: {labels: {a: b}}, status: 1": false, "spec: 2": true} {
		if got := Changed(parse(t, widget, manifest), live); got != want {
			t.Errorf("Changed(%s) = %t, want %t", manifest, got, want)
		}
	}
}

func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(3); {
	case depth == 0 || kind == 0:
		return fmt.Sprint(r.IntN(2))
	case kind == 1:
		list := []any{}
		for range r.IntN(4) {
			list = append(list, randomValue(r, depth-1))
		}
		return list
	}
	fields := map[string]any{}
	for range r.IntN(4) {
		fields[[]string{"name", "a", "b"}[r.IntN(3)]] = randomValue(r, depth-1)
	}
	return fields
}

// A repair that did not settle would be a write loop.
func TestRepairRestoresTheManifestAndThenSettles(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		wanted, live := randomValue(r, 4), randomValue(r, 4)
		once := overlay(runtime.DeepCopyJSONValue(wanted), live)
		if !contains(once, wanted) {
			t.Fatalf("seed %d: %v lacks part of %v", seed, once, wanted)
		}
		twice := overlay(runtime.DeepCopyJSONValue(wanted), runtime.DeepCopyJSONValue(once))
		if diff := cmp.Diff(once, twice); diff != "" {
			t.Fatalf("seed %d: a second repair changed:\n%s", seed, diff)
		}
	}
}
