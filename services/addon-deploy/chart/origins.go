package chart

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"pennant.dev/pennant/libs/api/v1alpha1"
	"pennant.dev/pennant/services/addon-deploy/internal/helm/store"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// Origin is one value that a chart is given, and where that comes from.
type Origin struct {
	// Path is written as that of a computed value.
	Path string `json:"path"`
	// Value is nil if Hidden, as one from a Secret is.
	Value  any    `json:"value"`
	Hidden bool   `json:"hidden,omitempty"`
	From   string `json:"from"`
}

// Origins lists the values that are set over the chart's own, by path.
func (s *Source) Origins(ctx context.Context, in source.Input) ([]Origin, error) {
	j, err := s.prepare(ctx, in)
	if err != nil {
		return nil, err
	}
	if j.values.unusable != nil {
		return nil, j.values.unusable
	}
	final := j.values.given()
	if j.spec.RenderOn != v1alpha1.OnCluster {
		final, _ = j.finalValues(store.CurrentRules)
	}
	return originsOf(final, nil, j.values.named), nil
}

// named is one layer of values as it was read.
type named struct {
	name   string
	values values
	secret bool
}

// originsOf credits each value to the last layer that has it.
func originsOf(final values, path []string, layers []named) (origins []Origin) {
	for _, key := range slices.Sorted(maps.Keys(final)) {
		at := append(slices.Clone(path), strings.ReplaceAll(key, ".", `\.`))
		origin := Origin{Path: strings.Join(at, "."), Value: final[key], From: "built in"}
		var inner []named
		for _, layer := range layers {
			value, set := layer.values[key]
			if set && reflect.DeepEqual(value, final[key]) {
				origin.From, origin.Hidden = layer.name, layer.secret
			}
			layer.values, _ = value.(values)
			inner = append(inner, layer)
		}
		if nested, ok := final[key].(values); ok && len(nested) > 0 {
			origins = append(origins, originsOf(nested, at, inner)...)
			continue
		}
		if origin.Hidden {
			origin.Value = nil
		}
		origins = append(origins, origin)
	}
	return origins
}
