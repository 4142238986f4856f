package render

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api/v1alpha1"
)

const patchable = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {tier: front}}
spec:
  minReadySeconds: 1
  template:
    spec:
      containers:
        - {name: main, image: web, args: ["007", "yes", "1e3", "hunter2"]}
        - {name: side, image: side}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data:
  text: |+
    kept

---
apiVersion: demo.example/v1
kind: Widget
metadata: {name: a}
spec: {list: [1], text: "two\n\n"}
`

func TestPatches(t *testing.T) {
	type target = v1alpha1.PatchTarget
	for name, tc := range map[string]struct {
		target      target
		patch, want string
	}{
		"a list merges by its key": {target{Kind: "Deployment", Name: "w.*"}, "spec: {template: {spec: {containers: [{name: side, image: new}]}}}",
			`[{"image":"new","name":"side"},{"args":["007","yes","1e3","hunter2"],"image":"mirror.example/web","name":"main"}]`},
		"operations":           {target{LabelSelector: "tier=front", Namespace: "apps"}, "- {op: add, path: /spec/replicas, value: 3}", `"replicas":3`},
		"a custom resource":    {target{Group: "demo.example"}, "{kind: Other, metadata: {name: other}, spec: {list: [2]}}", `"metadata":{"name":"a"},"spec":{"list":[2],"text":"two\n\n"}`},
		"a number for a text":  {target{Kind: "Widget"}, "spec: {text: 0}", `"spec":{"list":[1],"text":0}`},
		"a flag for a text":    {target{Kind: "Widget"}, "spec: {text: true}", `"spec":{"list":[1],"text":true}`},
		"a text for a number":  {target{Kind: "Deployment"}, `spec: {minReadySeconds: "8080"}`, `"minReadySeconds":"8080"`},
		"null removes a field": {target{Kind: "Widget"}, "spec: {list: null}", `"spec":{"text":"two\n\n"}`},
		"an object goes":       {target{Kind: "Widget|Deployment"}, "$patch: delete", `"kind":"ConfigMap","metadata":{"name":"a"}}]`},
		"no object":            {target{Kind: "Deployment", Name: "we"}, "{}", "the patch for {kind: Deployment, name: we} matches no object of the chart"},
		"another namespace":    {target{Namespace: "other"}, "{}", "matches no object"},
		"no such field":        {target{Kind: "Deployment"}, "[{op: remove, path: /spec/x}]", "cannot be applied to Deployment web. The cause is withheld"},
		"no patch":             {target{Kind: "Deployment"}, "replicas=3", "neither an object to merge nor a list"},
		"a huge target":        {target{Name: strings.Repeat("a|", 3000)}, "{}", "and the limit is 4096"},
		"a bad expression":     {target{Name: "("}, "{}", "error parsing regexp"},
	} {
		t.Run(name, func(t *testing.T) {
			request := requestFor(t, patchable)
			request.Patches, request.WithRecord, request.Confidential = []v1alpha1.Patch{{Target: tc.target, Patch: tc.patch}}, true, true
			request.Pods = &v1alpha1.PodSettings{Mirrors: []addonv1alpha1.ImageMirror{{Mirror: "mirror.example"}}}
			result, err := Render(t.Context(), request)
			if err != nil {
				if !isFault(err) || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
					t.Errorf("got the error %v, want %s", err, tc.want)
				}
				return
			}
			if got, _ := json.Marshal(result.Objects); !strings.Contains(string(got), tc.want) {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
			if got, want := textOf(t, request), textOf(t, requestFor(t, patchable)); got != want {
				t.Errorf("an object that no patch selects has the text %q, want %q", got, want)
			}
			recorded, err := Parse(result.Record.Manifest)
			if diff := cmp.Diff(result.Objects, recorded); diff != "" || err != nil {
				t.Errorf("Helm's record differs from the objects (%v):\n%s", err, diff)
			}
		})
	}
}

func FuzzAPatchChangesOnlyWhatItSelects(f *testing.F) {
	f.Add("Deployment", "tier=front", "spec: {replicas: 2}")
	f.Add("Widget|Config.*", "", "[{op: remove, path: /spec}]")
	f.Add("(", "!", "$patch: delete")
	f.Fuzz(func(t *testing.T, kind, selector, body string) {
		e, err := newEditor(Request{Patches: []v1alpha1.Patch{{Target: v1alpha1.PatchTarget{Kind: kind, LabelSelector: selector}, Patch: body}}})
		if err != nil {
			return
		}
		objects, _ := Parse(patchable)
		for _, object := range objects {
			selected := e.patches[0].selects(object, "")
			if edited, _, err := e.objects([]*unstructured.Unstructured{object.DeepCopy()}); !selected && (err != nil || !cmp.Equal(object, edited[0])) {
				t.Errorf("the %s was not selected, and became %v (%v)", object.GetKind(), edited, err)
			}
		}
	})
}
