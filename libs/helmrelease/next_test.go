package helmrelease

import (
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/render"
)

func TestNextRevision(t *testing.T) {
	in, tape := Input{Values: map[string]any{"a": "b"}}, render.Generated{"now": []byte("1")}
	helm := []Entry{{3, Superseded}, {4, Deployed}}
	for name, c := range map[string]struct {
		past            Past
		takeOver, taken bool
		want            Next
	}{
		"first":                        {want: Next{Number: 1}},
		"after a failed installation":  {past: Past{Last: 1, History: []Entry{{1, Failed}}}, want: Next{Number: 2}},
		"after one that was not shown": {past: Past{Last: 2, Installed: true, History: []Entry{{1, Deployed}}}, want: Next{Number: 3, Upgrade: true}},
		"after Helm was run by hand":   {past: Past{Last: 2, Installed: true, History: helm}, want: Next{Number: 5, Upgrade: true}},
		"somebody else's":              {past: Past{History: helm}, taken: true},
		"somebody else's, and failed":  {past: Past{History: []Entry{{1, Failed}}}, taken: true},
		"taken over":                   {past: Past{History: helm}, takeOver: true, want: Next{Number: 5, Upgrade: true}},
		"nothing to take over":         {takeOver: true, want: Next{Number: 1}},
		"uninstalled, with a history":  {past: Past{History: []Entry{{4, Uninstalled}}}, want: Next{Number: 5}},
		"from the hub, unchanged": {
			past: Past{Offer: &Handover{Revision: 2, Inputs: in.Digest(), Generated: tape}}, want: Next{Number: 2, HooksRan: true, Generated: tape},
		},
		"from the hub, changed":       {past: Past{Offer: &Handover{Revision: 2, Inputs: "other", Generated: tape}}, want: Next{Number: 3, Upgrade: true}},
		"from the hub, and from Helm": {past: Past{History: helm, Offer: &Handover{Revision: 1, Inputs: in.Digest()}}, want: Next{Number: 5, HooksRan: true}},
	} {
		in.Spec.TakeOver = c.takeOver
		got, err := c.past.Next(in)
		if _, taken := errors.AsType[Taken](err); taken != c.taken || !cmp.Equal(c.want, got) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestOnlyInputsMakeARevision(t *testing.T) {
	base := Input{Values: map[string]any{}}
	for name, c := range map[string]struct {
		edit    func(*Input)
		revises bool
	}{
		"chart":     {func(in *Input) { in.Spec.Chart.Digest = "x" }, true},
		"name":      {func(in *Input) { in.Spec.ReleaseName = "x" }, true},
		"namespace": {func(in *Input) { in.Spec.Namespace = "x" }, true},
		"a null":    {func(in *Input) { in.Values = map[string]any{"a": nil} }, true},
		"where it is stored": {func(in *Input) {
			in.Spec.Chart.Secret, in.Spec.HubNamespace, in.Spec.ValuesSecret = "x", "x", &v1alpha1.StoredValues{Version: "x"}
		}, false},
		"options": {func(in *Input) {
			in.Spec.TakeOver, in.Spec.Retry, in.Spec.SkipHooks, in.Spec.APIVersions = true, "x", []string{"x"}, []string{}
		}, false},
	} {
		in := base
		if c.edit(&in); (in.Digest() != base.Digest()) != c.revises {
			t.Errorf("%s: a new revision should be %v", name, c.revises)
		}
	}
}

func TestHooksRunInHelmsOrder(t *testing.T) {
	var objects []*unstructured.Unstructured
	for _, h := range [][4]string{
		{"ServiceAccount", "b", "pre-install", ""}, {"Role", "b", " Pre-Install ,test", "bad"}, {"Job", "a", "pre-install", "0"},
		{"Job", "early", "pre-install", "-5"}, {"Job", "late", "pre-install", "10"}, {"Job", "later", "post-install", "0"}, {"Job", "odd", "pre-install,crd-install", "0"},
	} {
		object := render.Query{Kind: h[0], Name: h[1]}.Stub()
		object.SetAnnotations(map[string]string{"helm.sh/hook": h[2], "helm.sh/hook-weight": h[3]})
		objects = append(objects, object)
	}
	var got []string
	for _, h := range HooksAt("pre-install", objects) {
		got = append(got, fmt.Sprint(h.Object.GetKind(), "/", h.Object.GetName()))
	}
	if diff := cmp.Diff([]string{"Job/early", "Job/a", "ServiceAccount/b", "Role/b", "Job/late"}, got); diff != "" {
		t.Error(diff)
	}
}
