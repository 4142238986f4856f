package conditions

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestShortenKeepsTheCause(t *testing.T) {
	value := `{"spec":{"args":["}\"{` + strings.Repeat("x", 4000) + `"]}}`
	for name, test := range map[string]struct {
		message string
		want    []string
	}{
		"one field": {
			`Job.batch "a" is invalid: spec.template: Invalid value: ` + value + `: field is immutable`,
			[]string{`Job.batch "a" is invalid: spec.template: Invalid value: {...}: field is immutable`},
		},
		"a cause between two values": {
			`[spec.selector: Invalid value: ` + value + `: field is immutable, spec.template: Invalid value: ` + value + `: does not match {a}]`,
			[]string{"spec.selector", "field is immutable", "does not match {a}"},
		},
		"a value that never closes": {"subject: {" + strings.Repeat("é", 4000) + ": the cause", []string{"subject", "the cause"}},
		"a chain of errors":         {"subject: " + strings.Repeat("while doing more: ", 400) + "the cause", []string{"subject", "the cause"}},
	} {
		got := test.message
		for _, limit := range []int{2048, 1024, 300, 200} {
			got = Shorten("failed: "+got, limit)
			for _, want := range test.want {
				if !strings.Contains(got, want) {
					t.Errorf("%s, cut to %d bytes, lost %q: %s", name, limit, want, got)
				}
			}
		}
	}
}

func FuzzShorten(f *testing.F) {
	f.Add("short", uint8(10))
	f.Add("éééééééééééé", uint8(12))
	f.Add("😀😀😀😀😀😀", uint8(10))
	f.Add("bad \xff byte {\\", uint8(11))
	f.Add("tiny", uint8(2))
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		got := Shorten(text, int(limit))
		if len(got) > int(limit) || !utf8.ValidString(got) || Shorten(got, int(limit)) != got {
			t.Errorf("got %q", got)
		}
		if utf8.ValidString(text) && len(text) <= int(limit) && got != text {
			t.Errorf("text that fits became %q", got)
		}
	})
}
