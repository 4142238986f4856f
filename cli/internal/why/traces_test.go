package why

import "testing"

func TestAViewerGivesALinkOrAnError(t *testing.T) {
	for address, want := range map[string]string{
		"":                            "",
		"http://127.0.0.1:16686":      "http://127.0.0.1:16686/trace/ID",
		"https://ops.example/jaeger/": "https://ops.example/jaeger/trace/ID",
		"https://ops.example/explore?q={traceId}&also={traceId}": "https://ops.example/explore?q=ID&also=ID",

		"javascript:alert(1)//{traceId}": "error",
		"jaeger:16686":                   "error",
		"https://me:secret@ops.example":  "error",
		"https://ops.example/\x1b[2J":    "error",
	} {
		viewer, err := ParseViewer(address)
		got := viewer.link("ID")
		if err != nil {
			got = "error"
		}
		if got != want || viewer.link("") != "" {
			t.Errorf("%q: got %q, want %q", address, got, want)
		}
	}
}
