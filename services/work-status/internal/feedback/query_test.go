package feedback

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	workv1 "open-cluster-management.io/api/work/v1"
)

var seedPaths = []string{
	"", ".", ".spec.size", "$.spec['size']", ".spec['size','on']", ".spec.size.deeper", ".spec.nothing.*", ".spec.*",
	".status.phase.*", ".*.*", "..type", "..[0]", "...*", "..zones..up", `.status.conditions[?(@.type=="Ready")].*`,
	`.spec.a\.*`, `.status.conditions[?(@.type=="..")]`, "range .status.conditions[*]}{.type}{end", "range .spec.nothing}{@}{end",
	".spec.size}{.status.phase", "'text'", ".status .phase",
}

func FuzzTrimmedObjectGivesTheSameFeedback(f *testing.F) {
	for _, path := range seedPaths {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		rules := pathRule(workv1.JsonPath{Name: "v", Path: path})
		whole := widget(t)
		wantValues, wantErrs := raw.Read(widgetKind, rules, whole, nil)
		values, errs := raw.Read(widgetKind, rules, raw.Fields(widgetKind, rules).Select(whole), nil)
		if diff := cmp.Diff(wantValues, values); diff != "" || len(errs) != len(wantErrs) {
			t.Errorf("%q: errors %v, want %v; values (-whole +trimmed):\n%s", path, errs, wantErrs, diff)
		}
	})
}

func TestOrderedWalkFindsWhatTheLibraryFinds(t *testing.T) {
	for _, path := range seedPaths {
		q, err := parse("v", path)
		if err != nil {
			t.Fatalf("%q: %v", path, err)
		}
		want, _, wantErr := q.run(widget(t))
		got, _, err := q.find(widget(t))
		if diff := cmp.Diff(sortedJSON(want), sortedJSON(got), cmpopts.EquateEmpty()); diff != "" || (err == nil) != (wantErr == nil) {
			t.Errorf("%q: error %v, want %v; matches (-library +ours):\n%s", path, err, wantErr, diff)
		}
	}
}
