package chart

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestValuesFilesAsPeopleSaveThem(t *testing.T) {
	want := values{"name": "é", "deep": values{"replicas": 2.0}}
	for form, file := range map[string]string{
		"plain":           "name: é\ndeep:\n  replicas: 2\n",
		"from Windows":    "\ufeffname: é\r\ndeep:\r\n  replicas: 2",
		"JSON":            `{"name": "é", "deep": {"replicas": 2}}`,
		"two documents":   "---\nname: é\ndeep: {replicas: 1}\n---\ndeep: {replicas: 2}\n",
		"from PowerShell": "\xff\xfe" + utf16LE("name: é\r\ndeep: {replicas: 2}\r\n"),
	} {
		got, err := ParseValues([]byte(file))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", form, err, diff)
		}
	}
}

func TestBadValuesFilesAreNotQuoted(t *testing.T) {
	for file, want := range map[string]string{
		"a: b\n\thunter2: c":          "line 2: indent with spaces",
		"a: b\nc:\u00a0hunter2\nd: e": "no-break spaces",
		"```yaml\na: hunter2\n```":    "Markdown",
		"a: *hunter2":                 "not a YAML map",
		"- hunter2":                   "not a YAML map",
		"hunter2: \xe9":               "UTF-8",
	} {
		if _, err := ParseValues([]byte(file)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v, want an error with %q", file, err, want)
		}
	}
}

func utf16LE(latin1 string) string {
	var encoded []byte
	for _, r := range latin1 {
		encoded = append(encoded, byte(r), 0)
	}
	return string(encoded)
}
