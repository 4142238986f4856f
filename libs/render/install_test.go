package render

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
)

func TestEveryUnrepeatableFunctionReplays(t *testing.T) {
	const prelude = `{{ $key := genPrivateKey "ecdsa" }}{{ $ca := genCAWithKey "ca" 1 $key }}`
	calls := map[string]string{
		"randAlpha": "20", "randAlphaNum": "20", "randAscii": "20", "randBytes": "20", "randNumeric": "20", "randInt": "0 1000000000000",
		"shuffle": `"abcdefghijklmnopqrst"`, "uuidv4": "", "genPrivateKey": `"ed25519"`, "genCA": `"ca" 1`, "genCAWithKey": `"other" 1 $key`,
		"genSelfSignedCert": `"a" nil nil 1`, "genSelfSignedCertWithKey": `"a" nil nil 1 $key`,
		"genSignedCert": `"a" nil (list "a") 1 $ca`, "genSignedCertWithKey": `"a" nil nil 1 $ca $key`,
		"bcrypt": `"a"`, "htpasswd": `"a" "b"`, "encryptAES": `"a" "b"`, "now": "", "ago": "0",
	}
	for _, name := range unrepeatable {
		render := func(earlier Generated) (string, Generated) {
			var output strings.Builder
			tape := newTape(earlier)
			parsed := template.Must(template.New(name).Funcs(sprig.TxtFuncMap()).Funcs(tape.functions()).Parse(prelude + "{{ " + name + " " + calls[name] + " }}"))
			if err := parsed.Execute(&output, nil); err != nil {
				t.Fatal(err)
			}
			return output.String(), tape.drawn
		}
		first, drawn := render(nil)
		if again, _ := render(drawn); again != first {
			t.Errorf("%s gave %q, and then %q", name, first, again)
		}
		if fresh, _ := render(nil); fresh == first && name != "ago" {
			t.Errorf("%s gives %q without a record too", name, first)
		}
	}
}

func TestSchemaReachesNothingOutsideTheChart(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the reference was followed") }))
	defer server.Close()
	chart := &chartv2.Chart{Metadata: &chartv2.Metadata{Name: "app"}, Schema: fmt.Appendf(nil, `{"properties": {
		"a": {"$ref": "%s/all.json#/definitions/io.k8s.Affinity"}, "b": {"$ref": "other.json"}, "c": {"type": "integer"}}}`, server.URL)}
	if err := validate(chart, map[string]any{"a": 1.0, "b": "x", "c": 1.0}); err != nil {
		t.Error(err)
	}
	if err := validate(chart, map[string]any{"c": "x"}); err == nil {
		t.Error("the rest of the schema is not applied")
	}
}
