package chaos_test

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"pennant.dev/pennant/e2e/harness"
)

// incidental are the fields that tell when, or in how many writes, a state was reached, and
// those in a work that hold a generated password.
var incidental = []string{
	"uid", "resourceVersion", "generation", "observedGeneration", "lastObservedGeneration", "managedFields",
	"creationTimestamp", "lastTransitionTime", "lastUpdateTime", "pennant.dev/applied-work", "touch-ts",
	"pennant.dev/credential-expires", "pennant.dev/revision-memo", "word",
}

// varying finds laps, UIDs, the digests that take in either, and the random part of a revision's ID.
var varying = regexp.MustCompile(`lap\d+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{8,}\b|-(install|upgrade)-[a-z0-9]{6}\b`)

// snapshot returns every field of the modelled objects that is not incidental. A password is new in each lap.
func (s *site) snapshot() any {
	all := map[string]any{}
	for name, object := range s.objects() {
		if modelled(object) && !isPassword(object) {
			all[name] = object.Object
		}
	}
	return essence(all)
}

// requireSnapshot waits until the site is as a run without faults left it.
func (s *site) requireSnapshot(t *testing.T, want any) {
	t.Helper()
	harness.Check(t, await(t.Context(), func(context.Context) error {
		if diff := gocmp.Diff(want, s.snapshot()); diff != "" {
			return fmt.Errorf("the end state differs (-without faults +with faults):\n%s", diff)
		}
		return nil
	}))
}

func essence(value any) any {
	switch value := value.(type) {
	case map[string]any:
		if strings.HasSuffix(text(value, "name"), "Generation") { // As feedback.
			return value["name"]
		}
		kept := map[string]any{}
		for key, field := range value {
			if !slices.Contains(incidental, key) {
				kept[varying.ReplaceAllString(key, "X")] = essence(field)
			}
		}
		if conditions, ok := kept["conditions"].([]any); ok {
			slices.SortFunc(conditions, func(a, b any) int {
				return cmp.Compare(text(a.(map[string]any), "type"), text(b.(map[string]any), "type"))
			})
		}
		return kept
	case []any:
		kept := make([]any, len(value))
		for i, item := range value {
			kept[i] = essence(item)
		}
		return kept
	case string:
		return varying.ReplaceAllString(value, "X")
	}
	return value
}
