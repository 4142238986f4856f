package revision_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/fixtures"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/revision"
)

func configOf(resource string, manifest fixtures.Manifest) config.Config {
	object := manifest.Unstructured()
	c, _ := config.New(config.Ref{Group: object.GroupVersionKind().Group, Resource: resource, Namespace: object.GetNamespace(), Name: object.GetName()}, object)
	return c
}

func template(name, image string) config.Config {
	return configOf("addontemplates", fixtures.MakeTemplate(name, fixtures.MakeDeployment("ns", "agent").Image(image)).For("a"))
}

func settings(name string) config.Config {
	return configOf("addondeploymentconfigs", fixtures.MakeDeploymentConfig("ns", name))
}

func TestCompareAndChanges(t *testing.T) {
	plain := func() *fixtures.Definition { return fixtures.MakeDefinition("a").Template("t") }
	placed := func(placements string) *fixtures.Definition {
		return plain().Merge("spec: {installStrategy: {type: Placements, placements: [%s]}}", placements)
	}
	one := config.Set{template("t", "r/agent:1"), settings("shared")}
	last := revision.Draft(plain().Obj(), one, nil, "")
	if last.Version != "agent:1" {
		t.Errorf("the version is %q", last.Version)
	}
	const image = "spec.agentSpec.workload.manifests[0].spec.template.spec.containers[0].image"
	for name, tc := range map[string]struct {
		definition *fixtures.Definition
		configs    config.Set
		want       revision.Difference
		changes    string
	}{
		"nothing":                     {plain(), one, revision.Same, ""},
		"a pause and a selector":      {plain().Annotation(api.PausedAnnotation, "true").Selector("env"), one, revision.Same, ""},
		"a placement without configs": {placed("{namespace: a, name: b}"), one, revision.Same, ""},
		"a config that nobody names":  {plain(), one[:1], revision.Same, "addondeploymentconfigs ns/shared is no longer used"},
		"a config that add-ons share": {plain(), append(config.Set{settings("more")}, one...), revision.Wider, "addondeploymentconfigs ns/more is new"},
		"an edit in place":            {plain(), config.Set{template("t", "r/agent:2"), one[1]}, revision.Edited, "addontemplates t: " + image},
		"another template": {fixtures.MakeDefinition("a").Template("u"), config.Set{template("u", "r/agent:2"), one[1]},
			revision.Edited, "addontemplates u, in place of t: " + image},
		"merged variables": {plain().Annotation(api.MergeVariablesAnnotation, "true"), one, revision.Edited, "the ClusterManagementAddOn: annotations"},
	} {
		draft := revision.Draft(tc.definition.Obj(), tc.configs, nil, "")
		if got, changes := revision.Compare(draft, &last), strings.Join(revision.Changes(draft, &last), "; "); got != tc.want || changes != tc.changes {
			t.Errorf("%s: got %d, %q, want %d, %q", name, got, changes, tc.want, tc.changes)
		}
	}
}

func TestChangesAreSinceTheGoodRevision(t *testing.T) {
	draft := func(number int64, configs ...config.Config) v1alpha1.AddOnRevisionSpec {
		spec := revision.Draft(fixtures.MakeDefinition("a").Obj(), configs, nil, "")
		spec.Number = number
		return spec
	}
	good, bad := template("t", "good"), template("t", "bad")
	kept := []*v1alpha1.AddOnRevision{{Spec: draft(1, good)}, {Spec: draft(2, bad)}, {Spec: v1alpha1.AddOnRevisionSpec{Number: 3, Problem: "no chart"}}}
	const added = "[addondeploymentconfigs ns/s is new]"
	for name, tc := range map[string]struct {
		draft v1alpha1.AddOnRevisionSpec
		good  int64
		want  string
	}{
		"a fix after an undo":    {draft(4, good, settings("s")), 1, added},
		"a revert after an undo": {draft(4, good), 1, "[nothing since revision 1]"},
		"after a success":        {draft(4, bad, settings("s")), 2, added},
		"with no good revision":  {draft(4, bad, settings("s")), 0, added},
	} {
		if got := fmt.Sprint(revision.ChangesSince(tc.draft, kept, tc.good)); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestRevisionGivesBackWhatItWasMadeFrom(t *testing.T) {
	chart := configOf("addoncharts", fixtures.MakeChart("c").FromConfigMap("archive").Values("{big: 9007199254740993, none: null}").
		ValuesFrom(v1alpha1.ValuesReference{Kind: "Secret", Name: "s"}).ValuesFrom(v1alpha1.ValuesReference{Kind: "Secret", Name: "s", PerCluster: true}))
	was := fixtures.MakeDefinition("a").Chart("c").Obj()
	loaded, err := revision.Load(revision.Draft(was, config.Set{chart},
		map[string]revision.Pins{chart.Key(): {Values: []v1alpha1.PinnedValues{{Kind: "Secret", Name: "s", Copy: "copy"}}}}, ""))
	if err != nil {
		t.Fatal(err)
	}
	now := loaded.Define(fixtures.MakeDefinition("a").Template("t").Annotation(api.PausedAnnotation, "true").Annotation(api.MergeVariablesAnnotation, "true").Obj())
	if diff := cmp.Diff([]any{config.NamedBy(was), map[string]string{api.PausedAnnotation: "true"}}, []any{config.NamedBy(now), now.Annotations}); diff != "" {
		t.Errorf("the definition (-want +got):\n%s", diff)
	}
	var want, got v1alpha1.AddOnChart
	pinned, _ := loaded.Config(chart.Ref)
	if err := chart.Decode(&want); err != nil || pinned.Decode(&got) != nil {
		t.Fatal("a chart cannot be decoded")
	}
	want.Spec.ValuesFrom[0].Name = "copy"
	if diff := cmp.Diff(want.Spec, got.Spec); diff != "" || pinned.Hash != chart.Hash {
		t.Errorf("the chart, with the hash %s (-want +got):\n%s", pinned.Hash, diff)
	}
}

func TestShared(t *testing.T) {
	naming := func(c config.Config) *addonv1alpha1.ManagedClusterAddOn {
		return fixtures.MakeAddOn("c", "a").Config(c.Kind(), c.Namespace, c.Name).Obj()
	}
	last := revision.Draft(fixtures.MakeDefinition("a").Obj(), config.Set{settings("once-shared"), settings("unused")}, nil, "")
	got := revision.Shared([]*addonv1alpha1.ManagedClusterAddOn{
		naming(settings("own")), naming(settings("shared")), naming(settings("shared")), naming(settings("once-shared")), naming(template("t", "i")),
	}, &last)
	if want := "[addondeploymentconfigs ns/once-shared addondeploymentconfigs ns/shared addontemplates t]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestRevisionThatIsTooLarge(t *testing.T) {
	draft := revision.Draft(fixtures.MakeDefinition("a").Obj(), config.Set{template("t", strings.Repeat("x", revision.MaxBytes))}, nil, "")
	if !strings.Contains(draft.Problem, "a revision holds at most") || len(draft.Configs) > 0 || len(draft.Version) > 100 {
		t.Errorf("it has %d configs, and the problem %q", len(draft.Configs), draft.Problem)
	}
}
