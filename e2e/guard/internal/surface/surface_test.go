package surface_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pennant.dev/pennant/e2e/guard/internal/surface"
)

// sample is a checkout with one of everything.
var sample = map[string]string{
	"go.mod": "module pennant.dev/pennant\n\ngo 1.26\n",
	"bin/agent": `#!/bin/sh
echo '      --workers int   How many'
echo '      --profiling     Whether'
`,
	"bin/kubectl-pennant": `#!/bin/sh
case "$*" in
'__complete help ') printf 'status\tSum up\n:4\n' ;;
'__complete status --output ') printf 'json\nwide\n:4\n' ;;
'status --help') echo '  -o, --output format   Which' ;;
--never*) exit 2 ;;
esac
`,
	"charts/agent/values.yaml": "image: {tag: latest}",
	"charts/agent/values.schema.json": `{"additionalProperties": false, "definitions": {"names": {"type": "array", "items": {"type": "string"}}}, "properties": {
  "mode": {"enum": ["a", "b"]}, "replicas": {"type": ["integer", "null"], "minimum": 0}, "args": {"$ref": "#/definitions/names"}}}`,
	"charts/agent/files/alerts.yaml": "groups: [{rules: [{alert: Down}]}]",
	"crds/hub/widgets.yaml": `
metadata: {name: widgets.example}
spec:
  scope: Cluster
  names: {kind: Widget, shortNames: [wd]}
  versions:
  - name: v1
    served: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {required: [spec], properties: {spec: {properties: {
      size: {type: string, maxLength: 9, default: small}, values: {x-kubernetes-preserve-unknown-fields: true}}}}}}`,
	"libs/api/api.go": `package api
const Paused = "paused"
type Options struct{ Limit int }
func Count(string, string, ...string) {}
func init() { Count("pennant_repairs_total", "Objects put back.", "result") }`,
	"libs/internal/private/private.go": "package private\nfunc Hidden() {}",
	"services/agent/main.go":           "package main\nimport _ \"pennant.dev/pennant/libs/api\"\nfunc main() {}",
	"cli/main.go": strings.ReplaceAll(`package main
type Report struct { Addons []addon ~json:"addons"~ }
type addon struct { Healthy bool ~json:"healthy"~ }
type output struct{}
func (output) print(any) {}
func main() { output{}.print(Report{}) }`, "~", "`"),
}

// checkout writes the sample, with one text replaced in all of its files.
func checkout(t *testing.T, from, to string) *surface.Checkout {
	t.Helper()
	root, replaced := t.TempDir(), false
	for name, content := range sample {
		replaced = replaced || strings.Contains(content, from)
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, from, to)), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if !replaced {
		t.Fatalf("the sample lacks %q", from)
	}
	return surface.Open(root, filepath.Join(root, "crds"))
}

func TestEachCheckFailsOnABreakAndOnNothingElse(t *testing.T) {
	release, failed := checkout(t, "", ""), map[string]bool{}
	for _, tc := range []struct{ check, from, to, want string }{
		{"commands and flags", "--workers", "--threads", "agent --workers VALUE is gone"},
		{"commands and flags", "--profiling ", "--profiling string", "agent --profiling is gone"},
		{"commands and flags", `status\t`, `state\t`, "kubectl-pennant status is gone"},
		{"commands and flags", "-o, ", "    ", "status -o for --output is gone"},
		{"commands and flags", `wide\n`, "", "status --output wide is gone"},
		{"commands and flags", "--never", "--as=", "kubectl-pennant --as VALUE is gone"},
		{"commands and flags", "int   How many", "uint   Better words", ""},
		{"chart values", "tag:", "version:", "chart agent: image.tag is gone"},
		{"chart values", "latest", "v2, digest: ''", ""},
		{"chart schemas", `"mode"`, `"kind"`, "chart agent: mode is gone"},
		{"chart schemas", `, "b"`, "", "mode must now be one of [a]"},
		{"chart schemas", `, "null"`, "", "replicas is now of type [integer]"},
		{"chart schemas", `"minimum": 0`, `"minimum": 1`, "replicas has tighter bounds"},
		{"chart schemas", `{"type": "string"}`, `{"type": "string", "pattern": "^a"}`, "args[] must now match ^a"},
		{"chart schemas", `"b"`, `"b", "c"`, ""},
		{"chart schemas", `"integer"`, `"number"`, ""},
		{"alerts", "Down", "Out", "alert Down is gone"},
		{"CRDs", "[wd]", "[]", "hub CRD widgets.example: name wd is gone"},
		{"CRDs", "{status: {}}", "{}", "subresource v1/status is gone"},
		{"CRD fields", "served: true", "served: false", "widgets.example/v1 is gone"},
		{"CRD fields", "size:", "width:", "spec.size is gone"},
		{"CRD fields", "maxLength: 9", "maxLength: 8", "spec.size has tighter bounds"},
		{"CRD fields", "default: small", "default: large", "no longer defaults to small"},
		{"CRD fields", "[spec]", "[spec, status]", "now requires status"},
		{"CRD fields", "fields: true", "fields: false", "spec.values no longer takes unknown fields"},
		{"CRD fields", "maxLength: 9", "maxLength: 10", ""},
		{"metrics", "repairs_total", "mends_total", "agent: metric pennant_repairs_total is gone"},
		{"metrics", `"result"`, `"outcome"`, "label result is gone"},
		{"metrics", `import _ "pennant.dev/pennant/libs/api"`, "", "agent: metric pennant_repairs_total is gone"},
		{"metrics", `"result"`, `"result", "kind"`, ""},
		{"JSON output", `"healthy"`, `"well"`, "field .addons[].healthy (bool) is gone"},
		{"JSON output", "Healthy bool", "Healthy string", "field .addons[].healthy (bool) is gone"},
		{"JSON output", `"healthy"`, `"healthy,omitempty"`, ".addons[].healthy is always there is gone"},
		{"JSON output", "Report", "Summary", ""},
		{"Go API", "Limit int", "Most int", "Options.Limit: removed"},
		{"Go API", `"paused"`, `"halted"`, "Paused: value changed"},
		{"Go API", "Limit int", "Limit, Least int", ""},
		{"Go API", "Hidden", "Renamed", ""},
	} {
		broken, err := surface.Checks[tc.check](release, checkout(t, tc.from, tc.to))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(broken, "\n"); !strings.Contains(got, tc.want) || tc.want == "" && got != "" {
			t.Errorf("%s, with %q for %q: got %q, want %q", tc.check, tc.to, tc.from, got, tc.want)
		}
		failed[tc.check] = failed[tc.check] || len(broken) > 0
	}
	for name := range surface.Checks {
		if !failed[name] {
			t.Errorf("no case shows that the check of %s can fail", name)
		}
	}
}

func TestCheckThatFindsNothingInTheReleaseIsAnError(t *testing.T) {
	blind := checkout(t, "print", "show")
	if _, err := surface.Checks["JSON output"](blind, blind); err == nil {
		t.Error("it passed")
	}
}
