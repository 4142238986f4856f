package truce

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"pennant.dev/pennant/libs/applier/inventory"
	"pennant.dev/pennant/libs/fixtures"
)

func object(spec string, managers ...string) *unstructured.Unstructured {
	return fixtures.FromYAML("{apiVersion: a/v1, kind: A, metadata: {name: a, managedFields: [" + strings.Join(managers, ", ") + "]}, spec: {" + spec + "}}").Unstructured()
}

// owns returns an entry of managedFields. The manager may be followed by more of its fields.
func owns(manager, spec string) string {
	return fmt.Sprintf("{manager: %s, operation: Update, fieldsV1: {'f:spec': {%s}}}", manager, spec)
}

const replicas = "'f:replicas': {}"

func TestSomeFieldsNeedNoFight(t *testing.T) {
	const scaler = "keda, subresource: scale"
	for name, tc := range map[string]struct {
		first, then, live, manager, fields string
		// autoscaled is at first, and then.
		autoscaled [2]bool
		want       [2]bool
	}{
		"a CA bundle":                {"caBundle: x", "caBundle: x", "caBundle: ca", "injector", "'f:caBundle': {}", [2]bool{}, [2]bool{true, true}},
		"until the manifest's moves": {"caBundle: x", "caBundle: z", "caBundle: ca", "injector", "'f:caBundle': {}", [2]bool{}, [2]bool{true, false}},
		"not a person's":             {"caBundle: x", "caBundle: x", "caBundle: ca", "kubectl-edit", "'f:caBundle': {}", [2]bool{}, [2]bool{}},
		"nor another installer's":    {"caBundle: x", "caBundle: x", "caBundle: ca", "helm-controller", "'f:caBundle': {}", [2]bool{}, [2]bool{}},
		"scaled replicas":            {"replicas: 1", "replicas: 2", "replicas: 7", scaler, replicas, [2]bool{}, [2]bool{true, false}},
		"until a manifest sets them": {"", "replicas: 2", "replicas: 7", scaler, replicas, [2]bool{}, [2]bool{true, false}},
		"an autoscaler's":            {"replicas: 1", "replicas: 2", "replicas: 7", "any", replicas, [2]bool{true, true}, [2]bool{true, true}},
		"until it goes":              {"replicas: 1", "replicas: 1", "replicas: 7", scaler, replicas, [2]bool{true, false}, [2]bool{true, false}},
		"kubectl scale":              {"replicas: 1", "replicas: 1", "replicas: 0", "kubectl, subresource: scale", replicas, [2]bool{true, true}, [2]bool{}},
		"any other field":            {"a: 1", "a: 1", "a: 2", "operator", "'f:a': {}", [2]bool{true, true}, [2]bool{}},
	} {
		var made []inventory.Truce
		for i, spec := range []string{tc.first, tc.then} {
			scene := Scene{Manifest: object(spec), Live: object(tc.live, owns(tc.manager, tc.fields)), Manager: "us", Autoscaled: func() bool { return tc.autoscaled[i] }}
			terms := scene.Settle(made)
			if made = terms.Standing; (len(terms.Yielded) == 1) != tc.want[i] || len(terms.Disputed) > 0 {
				t.Errorf("%s, write %d: got %+v", name, i, terms)
			}
		}
	}
}

func TestHowManyRepairsATruceTakes(t *testing.T) {
	const element = `'f:l': {'k:{"name":"x"}': {'.': {}, 'f:name': {}}}`
	for name, tc := range map[string]struct {
		live, manager, fields string
		apart                 time.Duration
		repairs               int
		field                 string
	}{
		"one value":            {"a: 2, b: %.0s1", "operator", "'f:a': {}", 10 * time.Minute, 3, ".spec.a"},
		"new values":           {"a: v%s, b: 1", "operator", "'f:a': {}", time.Second, 5, ".spec.a"},
		"an added element":     {"a: 1, b: %.0s1, l: [{name: x}]", "operator", element, time.Second, 3, `.spec.l[name="x"]`},
		"a removed field":      {"b: %.0s1", "operator", "", time.Second, 5, ".spec.a"},
		"removed now and then": {"b: %.0s1", "operator", "", time.Minute, 0, ""},
		"once an hour":         {"a: 2, b: %.0s1", "operator", "'f:a': {}", time.Hour, 0, ""},
		"a person":             {"a: 2, b: %.0s1", "kubectl-edit", "'f:a': {}", time.Second, 0, ""},
	} {
		var fights Fights
		var truces []inventory.Truce
		repairs, repaired := 0, object("a: 1, b: 1", owns("us", "'f:a': {}, 'f:b': {}"))
		scene := Scene{Manifest: object("a: 1, b: 1"), Manager: "us", Settled: true}
		for ; len(truces) == 0 && repairs < 20; repairs++ {
			managers := []string{owns("us", "'f:b': {}")}
			if tc.fields != "" { // A removal leaves no entry.
				managers = append(managers, owns(tc.manager, tc.fields))
			}
			scene.Live = object(fmt.Sprintf(tc.live, fmt.Sprint(repairs)), managers...)
			fights, truces = fights.After(scene.Reverts(repaired), time.Unix(0, 0).Add(time.Duration(repairs)*tc.apart))
		}
		if tc.repairs == 0 {
			if len(truces) > 0 {
				t.Errorf("%s: got the truces %+v", name, truces)
			}
			continue
		}
		if disputed := scene.Settle(truces).Disputed; repairs != tc.repairs || len(disputed) != 1 || disputed[0].Field != tc.field {
			t.Errorf("%s: after %d repairs, %+v is disputed", name, repairs, disputed)
		}
	}
}

func TestATruceHoldsNothingOfASecret(t *testing.T) {
	scene := Scene{Manifest: fixtures.MakeSecret("ns", "s").Data("k", "1234").Unstructured()}
	if truce := scene.truce(fieldpath.MakePathOrDie("data", "k"), "operator"); truce.Wanted != "" {
		t.Errorf("the truce has the digest %s", truce.Wanted)
	}
}
