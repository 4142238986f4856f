package add

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func objects(r Request) string {
	r.Name, r.HubNamespace = "web", func() (string, error) { return "pennant", nil }
	if r.Chart.Ref == "" {
		r.Chart = Chart{Ref: "oci://registry.example/web", Version: "1.0.0"}
	}
	made, err := r.Objects()
	if err != nil {
		return err.Error()
	}
	encoded, _ := json.Marshal(made)
	return string(encoded)
}

func TestObjects(t *testing.T) {
	stdin := func(text string) Values { return Values{Files: []string{"-"}, Stdin: strings.NewReader(text)} }
	both := stdin("\ufeffa: {b: 1, c: 1}\r\nd: x\r\n---\r\nd: z\r\n")
	both.Set, both.SetString, both.SetJSON = []string{"a.b=2,list={x,y}"}, []string{"tag=1.10"}, []string{`e={"f":true}`}
	for i, tc := range []struct {
		Request
		want string
	}{
		{Request{}, `"spec":{"namespace":"web","renderOn":"Cluster","source":{"oci":{"reference":"oci://registry.example/web:1.0.0"}}}`},
		{Request{Chart: Chart{Ref: "oci://registry.example:5000/web", Version: "1.0.0+a"}}, `"oci://registry.example:5000/web:1.0.0_a"`},
		{Request{Chart: Chart{Ref: "oci://registry.example/web:2"}}, `"oci://registry.example/web:2"`},
		{Request{Chart: Chart{Ref: "oci://registry.example/web:2", Version: "3"}}, "leave out --version"},
		{Request{Chart: Chart{Ref: "oci://registry.example/web"}}, "one exact version"},
		{Request{Chart: Chart{Ref: "web", Repository: "https://charts.example", Version: "^1"}}, "one exact version"},
		{Request{Chart: Chart{Ref: "https://charts.example/stable/web", Version: "1"}}, `{"chart":"web","url":"https://charts.example/stable","version":"1"}`},
		{Request{Chart: Chart{Ref: "stable/web", Version: "1"}}, "with --repo"},
		{Request{Values: both}, `"values":{"a":{"b":2,"c":1},"d":"z","e":{"f":true},"list":["x","y"],"tag":"1.10"}`},
		{Request{Values: Values{SetJSON: []string{`a={"b":1}`, ` {"a": {"c": 2}}`}}}, `"values":{"a":{"b":1,"c":2}}`},
		{Request{Values: Values{SetJSON: []string{`{"a": `}}}, "--set-json: unexpected end"},
		{Request{Values: stdin("a: {b: null}")}, `"data":{"values.yaml":"{\"a\":{\"b\":null}}"}`},
		{Request{Values: stdin("a:\n\tb: 1")}, "indent with spaces"},
		{Request{Values: stdin(strings.Repeat("#", maxValues+1))}, "larger than the limit"},
		{Request{Selector: "env in ("}, "--selector is not a label selector"},
		{Request{DependsOn: []string{"a", "b"}}, `"pennant.dev/depends-on":"a,b"`},
		{Request{DependsOn: []string{"web"}}, "cannot depend on itself"},
		{Request{Waves: []string{"canary:ring=canary; env in (a,b)", "big"}},
			`[{"clusterSelector":"ring=canary","name":"canary"},{"clusterSelector":"env in (a,b)","name":"wave-2"},{"clusterSelector":"big","name":"wave-3"}]`},
		{Request{Waves: []string{"a=b;"}}, "is not a wave"},
	} {
		if got := objects(tc.Request); !strings.Contains(got, tc.want) {
			t.Errorf("case %d:\n got %s\nwant %s", i, got, tc.want)
		}
	}
}

func TestANumberThatWouldPrintAsAFloatIsWarnedOf(t *testing.T) {
	got := Values{Set: []string{"replicas=999999,image.tag=20240115"}, SetString: []string{"id=20240116"}}.Warnings()
	if len(got) != 1 || !strings.Contains(got[0], "20240115 as it is gets 2.0240115e+07") {
		t.Errorf("got %q", got)
	}
}

func TestAFolderPacksToTheSameBytesWheneverItWasSaved(t *testing.T) {
	folder := t.TempDir()
	save := func(version int, at time.Time) string {
		name := filepath.Join(folder, "Chart.yaml")
		if err := os.WriteFile(name, fmt.Appendf(nil, "{apiVersion: v2, name: web, version: 1.0.%d}", version), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(name, at, at); err != nil {
			t.Fatal(err)
		}
		return objects(Request{Chart: Chart{Ref: folder}})
	}
	first := save(0, time.Now())
	if !strings.Contains(first, `"digest":"sha256:`) || save(0, time.Now().Add(-time.Hour)) != first || save(1, time.Now()) == first {
		t.Errorf("the objects do not follow the files alone: %s", first)
	}
}
