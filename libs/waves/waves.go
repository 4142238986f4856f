// Package waves holds what addon-rollout, addon-deploy and the CLI must agree on about a
// rollout: which wave a cluster is in, what can be undone to, how that is asked for, and
// the clients of its kinds.
package waves

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/api/v1alpha1"
)

// Wave is a wave whose selector is parsed.
type Wave struct {
	v1alpha1.Wave
	selector labels.Selector
}

// Plan is a rollout's waves in order. The last is [v1alpha1.RestWave].
type Plan []Wave

// Parse returns the plan of a rollout. The error names the wave at fault.
func Parse(spec v1alpha1.AddOnRolloutSpec) (Plan, error) {
	var plan Plan
	for _, wave := range append(slices.Clone(spec.Waves), v1alpha1.Wave{Name: v1alpha1.RestWave}) {
		selector, err := api.ParseClusterSelector(wave.ClusterSelector)
		if err != nil {
			return nil, fmt.Errorf("the clusterSelector of wave %s %w", wave.Name, err)
		}
		plan = append(plan, Wave{wave, selector})
	}
	return plan, nil
}

// Of returns the index of the wave of a cluster with these labels.
func (p Plan) Of(cluster map[string]string) int {
	return slices.IndexFunc(p, func(w Wave) bool { return w.selector.Matches(labels.Set(cluster)) })
}

// Index returns the index of the named wave, or -1.
func (p Plan) Index(name string) int {
	return slices.IndexFunc(p, func(w Wave) bool { return w.Name == name })
}

// Slots returns how many of so many clusters may be on their way at once.
func (w Wave) Slots(clusters int) int {
	if w.MaxConcurrency == nil {
		return clusters
	}
	slots, _ := intstr.GetScaledValueFromIntOrPercent(w.MaxConcurrency, clusters, true) // The CRD checks its form.
	return max(slots, 1)
}

// Tolerates returns how many of so many clusters may fail.
func (w Wave) Tolerates(clusters int) int {
	failures, _ := intstr.GetScaledValueFromIntOrPercent(w.MaxFailures, clusters, false) // Unset is none.
	return failures
}

// SoakTime returns how long the wave's clusters must stay ready.
func (w Wave) SoakTime() time.Duration {
	if w.Soak == nil {
		return 0
	}
	return w.Soak.Duration
}

// Manual reports whether the wave needs an approval.
func (w Wave) Manual() bool { return w.Approval == v1alpha1.ApprovalManual }
