package template_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// substitute renders text as the one field of a manifest, with the variable V set.
func substitute(t testing.TB, text, value string) (got any, warnings []string, err error) {
	t.Helper()
	out, err := render(t,
		map[string]any{"agentSpec": map[string]any{"workload": map[string]any{"manifests": []any{map[string]any{"field": text}}}}},
		map[string]any{"customizedVariables": []any{
			map[string]any{"name": "V", "value": value},
			map[string]any{"name": "CLUSTER_NAME", "value": "forged"},
		}}, "")
	if err != nil {
		return nil, nil, err
	}
	if len(out.Objects) != 1 || len(out.Objects[0].Object) != 1 {
		t.Fatalf("substitution changed the structure: %v", out.Objects)
	}
	return out.Objects[0].Object["field"], out.Warnings, nil
}

func TestVariables(t *testing.T) {
	for _, test := range []struct {
		text, value  string
		want         any
		warning, err string
	}{
		{text: "a{{V}}b{{V}}", value: "x", want: "axbx"},
		{text: "{{V}}", value: `", "injected": "\n`, want: `", "injected": "\n`},
		{text: "{{V}}", value: "{{CLUSTER_NAME}}", want: "{{CLUSTER_NAME}}"},
		{text: "{{V}}", value: "3", want: "3"},
		{text: "{{CLUSTER_NAME}}", want: "c"},
		{text: "{{{V}}}", value: "x", want: "{x}"},
		{text: "{{V", want: "{{V"},
		{text: "{{ V }} {{.Values.x}} {{V|float}}", want: "{{ V }} {{.Values.x}} {{V|float}}"},
		{text: "<{{B}}{{A}}{{B}}{{HUB_KUBECONFIG}}>", want: "<>", warning: "undefined variables were left empty: A, B, HUB_KUBECONFIG"},
		{text: "{{V|int}}", value: "-3", want: int64(-3)},
		{text: "{{V|bool}}", value: "false", want: false},
		{text: "{{V|int}}", value: "secret", err: "to be a whole number"},
		{text: "{{V|bool}}", value: "secret", err: "to be true or false"},
		{text: "{{W|int}}", err: "needs the variable W"},
		{text: "{{V|int}}m", value: "1", err: "must be a whole value"},
	} {
		got, warnings, err := substitute(t, test.text, test.value)
		if (err == nil) != (test.err == "") || err != nil && (!strings.Contains(err.Error(), test.err) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%s: got the error %v, want %q", test.text, err, test.err)
		}
		if diff := cmp.Diff([]any{test.want, test.warning}, []any{got, strings.Join(warnings, "")}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.text, diff)
		}
	}
}

// A value arrives exactly as it is, whatever is in it and around it.
func FuzzVariables(f *testing.F) {
	f.Add("{{", `"}`, "}}")
	f.Add("{{V|int}}", "{{V}}", "{{X}}")
	f.Add("", "\\", "{")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		left, _, errLeft := substitute(t, before+" ", value)
		right, _, errRight := substitute(t, " "+after, value)
		whole, _, err := substitute(t, before+" {{V}} "+after, value)
		if errLeft != nil || errRight != nil {
			if err == nil {
				t.Fatalf("only the parts were refused: %v, %v", errLeft, errRight)
			}
		} else if want := left.(string) + value + right.(string); err == nil && whole != want {
			t.Fatalf("got %q, want %q", whole, want)
		}
	})
}
