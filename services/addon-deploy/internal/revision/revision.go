// Package revision turns an add-on's fleet-wide configs into the spec of an AddOnRevision,
// and such a spec back into what a rendering takes. All of it is pure.
package revision

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/services/addon-deploy/config"
)

type definition = addonv1alpha1.ClusterManagementAddOn

// Annotations are those of a definition that choose configs.
var Annotations = []string{api.MergeVariablesAnnotation, api.ConfigsByLabelAnnotation}

// choice is the part of a definition that chooses configs. It is stored, so its JSON must
// stay readable.
type choice struct {
	Annotations      map[string]string          `json:"annotations,omitempty"`
	SupportedConfigs []addonv1alpha1.ConfigMeta `json:"supportedConfigs,omitempty"`
	Placements       []placement                `json:"placements,omitempty"`
}

type placement struct {
	addonv1alpha1.PlacementRef
	Configs []addonv1alpha1.AddOnConfig `json:"configs,omitempty"`
}

func choiceOf(cma *definition) choice {
	c := choice{Annotations: map[string]string{}, SupportedConfigs: cma.Spec.SupportedConfigs}
	for _, name := range Annotations {
		if value, ok := cma.Annotations[name]; ok {
			c.Annotations[name] = value
		}
	}
	if cma.Spec.InstallStrategy.Type == addonv1alpha1.AddonInstallStrategyPlacements {
		for _, p := range cma.Spec.InstallStrategy.Placements {
			// One without configs matters only by hiding those of an earlier one.
			if len(p.Configs) > 0 || len(c.Placements) > 0 {
				c.Placements = append(c.Placements, placement{p.PlacementRef, p.Configs})
			}
		}
	}
	return c
}

// Revision is an AddOnRevision, ready to render from. It is shared: do not change it.
type Revision struct {
	Number  int64
	Version string

	choice  choice
	configs map[string]config.Config
}

// Load reads a revision's spec.
func Load(spec v1alpha1.AddOnRevisionSpec) (*Revision, error) {
	r := &Revision{Number: spec.Number, Version: spec.Version, configs: map[string]config.Config{}}
	if spec.Definition == nil || json.Unmarshal(spec.Definition.Raw, &r.choice) != nil {
		return nil, fmt.Errorf("revision %d has no definition that can be read", spec.Number)
	}
	for _, pinned := range spec.Configs {
		c := config.Config{Ref: refOf(pinned), Hash: pinned.Hash, Object: &unstructured.Unstructured{}}
		err := c.Object.UnmarshalJSON(pinned.Object.Raw)
		if err == nil && len(pinned.Values) > 0 {
			err = useCopies(c, pinned.Values)
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s in revision %d: %w", c.Ref, spec.Number, err)
		}
		r.configs[c.Key()] = c
	}
	return r, nil
}

func refOf(pinned v1alpha1.PinnedConfig) config.Ref {
	return config.Ref{Group: pinned.Group, Resource: pinned.Resource, Namespace: pinned.Namespace, Name: pinned.Name}
}

// CopyPrefix starts the names of the copies of values.
const CopyPrefix = "pennant-pinned."

// SharedValues returns those of a chart's references that mean one object for the whole fleet.
func SharedValues(chart *v1alpha1.AddOnChart) []*v1alpha1.ValuesReference {
	return slices.DeleteFunc(chart.Spec.ValuesReferences(), func(ref *v1alpha1.ValuesReference) bool { return ref.PerCluster })
}

// ClusterValues returns the references of a revision's charts that mean an object for each
// cluster. No revision holds those still, so their edits are delivered at once.
func ClusterValues(spec v1alpha1.AddOnRevisionSpec) (refs []*v1alpha1.ValuesReference) {
	for _, pinned := range spec.Configs {
		chart := &v1alpha1.AddOnChart{}
		if refOf(pinned).Kind() == v1alpha1.AddOnCharts.GroupResource() && json.Unmarshal(pinned.Object.Raw, chart) == nil {
			refs = append(refs, chart.Spec.ValuesReferences()...)
		}
	}
	return slices.DeleteFunc(refs, func(ref *v1alpha1.ValuesReference) bool { return !ref.PerCluster })
}

// useCopies points a chart at the copies of its values. Its hash stays the original's, so
// that its works are as they would be without a rollout.
func useCopies(c config.Config, copies []v1alpha1.PinnedValues) (err error) {
	chart := &v1alpha1.AddOnChart{}
	if err := c.Decode(chart); err != nil {
		return err
	}
	for _, ref := range SharedValues(chart) {
		if i := slices.IndexFunc(copies, func(v v1alpha1.PinnedValues) bool { return v.Kind == ref.Kind && v.Name == ref.Name }); i >= 0 {
			ref.Name = cmp.Or(copies[i].Copy, CopyPrefix+"absent")
		}
	}
	c.Object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(chart)
	return err
}

// Define returns a definition that chooses configs as it did in this revision. All else
// about it, such as a pause, is as it is now. A nil revision or definition changes nothing.
func (r *Revision) Define(cma *definition) *definition {
	if r == nil || cma == nil {
		return cma
	}
	defined := &definition{ObjectMeta: cma.ObjectMeta}
	defined.Annotations = maps.Clone(cma.Annotations)
	for _, name := range Annotations {
		delete(defined.Annotations, name)
	}
	for name, value := range r.choice.Annotations {
		metav1.SetMetaDataAnnotation(&defined.ObjectMeta, name, value)
	}
	defined.Spec.SupportedConfigs = r.choice.SupportedConfigs
	strategy := &defined.Spec.InstallStrategy
	for _, p := range r.choice.Placements {
		strategy.Type = addonv1alpha1.AddonInstallStrategyPlacements
		strategy.Placements = append(strategy.Placements, addonv1alpha1.PlacementStrategy{PlacementRef: p.PlacementRef, Configs: p.Configs})
	}
	return defined
}

// Config returns the copy of a config. A nil revision has none, and none has a config
// that is one cluster's own.
func (r *Revision) Config(ref config.Ref) (config.Config, bool) {
	if r == nil {
		return config.Config{}, false
	}
	c, ok := r.configs[ref.Key()]
	c.Ref = ref
	return c, ok
}
