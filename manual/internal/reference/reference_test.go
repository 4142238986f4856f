package reference

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

var sources = map[string]string{
	"services/one/main.go": `package main
var jobs = NewCounterVec(Opts{Name: "pennant_jobs_total", Help: "Jobs that ran."}, []string{"addon", "result"})`,
	"services/two/main_test.go": `package main
var ignored = counter("pennant_ignored", "Only a test has it.")`,
	"libs/api/crds/thing.yaml": `
spec:
  group: pennant.dev
  scope: Cluster
  names: {kind: Thing}
  versions:
    - {name: v0, schema: {openAPIV3Schema: {properties: {ignored: {type: string}}}}}
    - name: v1
      storage: true
      schema:
        openAPIV3Schema:
          properties:
            waves:
              type: array
              maxItems: 32
              items:
                type: object
                required: [policy]
                properties:
                  policy: {type: string, enum: [Undo, Halt], default: Undo, description: "Of <name>,\na|b."}
            conditions: {type: array, items: {type: object, properties: {ignored: {type: string}}}}`,
	"charts/pennant-library/values.yaml": `
exports:
  service:
    image:
      # Its tag.
      tag: ""`,
	"charts/one/Chart.yaml": "description: The first",
	"charts/one/values.yaml": `
first: 1

# A remark on all that follows, which is ignored.

second: 2

# A remark that is ignored.

# What it
# may read.
readable:
  - {groups: ["*"]}`,
	"charts/pennant-monitoring/Chart.yaml":  "description: Alerts",
	"charts/pennant-monitoring/values.yaml": "",
	"charts/pennant-monitoring/files/alerts.yaml": `
groups:
  - rules:
      - alert: Down
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.addon }} is down.", description: Look.}`,
}

var answers = map[string]string{
	"one --help": `Is the first.

Usage:
  one [flags]

Flags:
      --address string   Where to serve (default ":8080")
      --workers int      How many run
                         at once (default 16)
  -h, --help[=true|false]   Print this help
`,
	"two --help": `Is the second.

Usage:
  two [flags]

Flags:
      --address string   Where to serve (default ":8080")
      --workers int      How many run at once (default 8)
`,
	"kubectl-pennant __complete help ":              "token\tTokens\nhelp\tHelp\n:4\n",
	"kubectl-pennant __complete help token ":        "create\tCreate\n:4\n",
	"kubectl-pennant __complete help token create ": ":4\n",
	"kubectl-pennant token --help":                  "Tokens\n\nUsage:\n  kubectl pennant token [command]\n",
	"kubectl-pennant token create --help": `Print a
token.

Usage:
  kubectl pennant token create [flags]

Examples:
  kubectl pennant token create >token

Flags:
      --accept          accept at once
  -o, --output format   output format

Global Flags:
      --ignored string   the hub's context
`,
}

func checkout(head string) Checkout {
	files := fstest.MapFS{}
	for path, content := range sources {
		files[path] = &fstest.MapFile{Data: []byte(content)}
	}
	for path := range generators {
		files[path] = &fstest.MapFile{Data: []byte(head)}
	}
	return Checkout{Files: files, Run: func(program string, args ...string) (string, error) {
		line := program + " " + strings.Join(args, " ")
		if answer, known := answers[line]; known {
			return answer, nil
		}
		return "", fmt.Errorf("unexpected command %q", line)
	}}
}

func TestGenerate(t *testing.T) {
	const head = "# Written by a person\n\n" + marker + "\n"
	pages, err := Generate(checkout(head + "Stale, and ignored.\n"))
	if err != nil {
		t.Fatal(err)
	}
	const flags = "\n\n| Flag | Default | Meaning |\n|---|---|---|\n"
	for path, wants := range map[string][]string{
		"docs/reference/flags.md": {
			"## Every service" + flags + "| '--address string' | :8080 | Where to serve |\n\n",
			"Is the first." + flags + "| '--workers int' | 16 | How many run at once |\n\n",
		},
		"docs/reference/cli.md": {
			"## token\n\nTokens\n\n### token create\n\nPrint a token.\n",
			"| '--accept' |  | accept at once |\n| '-o, --output format' |  | output format |\n",
			"'''sh\nkubectl pennant token create >token\n'''",
		},
		"docs/reference/crds.md": {
			"API version: 'pennant.dev/v1'. Scope: Cluster.",
			"| 'waves' | list of object, at most 32 items |  |",
			`| 'waves[].policy' | 'Undo' or 'Halt', required, default 'Undo' | Of \<name>, a\|b. |`,
		},
		"docs/reference/values.md": {`| 'image.tag' | '""' | Its tag. |`, `| 'readable' | '[{groups: ["*"]}]' | What it may read. |`},
		"docs/reference/metrics.md": {
			"| 'Down' | warning | 5m | *addon* is down. Look. |",
			"| 'pennant_jobs_total' | 'addon', 'result' | Jobs that ran. |",
		},
	} {
		got := strings.ReplaceAll(pages[path], "`", "'")
		if !strings.HasPrefix(got, head) || strings.Contains(got, "ignored") {
			t.Errorf("%s has lost its head, or has too much:\n%s", path, got)
		}
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks\n%s\nin\n%s", path, want, got)
			}
		}
	}
}

func TestAPageWithoutTheMarkerIsNotOverwritten(t *testing.T) {
	if pages, err := Generate(checkout("# Written by a person\n")); pages != nil || !strings.Contains(fmt.Sprint(err), "lacks the line") {
		t.Errorf("got %v, %v", pages, err)
	}
}
