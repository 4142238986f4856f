package preview

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
)

func TestRevisionsShowChangesAndNoSecret(t *testing.T) {
	revision := func(config fixtures.Manifest, values ...v1alpha1.PinnedValues) *v1alpha1.AddOnRevision {
		raw, err := config.Unstructured().MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		return &v1alpha1.AddOnRevision{Spec: v1alpha1.AddOnRevisionSpec{Configs: []v1alpha1.PinnedConfig{{Object: runtime.RawExtension{Raw: raw}, Values: values}}}}
	}
	template := func(manifests ...fixtures.Manifest) *v1alpha1.AddOnRevision {
		return revision(fixtures.MakeTemplate("web", manifests...))
	}
	patched := func(kind, text string) *v1alpha1.AddOnRevision {
		return revision(fixtures.MakeChart("web").Merge(`spec: {overrides: [{clusterSelector: a, patches: [{target: {kind: %q}, patch: %q}]}]}`, kind, text))
	}
	values := func(copied string) *v1alpha1.AddOnRevision {
		return revision(fixtures.MakeChart("web"), v1alpha1.PinnedValues{Kind: "Secret", Name: "values", Copy: copied})
	}
	list := func(item string) fixtures.Manifest {
		return fixtures.FromYAML(`{apiVersion: v1, kind: List, metadata: {name: l}, items: [%s]}`, item)
	}
	secret := func(value string) fixtures.Manifest { return fixtures.MakeSecret("a", "s").StringData("key", value) }
	settings := fixtures.MakeConfigMap("a", "c").Data("key", "plain")

	for name, c := range map[string]struct {
		from, to      *v1alpha1.AddOnRevision
		changed, says string
	}{
		"a new order":          {template(secret("hush"), settings), template(settings, secret("hush")), "", ""},
		"a new manifest":       {template(secret("hush")), template(settings, secret("hush")), "Create ConfigMap", "+  key: plain"},
		"a Secret's value":     {template(secret("hush1")), template(secret("hush2")), "Update Secret", hiddenAfter},
		"a Secret twice":       {template(secret("hush1"), secret("hush")), template(secret("hush2"), secret("hush")), "Update Secret", hiddenAfter},
		"a Secret that sinks":  {template(list(`{kind: Secret, data: {a: hush}}`)), template(list(`{kind: List, items: [{kind: Secret, data: {a: hush}}]}`)), "Update List", hidden},
		"a Secret of values":   {values("hush1"), values("hush2"), "Update Secret", hiddenAfter},
		"a patch of a Secret":  {patched("Secret", "stringData: {a: hush1}"), patched("Secret", "stringData: {a: hush2}"), "Update AddOnChart", hiddenAfter},
		"a patch of any kind":  {patched("ConfigMap", "data: {}"), patched(".*", "[{op: add, path: /data/a, value: hush}]"), "Update AddOnChart", hidden},
		"a patch of no Secret": {patched("ConfigMap", "data: {a: b}"), patched("ConfigMap", "data: {a: c}"), "Update AddOnChart", "a: c"},
	} {
		changes, err := Revisions(c.from, c.to)
		var changed, diff string
		for _, change := range changes {
			changed, diff = changed+fmt.Sprint(change.Action, " ", change.Kind), diff+change.Diff
		}
		if err != nil || changed != c.changed || !strings.Contains(diff, c.says) || strings.Contains(diff, "hush") {
			t.Errorf("%s: %v, %q:\n%s", name, err, changed, diff)
		}
	}
}
