// Package fleet is the controller of what concerns an add-on's whole fleet: which
// clusters get it, whether it may leave many at once, and the status of its
// ClusterManagementAddOn. It knows nothing of rendering or health.
package fleet

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/install"
	"pennant.dev/pennant/services/addon-deploy/internal/hub"
	"pennant.dev/pennant/services/addon-deploy/internal/mode"
	"pennant.dev/pennant/services/addon-deploy/source"
)

// Policy decides for one ClusterManagementAddOn. Its methods are pure.
type Policy interface {
	// Selector returns the selector that is in force, or nil. cma may be nil.
	Selector(cma *hub.Definition) *install.Selector
	// Decide returns false for a definition that is not ours.
	Decide(seen Seen, now time.Time) (Plan, bool)
}

// Seen is what is known of a ClusterManagementAddOn.
type Seen struct {
	Definition *hub.Definition
	// Leaving are the add-ons that its selector no longer wants, and LeavingSince is
	// when the last of them became so.
	Leaving      []*hub.AddOn
	LeavingSince time.Time
	// Installed reports whether a cluster has the add-on.
	Installed func(cluster string) bool
}

// Plan is what to do about a ClusterManagementAddOn, in the order of its fields.
type Plan struct {
	// Status lacks the hashes of the configs. If it is nil, the status is left alone.
	Status *addonv1alpha1.ClusterManagementAddOnStatus
	// Problems each get an Event when they are new.
	Problems []metav1.Condition
	// Annotations are set, and those with the value "" removed.
	Annotations map[string]string
	Remove      []*hub.AddOn
	RecheckAt   time.Time
}

// Selecting is the policy of a hub where add-ons follow their cluster selector.
type Selecting struct {
	Sources []source.Source
	// MaxRemovals is the most clusters that an add-on leaves within RemovalWindow
	// without a confirmation.
	MaxRemovals   int
	RemovalWindow time.Duration
}

// Selector implements [Policy].
func (p Selecting) Selector(cma *hub.Definition) *install.Selector {
	if cma == nil || cma.DeletionTimestamp != nil || paused(cma) {
		return nil
	}
	selector, _ := install.SelectorOf(cma) // Decide reports one that is invalid.
	if selector == nil || !p.deploys(cma) {
		return nil
	}
	return selector
}

// Decide implements [Policy].
func (p Selecting) Decide(seen Seen, now time.Time) (Plan, bool) {
	cma := seen.Definition
	if !p.deploys(cma) {
		return Plan{}, false
	}
	var plan Plan
	var applied *metav1.Condition
	switch selector, err := install.SelectorOf(cma); {
	case err != nil:
		applied = new(conditions.False(selectorApplied, "InvalidSelector", err.Error()))
	case selector == nil || cma.DeletionTimestamp != nil:
	case paused(cma):
		applied = new(conditions.False(selectorApplied, api.ReasonPaused, "nothing is installed or removed while "+api.PausedAnnotation+" is set"))
	default:
		plan, applied = p.removal(seen, now)
	}
	plan.Status = statusOf(cma, applied)
	for _, entry := range plan.Status.InstallProgressions {
		plan.Problems = append(plan.Problems, entry.Conditions...)
	}
	return plan, true
}

// deploys reports whether we have a source for the add-ons of cma.
func (p Selecting) deploys(cma *hub.Definition) bool {
	return source.Select(p.Sources, cma.Name, cma, config.NamedBy(cma)) != nil
}

func paused(cma *hub.Definition) bool { return cma.Annotations[api.PausedAnnotation] == "true" }

// Placed is the policy of a hub where stock's manager installs add-ons by
// placement. It needs us only for the hashes of the configs that we read.
type Placed struct{ Mode mode.Mode }

// Selector implements [Policy]: none is ever in force.
func (Placed) Selector(*hub.Definition) *install.Selector { return nil }

// Decide implements [Policy].
func (p Placed) Decide(seen Seen, _ time.Time) (Plan, bool) {
	cma := seen.Definition
	handed, refusal := p.Mode.HandedOver(cma)
	if refusal != nil {
		return Plan{Problems: []metav1.Condition{conditions.False("", api.ReasonClaimedByStock, refusal.Error())}}, true
	}
	plan := Plan{Status: cma.Status.DeepCopy()}
	if _, ok := cma.Annotations[api.ClusterSelectorAnnotation]; ok {
		plan.Problems = []metav1.Condition{conditions.False("", "SelectorIgnored",
			api.ClusterSelectorAnnotation+" has no effect beside stock OCM: use the Placements install strategy")}
	}
	return plan, handed
}
