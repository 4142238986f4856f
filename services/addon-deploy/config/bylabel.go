package config

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/lru"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	"sigs.k8s.io/yaml"

	"pennant.dev/pennant/libs/api"
)

const maxChoices = 64

// choice is one entry of [api.ConfigsByLabelAnnotation].
type choice struct {
	clusters labels.Selector
	configs  []Ref
}

// parsed spares the annotation from being read for every event in the fleet.
var parsed = lru.New(256)

// choicesOf reads the configs that a definition chooses by label.
func choicesOf(cma *addonv1alpha1.ClusterManagementAddOn) ([]choice, error) {
	text := cma.Annotations[api.ConfigsByLabelAnnotation]
	if text == "" {
		return nil, nil
	}
	if known, ok := parsed.Get(text); ok {
		return known.([]choice), nil
	}
	choices, err := parseChoices(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", api.ConfigsByLabelAnnotation, err)
	}
	parsed.Add(text, choices)
	return choices, nil
}

func parseChoices(text string) ([]choice, error) {
	var entries []struct {
		ClusterSelector *string                     `json:"clusterSelector"`
		Configs         []addonv1alpha1.AddOnConfig `json:"configs"`
	}
	if err := yaml.UnmarshalStrict([]byte(text), &entries); err != nil {
		return nil, fmt.Errorf("it is not a list of {clusterSelector, configs}: %w", err)
	}
	if len(entries) > maxChoices {
		return nil, fmt.Errorf("it has %d entries, and the limit is %d", len(entries), maxChoices)
	}
	choices := make([]choice, len(entries))
	for i, entry := range entries {
		configs := refs(entry.Configs)
		if entry.ClusterSelector == nil || len(configs) == 0 || slices.ContainsFunc(configs, func(r Ref) bool { return r.Resource == "" || r.Name == "" }) {
			return nil, fmt.Errorf("entry %d needs a clusterSelector, and configs that each have a group, a resource and a name", i+1)
		}
		clusters, err := api.ParseClusterSelector(*entry.ClusterSelector)
		if err != nil {
			return nil, fmt.Errorf("the clusterSelector of entry %d %w", i+1, err)
		}
		choices[i] = choice{clusters, configs}
	}
	return choices, nil
}

// ChoosesByLabel reports whether a definition, which may be nil, chooses configs
// by label. The error says why those choices cannot be read; no add-on of the
// definition may then be rendered, or it would fall back to the defaults.
func ChoosesByLabel(cma *addonv1alpha1.ClusterManagementAddOn) (bool, error) {
	if cma == nil {
		return false, nil
	}
	choices, err := choicesOf(cma)
	return len(choices) > 0, err
}

// chosen returns the configs of the choices that match a cluster, the last first.
func chosen(cma *addonv1alpha1.ClusterManagementAddOn, clusterLabels map[string]string) (layers [][]Ref) {
	choices, _ := choicesOf(cma) // ChoosesByLabel reports that.
	for _, c := range slices.Backward(choices) {
		if c.clusters.Matches(labels.Set(clusterLabels)) {
			layers = append(layers, c.configs)
		}
	}
	return layers
}
