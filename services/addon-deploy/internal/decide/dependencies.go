package decide

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/libs/readiness"
	"pennant.dev/pennant/libs/verdict"
	"pennant.dev/pennant/services/addon-deploy/internal/hooks"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// Dependencies is what an add-on depends on.
type Dependencies struct {
	On []Dependency
	// Invalid says why its annotation cannot be read.
	Invalid error
	// Cycle, if set, leads from the add-on back to itself.
	Cycle []string
}

// Dependency is another add-on on the same cluster.
type Dependency struct {
	Name string
	// AddOn is nil if the cluster lacks it.
	AddOn *addOn
	// Outdated is true if its status is known to be about an earlier input.
	Outdated bool
}

func (d Dependencies) declared() bool { return len(d.On) > 0 || d.Invalid != nil }

// obstacle says why nothing new may be delivered now, or is nil.
func (s Seen) obstacle() *metav1.Condition {
	unmet := func(reason, format string, args ...any) *metav1.Condition {
		return new(conditions.False(api.DependenciesCondition, reason, fmt.Sprintf(format, args...)))
	}
	switch d := s.Dependencies; {
	case d.Invalid != nil:
		return unmet(api.ReasonDependenciesInvalid, "%v", d.Invalid)
	case d.Cycle != nil:
		return unmet(api.ReasonDependencyCycle, "the add-on depends on itself: %s", strings.Join(d.Cycle, " needs "))
	}
	for _, dependency := range s.Dependencies.On {
		if dependency.AddOn == nil {
			return unmet(api.ReasonDependencyMissing, "the add-on needs %s, which is not installed on this cluster", dependency.Name)
		}
	}
	for _, dependency := range s.Dependencies.On {
		if lack := dependency.lack(s.AddOn.Name); lack != "" {
			return unmet(api.ReasonAwaitingDependency, "the add-on waits for %s, which %s", dependency.Name, lack)
		}
	}
	return nil
}

// lack says what a dependency lacks for a dependent to go ahead, or returns "".
// It leaves out the cause, which would cost each dependent a write as it changes.
func (d Dependency) lack(dependent string) string {
	progress, _ := verdict.ProgressOf(d.AddOn)
	switch {
	case d.AddOn.DeletionTimestamp != nil:
		return "is being deleted"
	case d.Outdated, progress != readiness.Arrived, conditions.IsTrue(d.AddOn.Status.Conditions, api.PausedCondition),
		!slices.Contains(api.Dependents(d.AddOn), dependent): // Nothing would keep it from leaving first.
		return "has yet to arrive at its latest version"
	case !conditions.IsTrue(d.AddOn.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionAvailable):
		return "is not available"
	}
	return ""
}

// admission decides whether the current input may be delivered. Once it was, it
// stays so, and is repaired however the dependencies fare.
func (s Seen) admission(rendered *status.Rendered) *status.Halt {
	obstacle := s.obstacle()
	if obstacle == nil || rendered == nil || s.deleting() || s.AddOn.Annotations[api.AdmittedAnnotation] == s.Input {
		return nil
	}
	if s.hasRendering(rendered) || s.lostItsWorks() {
		return nil
	}
	return &status.Halt{Reason: status.AwaitingDependency, Message: obstacle.Message}
}

// hasRendering reports whether the add-on has a rendering already: in its works, and in the
// hooks that have begun.
func (s Seen) hasRendering(rendered *status.Rendered) bool {
	delivery := rendered.Bundle.Sequence(false)
	_, begun := delivery.Find(s.AddOn.Annotations[api.HookStepAnnotation])
	return rendered.Bundle.Plan(s.Works, s.canHost()).Empty() && (begun || len(delivery.Phases) == 0)
}

// lostItsWorks reports whether the add-on ran, and somebody has deleted its works.
// What it ran is no longer known, and the new version is better than none.
func (s Seen) lostItsWorks() bool {
	return !slices.ContainsFunc(s.Works, func(w *works.Work) bool { return !w.Hook && w.DeletionTimestamp == nil }) &&
		slices.ContainsFunc(s.AddOn.Status.ConfigReferences, func(c addonv1alpha1.ConfigReference) bool { return c.LastAppliedConfig != nil })
}

// setAdmitted records that the current input is being delivered.
func (s Seen) setAdmitted(meta *metav1.ObjectMeta) {
	if s.Dependencies.declared() {
		metav1.SetMetaDataAnnotation(meta, api.AdmittedAnnotation, s.Input)
	} else {
		delete(meta.Annotations, api.AdmittedAnnotation)
	}
}

// needed reports whether a deletion has to wait for the add-ons that depend on this one.
func (s Seen) needed() bool {
	return s.deleting() && slices.Contains(s.AddOn.Finalizers, api.DependentsFinalizer)
}

// dependenciesCondition returns nil if there is nothing to say. A dependency that
// is only unwell is no news of an add-on that does not wait for it.
func (s Seen) dependenciesCondition(halt *status.Halt) *metav1.Condition {
	obstacle := s.obstacle()
	switch {
	case s.needed():
		return new(conditions.False(api.DependenciesCondition, api.ReasonAwaitingDependents, fmt.Sprintf(
			"the add-on stays until those that depend on it have left this cluster: %s. %s", strings.Join(api.Dependents(s.AddOn), ", "), hooks.WayOut)))
	case s.deleting(), obstacle == nil:
		return nil
	case obstacle.Reason == api.ReasonAwaitingDependency && (halt == nil || halt.Reason != status.AwaitingDependency):
		return nil
	}
	return obstacle
}
