package chart

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

// Tailored is what of an AddOnChart's values and patches one cluster gets.
type Tailored struct {
	// Layers are in rising precedence.
	Layers  []Layer
	Patches []v1alpha1.Patch
}

// Layer is either some values, or the object that holds them.
type Layer struct {
	// Name says where in the AddOnChart it is.
	Name   string
	Values map[string]any
	From   *v1alpha1.ValuesReference
}

// Tailor picks the overrides that match a cluster's labels, and computes its
// values. It is pure.
func Tailor(spec v1alpha1.AddOnChartSpec, cluster *clusterv1.ManagedCluster) (Tailored, error) {
	t := Tailored{Patches: slices.Clone(spec.Patches)}
	if err := t.add("spec", spec.Values, spec.ValuesFrom); err != nil {
		return Tailored{}, err
	}
	for i, value := range spec.ComputedValues {
		layer, err := compute(value, cluster)
		if err != nil {
			return Tailored{}, fmt.Errorf("spec.computedValues[%d], for %s: %w", i, value.Path, err)
		}
		t.Layers = append(t.Layers, Layer{Name: fmt.Sprintf("spec.computedValues[%d]", i), Values: layer})
	}
	for i, override := range spec.Overrides {
		name := fmt.Sprintf("spec.overrides[%d]", i)
		selector, err := api.ParseClusterSelector(override.ClusterSelector)
		if err != nil {
			return Tailored{}, fmt.Errorf("%s.clusterSelector %w", name, err)
		}
		if !selector.Matches(labels.Set(cluster.Labels)) {
			continue
		}
		if err := t.add(name, override.Values, override.ValuesFrom); err != nil {
			return Tailored{}, err
		}
		t.Patches = append(t.Patches, override.Patches...)
	}
	return t, nil
}

func (t *Tailored) add(name string, inline *runtime.RawExtension, from []v1alpha1.ValuesReference) error {
	if inline != nil {
		parsed, err := ParseValues(inline.Raw)
		if err != nil {
			return fmt.Errorf("%s.values: %w", name, err)
		}
		t.Layers = append(t.Layers, Layer{Name: name + ".values", Values: parsed})
	}
	for i, ref := range from {
		t.Layers = append(t.Layers, Layer{Name: fmt.Sprintf("%s.valuesFrom[%d]", name, i), From: &ref})
	}
	return nil
}
