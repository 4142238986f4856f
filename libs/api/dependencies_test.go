package api

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestDependsOn(t *testing.T) {
	var many []string
	for i := range MaxDependencies + 1 {
		many = append(many, fmt.Sprint("a", i))
	}
	for list, want := range map[string]string{
		"":                      "[] <nil>",
		"b, a,\n b,":            "[a b] <nil>",
		"a b":                   `"a b", which is not the name of an add-on`,
		`["a"]`:                 "which is not the name of an add-on",
		strings.Join(many, ","): "lists 33 add-ons, and the limit is 32",
	} {
		names, err := DependsOn(&metav1.ObjectMeta{Annotations: map[string]string{DependsOnAnnotation: list}})
		if got := fmt.Sprint(names, err); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", list, got, want)
		}
	}
}

func TestDependencyCycle(t *testing.T) {
	graph := map[string]string{"self": "self", "a": "leaf b", "b": "c", "c": "leaf a", "above": "a", "diamond": "left right", "left": "leaf", "right": "leaf"}
	for name, want := range map[string]string{"self": "self self", "a": "a b c a", "c": "c a b c", "above": "", "diamond": "", "leaf": ""} {
		cycle := DependencyCycle(name, func(name string) []string { return strings.Fields(graph[name]) })
		if got := strings.Join(cycle, " "); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func FuzzDependsOn(f *testing.F) {
	for _, seed := range []string{"a, b,,a", "a b", strings.Repeat("a,", 40), ""} {
		f.Add(seed)
	}
	read := func(text string) ([]string, error) {
		return DependsOn(&metav1.ObjectMeta{Annotations: map[string]string{DependsOnAnnotation: text}})
	}
	f.Fuzz(func(t *testing.T, text string) {
		names, err := read(text)
		if again, _ := read(strings.Join(names, ",")); len(names) > MaxDependencies || !slices.Equal(names, again) || err != nil && len(err.Error()) > 1024 {
			t.Errorf("%q gives %q and %v", text, names, err)
		}
	})
}
