package manifestconfig

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	workv1 "open-cluster-management.io/api/work/v1"
)

func TestEachFieldComesFromTheFirstEntryThatSetsIt(t *testing.T) {
	id := func(group, resource, namespace, name string) workv1.ResourceIdentifier {
		return workv1.ResourceIdentifier{Group: group, Resource: resource, Namespace: namespace, Name: name}
	}
	wellKnown := []workv1.FeedbackRule{{Type: workv1.WellKnownStatusType}}
	paths := []workv1.FeedbackRule{{Type: workv1.JSONPathsType}}
	ready := []workv1.ConditionRule{{Condition: "Ready"}}
	readOnly := &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeReadOnly}

	got := For([]workv1.ManifestConfigOption{
		{ResourceIdentifier: id("*", "deployments", "*", "*"), FeedbackRules: paths},
		{ResourceIdentifier: id("apps", "*", "*", "*"), FeedbackRules: paths},
		{ResourceIdentifier: id("apps", "deployments", "", "web"), FeedbackRules: paths},
		{ResourceIdentifier: id("apps", "deployments", "shop", "db*"), FeedbackRules: paths},
		{ResourceIdentifier: id("apps", "deployments", "shop", "web"), FeedbackRules: wellKnown},
		{ResourceIdentifier: id("apps", "deployments", "s*", "*"), FeedbackRules: paths, UpdateStrategy: readOnly},
		{ResourceIdentifier: id("apps", "deployments", "*", "*"), ConditionRules: ready, UpdateStrategy: &workv1.UpdateStrategy{}},
		{ResourceIdentifier: id("apps", "deployments", "*", "*"), ConditionRules: []workv1.ConditionRule{{Condition: "Late"}}},
	}, workv1.ManifestResourceMeta{Group: "apps", Resource: "deployments", Namespace: "shop", Name: "web"})

	want := Config{FeedbackRules: wellKnown, ConditionRules: ready, UpdateStrategy: readOnly}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("config (-want +got):\n%s", diff)
	}
}

func FuzzWildcardsAgreeWithRegexp(f *testing.F) {
	for _, seed := range [][2]string{
		{"", ""}, {"", "a"}, {"*", ""}, {"**", "a"}, {"web", "web-1"}, {"web*", "web"}, {"*-1", "web-10"},
		{"a*a", "a"}, {"a*b*c", "acbc"}, {"a*b*c", "ac"}, {"*ab*ab", "abab"}, {"*ab*ab", "ab"},
		{"a.c", "abc"}, {"a?c", "abc"}, {"[a]*", "[a]\n"}, {strings.Repeat("*a", 50) + "b", strings.Repeat("a", 253)},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		oracle, err := regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`) + `$`)
		if err != nil || !utf8.ValidString(text) {
			t.Skip("the API server admits only UTF-8")
		}
		if got, want := matches(pattern, text), oracle.MatchString(text); got != want {
			t.Errorf("matches(%q, %q) = %v, want %v", pattern, text, got, want)
		}
	})
}
