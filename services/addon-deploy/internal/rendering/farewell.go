package rendering

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/source"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// farewell is the part of a source's output that an add-on's deletion needs. It is
// stored, so its JSON must stay readable.
type farewell struct {
	// Configs are those that it was rendered from, without their objects.
	Configs []keptConfig `json:"configs,omitempty"`
	// Objects are the hooks that OCM's annotation marks.
	Objects []*unstructured.Unstructured `json:"objects,omitempty"`
	// Steps has every step, but only the pre-delete ones have their objects.
	Steps    []keptStep `json:"steps,omitempty"`
	Revision string     `json:"revision,omitempty"`
	Install  bool       `json:"install,omitempty"`

	ManifestConfigs []workv1.ManifestConfigOption `json:"manifestConfigs,omitempty"`
	StepConfigs     []workv1.ManifestConfigOption `json:"stepConfigs,omitempty"`
	Executor        *workv1.ManifestWorkExecutor  `json:"executor,omitempty"`
	UpdateStrategy  *workv1.UpdateStrategy        `json:"updateStrategy,omitempty"`
	SupportsHosting bool                          `json:"supportsHosting,omitempty"`
	Namespace       string                        `json:"namespace,omitempty"`
}

type keptConfig struct {
	config.Ref
	Hash string `json:"hash"`
}

type keptStep struct {
	Phase   source.Phase                 `json:"phase"`
	Objects []*unstructured.Unstructured `json:"objects,omitempty"`
	// Orphans are the indexes of the objects that stay on the cluster.
	Orphans []int `json:"orphans,omitempty"`
}

// farewellOf returns false for an output that has no pre-delete hooks.
func farewellOf(configs config.Set, out source.Output) (farewell, bool) {
	f := farewell{
		Objects:  slices.DeleteFunc(slices.Clone(out.Objects), func(o *unstructured.Unstructured) bool { return !works.IsHook(o) }),
		Revision: out.Hooks.Revision, Install: out.Hooks.Install,
		ManifestConfigs: out.ManifestConfigs, StepConfigs: out.Hooks.ManifestConfigs, Executor: out.Executor,
		UpdateStrategy: out.UpdateStrategy, SupportsHosting: out.SupportsHosting, Namespace: out.Namespace,
	}
	needed := len(f.Objects) > 0
	for _, c := range configs {
		f.Configs = append(f.Configs, keptConfig{c.Ref, c.Hash})
	}
	for _, step := range out.Hooks.Steps {
		kept := keptStep{Phase: step.Phase}
		if step.Phase == source.PreDelete {
			kept.Objects, needed = step.Objects, true
		}
		for i, object := range kept.Objects {
			if out.Orphan != nil && out.Orphan(object) {
				kept.Orphans = append(kept.Orphans, i)
			}
		}
		f.Steps = append(f.Steps, kept)
	}
	return f, needed
}

// output is the reverse of [farewellOf].
func (f farewell) output() (config.Set, source.Output) {
	orphans := map[*unstructured.Unstructured]bool{}
	out := source.Output{
		Objects: f.Objects, ManifestConfigs: f.ManifestConfigs, Executor: f.Executor,
		UpdateStrategy: f.UpdateStrategy, SupportsHosting: f.SupportsHosting, Namespace: f.Namespace,
		Orphan: func(object *unstructured.Unstructured) bool { return orphans[object] },
		Hooks:  source.Hooks{Revision: f.Revision, Install: f.Install, ManifestConfigs: f.StepConfigs},
	}
	for _, step := range f.Steps {
		for i, object := range step.Objects {
			orphans[object] = slices.Contains(step.Orphans, i)
		}
		out.Hooks.Steps = append(out.Hooks.Steps, source.Step{Phase: step.Phase, Objects: step.Objects})
	}
	var configs config.Set
	for _, c := range f.Configs {
		configs = append(configs, config.Config{Ref: c.Ref, Hash: c.Hash})
	}
	return configs, out
}
