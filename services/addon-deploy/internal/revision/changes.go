package revision

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
)

const maxChanges, maxPaths, maxChangeText = 10, 3, 500

// ChangesSince says how a draft differs from the good revision, which is what the fleet
// runs: the revisions after that may have been undone. If that one is not among those
// that are kept, in rising order, it compares with the newest that has no problem.
func ChangesSince(draft v1alpha1.AddOnRevisionSpec, kept []*v1alpha1.AddOnRevision, good int64) []string {
	var base *v1alpha1.AddOnRevisionSpec
	for _, r := range kept {
		if r.Spec.Problem == "" && (base == nil || base.Number != good) {
			base = &r.Spec
		}
	}
	changes := Changes(draft, base)
	if len(changes) == 0 && base != nil && draft.Problem == "" {
		return []string{fmt.Sprintf("nothing since revision %d", base.Number)}
	}
	return changes
}

// Changes says how a draft differs from an earlier revision, which may be nil. It names
// objects and fields, and no value: a template may hold a Secret.
func Changes(draft v1alpha1.AddOnRevisionSpec, last *v1alpha1.AddOnRevisionSpec) (changes []string) {
	if last == nil || draft.Problem != "" {
		return nil
	}
	add := func(format string, args ...any) {
		changes = append(changes, conditions.Truncate(fmt.Sprintf(format, args...), maxChangeText))
	}
	gone := slices.DeleteFunc(slices.Clone(last.Configs), func(c v1alpha1.PinnedConfig) bool {
		_, stays := find(&draft, refOf(c))
		return stays
	})
	for _, c := range draft.Configs {
		was, held := find(last, refOf(c))
		name := refOf(c).String()
		if i := slices.IndexFunc(gone, func(g v1alpha1.PinnedConfig) bool { return refOf(g).Kind() == refOf(c).Kind() }); !held && i >= 0 {
			was, held, name = gone[i], true, name+", in place of "+gone[i].Name
			gone = slices.Delete(gone, i, i+1)
		}
		switch {
		case !held:
			add("%s is new", name)
		case was.Hash != c.Hash:
			add("%s: %s", name, listed(differingPaths(&was.Object, &c.Object)))
		case was.Name != c.Name:
			add("%s", name)
		}
		for _, values := range c.Values {
			if slices.ContainsFunc(was.Values, func(v v1alpha1.PinnedValues) bool {
				return v.Kind == values.Kind && v.Name == values.Name && v.Copy != values.Copy
			}) {
				add("the values in %s %s", values.Kind, values.Name)
			}
		}
	}
	for _, c := range gone {
		add("%s is no longer used", refOf(c))
	}
	if paths := differingPaths(last.Definition, draft.Definition); len(changes) == 0 && len(paths) > 0 {
		add("the ClusterManagementAddOn: %s", listed(paths))
	}
	if len(changes) > maxChanges {
		changes = append(changes[:maxChanges], fmt.Sprintf("and %d more", len(changes)-maxChanges))
	}
	return changes
}

func listed(paths []string) string {
	if len(paths) > maxPaths {
		return fmt.Sprintf("%s and %d more fields", strings.Join(paths[:maxPaths], ", "), len(paths)-maxPaths)
	}
	return strings.Join(paths, ", ")
}

// differingPaths returns the fields in which two objects differ, besides their metadata.
func differingPaths(a, b *runtime.RawExtension) []string {
	decode := func(raw *runtime.RawExtension) (object map[string]any) {
		if raw != nil {
			_ = json.Unmarshal(raw.Raw, &object) // What cannot be read differs in everything.
		}
		delete(object, "metadata")
		return object
	}
	return walk("", decode(a), decode(b))
}

func walk(path string, a, b any) (paths []string) {
	mapA, isMapA := a.(map[string]any)
	mapB, isMapB := b.(map[string]any)
	listA, isListA := a.([]any)
	listB, isListB := b.([]any)
	switch {
	case isMapA && isMapB:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(mapA)), maps.Keys(mapB))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			paths = append(paths, walk(strings.TrimPrefix(path+"."+key, "."), mapA[key], mapB[key])...)
		}
	case isListA && isListB && len(listA) == len(listB):
		for i := range listA {
			paths = append(paths, walk(fmt.Sprintf("%s[%d]", path, i), listA[i], listB[i])...)
		}
	case !reflect.DeepEqual(a, b):
		paths = []string{path}
	}
	return paths
}
