package chart

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
)

func production() *fixtures.Cluster {
	return fixtures.MakeCluster("c").Version("v1.33.4").Label("env", "prod").Label("zone", "007").Label("big", "true").Annotation("note", "a: b\nc").
		Claim("region", "no").Claim("sly", "{{ .Values.password }}").Claim("broken", "x\nkind: Secret").Claim("ring", "canary")
}

// tailored returns the merged values as JSON and the number of patches, or the error.
func tailored(spec string) string {
	t, err := Tailor(fixtures.MakeChart("a").Merge("spec: %s", spec).Obj().Spec, production().Obj())
	if err != nil {
		return err.Error()
	}
	merged := values{}
	for _, layer := range t.Layers {
		merged = merge(merged, layer.Values)
	}
	encoded, _ := json.Marshal(merged)
	return fmt.Sprintf("%s %d", encoded, len(t.Patches))
}

func TestOverrides(t *testing.T) {
	const patch = "patches: [{target: {kind: Job}, patch: '[]'}]"
	for spec, want := range map[string]string{
		`{values: {a: 1, b: {c: 1, d: 1}}, overrides: [{clusterSelector: env=prod, values: {b: {c: 2}}}]}`:                                                `{"a":1,"b":{"c":2,"d":1}} 0`,
		`{overrides: [{clusterSelector: env, values: {a: 1}}, {clusterSelector: "", values: {a: 2}}]}`:                                                    `{"a":2} 0`,
		`{` + patch + `, overrides: [{clusterSelector: env=dev, values: {a: 1}, ` + patch + `}, {clusterSelector: env, ` + patch + `}]}`:                  `{} 2`,
		`{overrides: [{clusterSelector: ring=canary, values: {claims: select}}]}`:                                                                         `{} 0`,
		`{values: {a: 1}, computedValues: [{path: a, expression: "2"}, {path: b, expression: "2"}], overrides: [{clusterSelector: env, values: {b: 3}}]}`: `{"a":2,"b":3} 0`,
		`{overrides: [{clusterSelector: "env in ("}]}`:                                                                                                    "spec.overrides[0].clusterSelector is not a label selector",
	} {
		if got := tailored(spec); !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", spec, got, want)
		}
	}
}

func TestComputedValues(t *testing.T) {
	for _, tc := range []struct{ path, expression, want string }{
		{"global.zone", `cluster.labels["zone"]`, `{"global":{"zone":"007"}}`},
		{`labels.example\.com/big`, `cluster.labels.big`, `{"labels":{"example.com/big":"true"}}`},
		{"a", `cluster.labels.big == "true"`, `{"a":true}`},
		{"a", `int(cluster.labels.zone) * 2`, `{"a":14}`},
		{"a", `[cluster.name, cluster.version, cluster.claims.region, cluster.annotations.note]`, `{"a":["c","v1.33.4","no","a: b\nc"]}`},
		{"a", `cluster.labels[?"tier"].orValue("none").upperAscii()`, `{"a":"NONE"}`},
		{"a", `cluster.labels["tier"]`, "no such key: tier"},
		{"a", `cluster.claims.sly`, "the claim sly holds a line break or {{"},
		{"a", `"x" + cluster.claims.broken`, "the claim broken holds a line break or {{"},
		{"a", `cluster.claims`, "does not give a value that JSON can hold"},
		{"a", `cluster.`, "is not valid CEL"},
		{"a", strings.Repeat("[1,2,3,4,5,6,7,8].map(x, ", 8) + "x" + strings.Repeat(")", 8), "cost limit exceeded"},
		{"a..b", `1`, "empty key"},
		{"env[0].value", `1`, "cannot lead into a list"},
	} {
		if got := tailored(fmt.Sprintf("{computedValues: [{path: %q, expression: %q}]}", tc.path, tc.expression)); !strings.Contains(got, tc.want) {
			t.Errorf("%s: got %s, want %s", tc.expression, got, tc.want)
		}
	}
}

func FuzzComputedPath(f *testing.F) {
	f.Add(`a\.b.c`)
	f.Fuzz(func(t *testing.T, path string) {
		computed, err := compute(v1alpha1.ComputedValue{Path: path, Expression: "1"}, production().Obj())
		if origins := originsOf(computed, nil, nil); err == nil && (len(origins) != 1 || origins[0].Value != 1.0) {
			t.Errorf("got %v", origins)
		}
	})
}

func TestOrigins(t *testing.T) {
	layers := []named{
		{name: "first", values: values{"a": 1, "b": values{"c": 1, "d.e": 1}, "list": []any{1}}},
		{name: "secret", values: values{"b": values{"c": "hunter2"}}, secret: true},
		{name: "last", values: values{"list": []any{2}}},
	}
	final := merge(layers[0].values, layers[1].values, layers[2].values, values{"clusterName": "c"})
	const want = `[{a 1 false first} {b.c <nil> true secret} {b.d\.e 1 false first} {clusterName c false built in} {list [2] false last}]`
	if got := fmt.Sprint(originsOf(final, nil, layers)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
