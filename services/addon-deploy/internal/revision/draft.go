package revision

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/digest"
)

const (
	// MaxBytes bounds a revision's configs, and leaves room for the rest in etcd's 1.5 MiB.
	MaxBytes   = 1400 << 10
	maxVersion = 100
)

// Pins are what a config refers to, and a revision needs too.
type Pins struct {
	Version, Archive string
	Values           []v1alpha1.PinnedValues
}

// Shared returns, in order, the configs that add-ons name themselves and that are paced all
// the same: a template or a chart, one that several name, and one that last holds already.
func Shared(addons []*addonv1alpha1.ManagedClusterAddOn, last *v1alpha1.AddOnRevisionSpec) (shared []config.Ref) {
	users := map[config.Ref]int{}
	for _, addon := range addons {
		for _, c := range addon.Spec.Configs {
			users[config.NewRef(c.ConfigGroupResource, c.ConfigReferent)]++
		}
	}
	for ref, n := range users {
		if _, held := find(last, ref); n > 1 || held || ref.Kind() != config.DeploymentConfigs.GroupResource() {
			shared = append(shared, ref)
		}
	}
	slices.SortFunc(shared, func(a, b config.Ref) int { return cmp.Compare(a.Key(), b.Key()) })
	return shared
}

func find(spec *v1alpha1.AddOnRevisionSpec, ref config.Ref) (v1alpha1.PinnedConfig, bool) {
	if spec != nil {
		for _, pinned := range spec.Configs {
			if refOf(pinned) == ref {
				return pinned, true
			}
		}
	}
	return v1alpha1.PinnedConfig{}, false
}

// Draft returns a revision that has no number yet. pins are by the configs' keys, and
// problem, if set, says what could not be copied.
func Draft(cma *definition, configs config.Set, pins map[string]Pins, problem string) v1alpha1.AddOnRevisionSpec {
	chosen, _ := json.Marshal(choiceOf(cma)) // API types always encode.
	spec := v1alpha1.AddOnRevisionSpec{AddOn: cma.Name, Definition: &runtime.RawExtension{Raw: chosen}, Problem: problem}
	size := len(chosen)
	for _, c := range configs {
		object := maps.Clone(c.Object.Object)
		object["metadata"] = map[string]any{"name": c.Name, "namespace": c.Namespace, "generation": c.Object.GetGeneration()}
		raw, _ := json.Marshal(object) // What was decoded from JSON can be encoded again.
		size += len(raw)
		pinned := pins[c.Key()]
		spec.Configs = append(spec.Configs, v1alpha1.PinnedConfig{
			Group: c.Group, Resource: c.Resource, Namespace: c.Namespace, Name: c.Name, Hash: c.Hash,
			Object: runtime.RawExtension{Raw: raw}, Archive: pinned.Archive, Values: pinned.Values,
		})
		spec.Version = conditions.Truncate(cmp.Or(spec.Version, pinned.Version, c.TemplateVersion()), maxVersion)
	}
	if size > MaxBytes {
		spec.Configs, spec.Problem = nil, fmt.Sprintf("its configs are %d bytes together, and a revision holds at most %d", size, MaxBytes)
	}
	parts := []any{choiceOf(cma), spec.Problem}
	for _, pinned := range spec.Configs {
		parts = append(parts, refOf(pinned), pinned.Hash, pinned.Values)
	}
	spec.Digest = digest.Of(parts...)
	return spec
}

// Difference is how a draft differs from a revision.
type Difference int

// The differences.
const (
	// Same may lack configs that no add-on names any more.
	Same Difference = iota
	// Wider has more configs, which add-ons have come to name, and is otherwise the same.
	Wider
	Edited
)

// Compare says how a draft differs from the last revision, which may be nil. The wording of
// a problem does not count: a registry may fail in other words at each try.
func Compare(draft v1alpha1.AddOnRevisionSpec, last *v1alpha1.AddOnRevisionSpec) Difference {
	if last == nil || (draft.Problem == "") != (last.Problem == "") || len(differingPaths(draft.Definition, last.Definition)) > 0 {
		return Edited
	}
	difference := Same
	for _, c := range draft.Configs {
		if was, held := find(last, refOf(c)); !held {
			difference = Wider
		} else if was.Hash != c.Hash || !slices.Equal(was.Values, c.Values) {
			return Edited
		}
	}
	return difference
}
