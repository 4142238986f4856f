package feedback

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	workv1 "open-cluster-management.io/api/work/v1"
)

const widgetJSON = `{
	"spec": {"size": 3, "ratio": 0.5, "on": true, "nothing": null, "html": {"b": "<", "a": 1}},
	"status": {
		"phase": "Running", "succeeded": 1, "replicas": 3, "readyReplicas": 2, "availableReplicas": 1,
		"numberReady": 4, "desiredNumberScheduled": 6, "numberAvailable": 5,
		"conditions": [{"type": "Complete", "status": "True"}, {"type": "Ready", "status": "False"}],
		"zones": {"c": {"up": 1}, "a": {"up": 3}, "d": null, "b": {"up": 2}}
	}
}`

var (
	widgetKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}
	plain      = Reader{}
	raw        = Reader{Raw: true, RawLength: MaxRawLength}
)

func widget(t testing.TB) map[string]any {
	var object map[string]any
	if err := json.Unmarshal([]byte(widgetJSON), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func pathRule(paths ...workv1.JsonPath) []workv1.FeedbackRule {
	return []workv1.FeedbackRule{{Type: workv1.JSONPathsType, JsonPaths: paths}}
}

// describe prints values as "name=Type:value", and then errors.
func describe(values []workv1.FeedbackValue, errs []error) string {
	var parts []string
	for _, v := range values {
		var text any
		switch v.Value.Type {
		case workv1.Integer:
			text = *v.Value.Integer
		case workv1.String:
			text = *v.Value.String
		case workv1.Boolean:
			text = *v.Value.Boolean
		case workv1.JsonRaw:
			text = *v.Value.JsonRaw
		}
		parts = append(parts, fmt.Sprintf("%s=%s:%v", v.Name, v.Value.Type, text))
	}
	for _, err := range errs {
		parts = append(parts, err.Error())
	}
	return strings.Join(parts, " ")
}

func TestPathsGiveTypedValues(t *testing.T) {
	for _, tc := range []struct {
		reader     Reader
		path, want string
	}{
		{plain, ".spec.size", "v=Integer:3"},
		{plain, ".status.phase", "v=String:Running"},
		{plain, ".spec.on", "v=Boolean:true"},
		{plain, ".spec.nothing", ""},
		{raw, ".spec.missing.deeper", ""},
		{plain, ".status.conditions[*].type", "v=String:Complete"},
		{raw, ".status.conditions[*].type", `v=JsonRaw:["Complete","Ready"]`},
		{raw, `.status.conditions[?(@.type=="Ready")].status`, "v=String:False"},
		{raw, ".spec.size}{.spec.on", "v=JsonRaw:[3]"},
		{plain, ".spec.ratio", "the type float64 of the value for v is not found"},
		{plain, ".spec.html", "the type map[string]interface {} of the value for v is not found"},
		{plain, ".status.conditions", "the type []interface {} of the value for v is not found"},
		{plain, "", "the type map[string]interface {} of the value for v is not found"},
		{raw, ".spec.ratio", "v=JsonRaw:0.5"},
		{raw, ".spec.html", `v=JsonRaw:{"a":1,"b":"\u003c"}`},
		{Reader{Raw: true, RawLength: 20}, ".spec.html", `v=JsonRaw:{"a":1,"b":"\u003c"}`},
		{Reader{Raw: true, RawLength: 19}, ".spec.html", "the length of returned json raw string for name v is larger than the maximum length 19"},
		{raw, ".spec[", "failed to parse json path .spec[ of v with error: unterminated array"},
		{raw, ".status.conditions[5]", "failed to find value for v with error: array index out of bounds: index 5, length 2"},

		{plain, ".status.zones.*.up", "v=Integer:3"},
		{raw, ".status.zones.*.up", "v=JsonRaw:[3,2,1]"},
		{raw, ".status.zones.*.*", "v=JsonRaw:[3,2,1]"},
		{raw, ".status.zones.*", `v=JsonRaw:[{"up":3},{"up":2},{"up":1},null]`},
		{raw, "..up", "v=JsonRaw:[3,2,1]"},
		{raw, ".status.zones['*'].up", "v=JsonRaw:[1,2,3]"},

		{raw, "..a..b..c", "failed to parse json path ..a..b..c of v with error: the path has more than 2 recursive descents"},
		{raw, strings.Repeat("[0,0]", 7), "failed to parse json path " + strings.Repeat("[0,0]", 7) + " of v with error: the path's unions have more than 64 combinations"},
		{raw, strings.Repeat(".a", 513), "failed to parse json path " + strings.Repeat(".a", 20) + "... of v with error: the path is longer than 1024 bytes"},
	} {
		// Go walks maps in a new order each time.
		for range 20 {
			got := describe(tc.reader.Read(widgetKind, pathRule(workv1.JsonPath{Name: "v", Path: tc.path}), widget(t), nil))
			if got != tc.want {
				t.Errorf("%q with raw=%v:\n got %s\nwant %s", tc.path, tc.reader.Raw, got, tc.want)
				break
			}
		}
	}
}

func TestWellKnownStatus(t *testing.T) {
	const replicas = "ReadyReplicas=Integer:2 Replicas=Integer:3 AvailableReplicas=Integer:1"
	for _, tc := range []struct {
		reader            Reader
		group, kind, want string
	}{
		{plain, "apps", "Deployment", replicas},
		{plain, "apps", "DaemonSet", "NumberReady=Integer:4 DesiredNumberScheduled=Integer:6 NumberAvailable=Integer:5"},
		{plain, "batch", "Job", "JobComplete=String:True JobSucceeded=Integer:1"},
		{plain, "", "Pod", "PodReady=String:False PodPhase=String:Running"},
		{Reader{StatefulSets: true}, "apps", "StatefulSet", replicas},
		{plain, "apps", "StatefulSet", "cannot find the wellknown statuses for resource with gvk apps/v1, Kind=StatefulSet"},
		{plain, "", "Secret", "cannot find the wellknown statuses for resource with gvk /v1, Kind=Secret"},
	} {
		kind := schema.GroupVersionKind{Group: tc.group, Version: "v1", Kind: tc.kind}
		got := describe(tc.reader.Read(kind, []workv1.FeedbackRule{{Type: workv1.WellKnownStatusType}}, widget(t), nil))
		if got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", tc.kind, got, tc.want)
		}
	}
}

func TestBadPathsLeaveTheOthersInOrder(t *testing.T) {
	rules := append(
		pathRule(
			workv1.JsonPath{Name: "z", Path: ".spec.size", Version: "v1"},
			workv1.JsonPath{Name: "old", Path: ".spec.size", Version: "v1beta1"},
			workv1.JsonPath{Name: "a", Path: ".spec.missing"},
		),
		pathRule(workv1.JsonPath{Name: "z", Path: ".spec.on"}, workv1.JsonPath{Name: "a", Path: ".spec.on"})...,
	)
	want := "z=Integer:3 a=Boolean:true version set in the path old is not matched for the related resource " +
		"more than one value is named z; only the first is reported"
	if diff := cmp.Diff(want, describe(plain.Read(widgetKind, rules, widget(t), nil))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnyOrderKeepsWhatARandomWalkCouldGive(t *testing.T) {
	integer := func(n int64) workv1.FieldValue { return workv1.FieldValue{Type: workv1.Integer, Integer: &n} }
	array := func(s string) workv1.FieldValue { return workv1.FieldValue{Type: workv1.JsonRaw, JsonRaw: &s} }
	for _, tc := range []struct {
		reader   Reader
		path     string
		reported workv1.FieldValue
		want     string
	}{
		{plain, ".status.zones.*.up", integer(1), "v=Integer:1"},
		{plain, ".status.zones.*.up", integer(9), "v=Integer:3"},
		{raw, ".status.zones.*.up", array("[2,3,1]"), "v=JsonRaw:[2,3,1]"},
		{raw, ".status.zones.*.up", array("[2,3,3]"), "v=JsonRaw:[3,2,1]"},
		{raw, ".status.conditions[*].type", array(`["Ready","Complete"]`), `v=JsonRaw:["Complete","Ready"]`},
	} {
		tc.reader.AnyOrder = true
		reported := []workv1.FeedbackValue{{Name: "v", Value: tc.reported}}
		if got := describe(tc.reader.Read(widgetKind, pathRule(workv1.JsonPath{Name: "v", Path: tc.path}), widget(t), reported)); got != tc.want {
			t.Errorf("%s over %s: got %s, want %s", tc.path, describe(reported, nil), got, tc.want)
		}
	}
}
