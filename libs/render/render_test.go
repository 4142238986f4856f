package render

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  text: "
	endless   = "{{ range until 2000 }}{{ range until 2000 }}{{ range until 2000 }}{{ end }}{{ end }}{{ end }}"
)

// requestFor asks for a chart of one template.
func requestFor(t *testing.T, template string) Request {
	t.Helper()
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	writer := tar.NewWriter(zipped)
	for name, text := range map[string]string{"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "templates/a.yaml": template} {
		must(writer.WriteHeader(&tar.Header{Name: "app/" + name, Size: int64(len(text))}))
		_, err := writer.Write([]byte(text))
		must(err)
	}
	must(errors.Join(writer.Close(), zipped.Close()))
	return Request{Archive: archive.Bytes(), Release: Release{Name: "app", Namespace: "apps", Revision: 1}, Cluster: Cluster{Version: "v1.33.0"}}
}

func textOf(t *testing.T, request Request) string {
	t.Helper()
	result, err := Render(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	text, _, _ := unstructured.NestedString(result.Objects[0].Object, "data", "text")
	return text
}

func isFault(err error) bool {
	_, ok := errors.AsType[Fault](err)
	return ok
}

func limitCPU(t *testing.T, limit time.Duration) {
	usual := cpuLimit
	cpuLimit = limit
	t.Cleanup(func() { cpuLimit = usual })
}

func TestOnlyTheChartsOwnUseOfTimeIsAFault(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, err := Render(ctx, requestFor(t, endless)); isFault(err) || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a deadline gives %#v", err)
	}

	limitCPU(t, time.Second)
	if _, err := Render(t.Context(), requestFor(t, endless)); !isFault(err) || !strings.Contains(err.Error(), "1s of CPU time") {
		t.Errorf("a loop gives %#v", err)
	}

	// A child that waits is like one that a busy machine does not run.
	slow := requestFor(t, configMap+`x{{ (lookup "v1" "Node" "" "a").name }}`)
	slow.Lookup = func(context.Context, Query) (map[string]any, error) {
		time.Sleep(cpuLimit + cpuLimit/4)
		return map[string]any{"name": "y"}, nil
	}
	if got := textOf(t, slow); got != "xy" {
		t.Errorf("got %q", got)
	}
}

func TestOneChartLeavesASlotForOthers(t *testing.T) { synctest.Test(t, leavesASlot) }

func leavesASlot(t *testing.T) {
	s := &slots{free: 3, held: map[chartID]int{}}
	take := func(chart byte) (func(), error) {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		return s.acquire(ctx, chartID{chart})
	}
	var got []bool
	var releases []func()
	for _, chart := range []byte("aaabc") {
		release, err := take(chart)
		got, releases = append(got, err == nil), append(releases, release)
	}
	releases[0]()
	for _, chart := range []byte("abc") {
		_, err := take(chart)
		got = append(got, err == nil)
	}
	if diff := cmp.Diff([]bool{true, true, false, true, false, false, false, true}, got); diff != "" {
		t.Error(diff)
	}
}

func TestLookup(t *testing.T) {
	request := requestFor(t, configMap+`'{{ (lookup "v1" "Service" "apps" "web").port }} {{ lookup "v1" "Service" "apps" "none" }}'`)
	request.Lookup = func(_ context.Context, q Query) (map[string]any, error) {
		if q == (Query{"v1", "Service", "apps", "web"}) {
			return map[string]any{"port": 30000000}, nil
		}
		return nil, nil
	}
	if got := textOf(t, request); got != "30000000 map[]" {
		t.Errorf("got %q", got)
	}

	denied := errors.New("forbidden")
	request.Lookup = func(context.Context, Query) (map[string]any, error) { return nil, denied }
	if _, err := Render(t.Context(), request); isFault(err) || !errors.Is(err, denied) {
		t.Errorf("a refused lookup gives %#v", err)
	}

	request = requestFor(t, `{{ fail (lookup "v1" "Secret" "apps" "login").word }}`)
	request.Lookup = func(context.Context, Query) (map[string]any, error) { return map[string]any{"word": "hunter2"}, nil }
	if _, err := Render(t.Context(), request); !isFault(err) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a failure after a Secret was read gives %#v", err)
	}
}

func TestGuessedAPIs(t *testing.T) {
	request := requestFor(t, `{{ range list "apps/v1" "policy/v1beta1" "networking.k8s.io/v1beta1" "mine.example/v1" "theirs.example/v1/Widget" "declared.example/v1" }}
{{- $_ := $.Capabilities.APIVersions.Has . }}{{ end }}
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {group: mine.example, names: {kind: A}, versions: [{name: v1, served: true}]}}`)
	request.Cluster.APIs = []string{"declared.example/v1/B"}
	for discovered, want := range map[bool][]string{false: {"theirs.example/v1/Widget"}, true: nil} {
		request.Cluster.Discovered = discovered
		result, err := Render(t.Context(), request)
		if diff := cmp.Diff(want, result.Guessed); err != nil || diff != "" {
			t.Errorf("discovered %v: %v\n%s", discovered, err, diff)
		}
	}
}

func TestTheItemsOfAListThatIsAHookAreHooks(t *testing.T) {
	result, err := Render(t.Context(), requestFor(t, `{apiVersion: v1, kind: List, metadata: {annotations: {helm.sh/hook: pre-delete, helm.sh/hook-weight: "2", other: x}},
		items: [{apiVersion: batch/v1, kind: Job, metadata: {name: cleanup, annotations: {own: x}}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{"helm.sh/hook": "pre-delete", "helm.sh/hook-weight": "2", "own": "x"}
	if diff := cmp.Diff(want, result.Objects[0].GetAnnotations()); diff != "" {
		t.Errorf("the annotations (-want +got):\n%s", diff)
	}
}

func TestFinalLineBreak(t *testing.T) {
	hook := strings.Replace(configMap, "name: a", "name: a, annotations: {helm.sh/hook: pre-install}", 1)
	for template, want := range map[string]string{
		configMap + "|\n    line": "line\n", configMap + "|-\n    line": "line", configMap + "|+\n    line\n": "line\n\n",
		hook + "|\n    line": "line\n", hook + "|+\n    line\n": "line\n",
	} {
		if got := textOf(t, requestFor(t, template)); got != want {
			t.Errorf("%q gives %q, want %q", template, got, want)
		}
	}
}
