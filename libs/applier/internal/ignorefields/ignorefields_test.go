package ignorefields

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	workv1 "open-cluster-management.io/api/work/v1"
)

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

func jq(expression string) []workv1.IgnoreField {
	return []workv1.IgnoreField{{Condition: workv1.IgnoreFieldsConditionOnSpokePresent, JQPathExpressions: []string{expression}}}
}

func TestIgnoredFieldsKeepTheirLiveValues(t *testing.T) {
	for name, tc := range map[string]struct{ rule, manifest, live, ours, theirs, want string }{
		"ours is sent as it is":        {".spec.a", "{a: 1, b: 1}", "{a: 2, b: 2}", "{f:a: {}}", "{}", "{a: 2, b: 1}"},
		"theirs is left out":           {".spec.a", "{a: 1, b: 1}", "{a: 2, b: 2}", "{f:b: {}}", "{f:a: {}}", "{b: 1}"},
		"a removed one stays out":      {".spec.a", "{a: 1, b: 1}", "{b: 2}", "{f:b: {}}", "{}", "{b: 1}"},
		"ours outlives the manifest's": {".spec.a", "{b: 1}", "{a: 2}", "{f:a: {}}", "{}", "{a: 2, b: 1}"},
		"a map is split by owner":      {".spec.m", "{m: {a: 1, b: 1}}", "{m: {a: 2, b: 2, c: 2}}", "{f:m: {f:a: {}}}", "{f:m: {f:b: {}, f:c: {}}}", "{m: {a: 2}}"},
		"an atomic list is sent whole": {".spec.l[-1]", "{l: [a, b]}", "{l: [c, d]}", "{}", "{f:l: {}}", "{l: [a, d]}"},
		"an element is found by its key": {
			".spec.l[] | select(.port == 80) | .v", "{l: [{port: 80, v: 1}]}", "{l: [{port: 9, protocol: TCP, v: 9}, {port: 80, protocol: TCP, v: 2}]}",
			`{f:l: {'k:{"port":80,"protocol":"TCP"}': {.: {}, f:port: {}, f:v: {}}}}`, `{f:l: {'k:{"port":9,"protocol":"TCP"}': {.: {}, f:v: {}}}}`,
			"{l: [{port: 80, v: 2}]}",
		},
		"several elements go": {
			`.spec.l[] | select(.name != "b")`, "{l: [{name: a}, {name: b}, {name: c}]}", "{l: [{name: b}]}",
			`{f:l: {'k:{"name":"b"}': {.: {}, f:name: {}}}}`, "{}", "{l: [{name: b}]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			plan, err := New(t.Context(), parse(t, "spec: "+tc.manifest), jq(tc.rule))
			if err != nil {
				t.Fatal(err)
			}
			live := parse(t, "spec: "+tc.live+`
metadata:
  managedFields:
  - {manager: us, operation: Apply, fieldsV1: {f:spec: `+tc.ours+`}}
  - {manager: them, operation: Update, fieldsV1: {f:spec: `+tc.theirs+`}}`)
			if diff := cmp.Diff(parse(t, "spec: "+tc.want).Object["spec"], plan.Object(live, "us", false).Object["spec"]); diff != "" {
				t.Errorf("over a live object (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(parse(t, "spec: "+tc.manifest).Object["spec"], plan.Object(nil, "us", false).Object["spec"]); diff != "" {
				t.Errorf("for an absent object (-want +got):\n%s", diff)
			}
		})
	}
}

func TestRulesLocateFields(t *testing.T) {
	manifest := parse(t, "{kind: K, metadata: {name: x, labels: {a.b/c: v}}, l: [{k: 1}, {k: 2}]}").Object
	for name, tc := range map[string]struct {
		rule workv1.IgnoreField
		want []path
	}{
		"an escaped dot":    {workv1.IgnoreField{JSONPaths: []string{`.metadata.labels.a\.b/c`}}, []path{{"metadata", "labels", "a.b/c"}}},
		"a wildcard":        {workv1.IgnoreField{JSONPaths: []string{".l[*].k"}}, []path{{"l", 0, "k"}, {"l", 1, "k"}}},
		"a bad JSONPath":    {workv1.IgnoreField{JSONPaths: []string{".l[.k", "l", "", ".l[9].k"}}, nil},
		"an escaped slash":  {workv1.IgnoreField{JSONPointers: []string{"/metadata/labels/a.b~1c"}}, []path{{"metadata", "labels", "a.b/c"}}},
		"never an identity": {workv1.IgnoreField{JSONPointers: []string{"/kind", "/metadata/name", "/l/1"}}, []path{{"l", 1}}},
	} {
		got, err := locate(t.Context(), tc.rule, manifest)
		if diff := cmp.Diff(tc.want, got); err != nil || diff != "" {
			t.Errorf("%s: error %v (-want +got):\n%s", name, err, diff)
		}
	}
}

// The clock stands still, so that a slow machine does not meet the limit on time first.
func TestBadExpressionsAreRefused(t *testing.T) { synctest.Test(t, refusesBadExpressions) }

func refusesBadExpressions(t *testing.T) {
	for expression, want := range map[string]string{
		".":                 "the whole object",
		".l[0:1]":           "not a slice",
		".l[range(100000)]": "more than 1000",
		".l | length":       "invalid path",
		"input":             "not allowed",
	} {
		if _, err := New(t.Context(), parse(t, "l: [1]"), jq(expression)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expression, err, want)
		}
	}
}

func FuzzNoPathMakesAnotherObject(f *testing.F) {
	f.Add(".spec.l[*].name", "/spec/l/0")
	f.Add(".metadata", "/metadata/name")
	f.Add("..name", "/spec/l/-1/~0~1")
	f.Fuzz(func(t *testing.T, jsonPath, pointer string) {
		const text = "{apiVersion: v1, kind: K, metadata: {name: a, namespace: b}, spec: {l: [{name: c}, [1], null], m: {d: 1}}}"
		manifest := parse(t, text)
		for _, rule := range []workv1.IgnoreField{{JSONPaths: []string{jsonPath}}, {JSONPointers: []string{pointer}}} {
			plan, err := New(t.Context(), manifest, []workv1.IgnoreField{rule})
			if err != nil {
				continue
			}
			got := plan.Object(parse(t, "spec: {l: 7}"), "us", true)
			if got.GetAPIVersion() != "v1" || got.GetKind() != "K" || got.GetName() != "a" || got.GetNamespace() != "b" {
				t.Errorf("%+v turned the manifest into %v", rule, got)
			}
		}
		if diff := cmp.Diff(parse(t, text), manifest); diff != "" {
			t.Errorf("the manifest itself changed:\n%s", diff)
		}
	})
}
