package screen

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"plain, and ünïcödé ✓":       "plain, and ünïcödé ✓",
		"\x1b[31mred\x1b[0m":         "red",
		"a\u009b2Jb":                 "ab",
		"\x1b]0;title\x07text":       "text",
		"\x1b]8;;http://x\x1b\\link": "link",
		"two\nlines\r\tback\b":       "two lines  back",
		"\u202egnirts":               "gnirts",
		"half \x9b a rune":           "half \ufffd a rune",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestNoOutputCanSteerATerminal(t *testing.T) {
	pieces := []string{"\x1b", "[", "]", "2J", "\x07", "\x01", "\u009b", "\u0085", "\x7f", "\r", "\n", "\t", "\u202e", "\\", "a", " ", "\xc2", "\x9b"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text strings.Builder
		for range random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		asJSON, jsonErr := marshal(text.String())
		asYAML, yamlErr := ToYAML(text.String())
		if jsonErr != nil || yamlErr != nil {
			t.Fatalf("encoding %q: %v, %v", &text, jsonErr, yamlErr)
		}
		var decoded string
		if err := yaml.Unmarshal([]byte(asYAML), &decoded); err != nil || decoded != string([]rune(text.String())) {
			t.Fatalf("%q came back from YAML as %q, %v", &text, decoded, err)
		}
		for _, output := range []string{Clean(text.String()), escape(asJSON), asYAML} {
			if strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && steers(r) }) {
				t.Fatalf("%q came out as %q", &text, output)
			}
		}
	}
}

func TestProseWrapsUnderItselfAndCommandsDoNot(t *testing.T) {
	var page Page
	page.Item(Bad, Red.Text("one two three four five six seven eight nine"))
	page.Suggest("kubectl get pods --namespace=a-long-name")
	want := []string{"  ✗ one two three four five", "    six seven eight nine", "    kubectl get pods --namespace=a-long-name"}
	if diff := cmp.Diff(want, page.render(30, false)); diff != "" {
		t.Error(diff)
	}
}

func TestCommandQuotesForAShell(t *testing.T) {
	if got, want := Command("kubectl", "logs", "job/a; rm 'x'", ""), `kubectl logs 'job/a; rm '\''x'\''' ''`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
