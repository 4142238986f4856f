package decide

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/conditions"
	"pennant.dev/pennant/services/addon-deploy/internal/digest"
	"pennant.dev/pennant/services/addon-deploy/internal/hooks"
)

// A seal spares a new process from rendering the whole fleet. It is a condition
// with a digest of the input and of all that was made from it, and rides on a
// status write that happens anyway. A cluster can write its add-on's status, and
// so forge one, which gains it nothing but that its own works stay as they are.

// fromRendering are the conditions that only a rendering can bring up to date.
var fromRendering = []string{
	api.HooksCondition, api.RenderWarningCondition,
	addonv1alpha1.ManagedClusterAddOnHostingClusterValidity, addonv1alpha1.ManagedClusterAddOnRegistrationApplied,
}

// settled reports whether nothing is left to do for the add-on's input.
func (p Plan) settled() bool {
	s := p.seen
	return s.Version != "" && !s.deleting() && (s.hostingName() == "" || s.canHost()) &&
		p.halt == nil && p.Idle() && p.delivery.Empty() && p.steps.Action == hooks.Finish
}

// sealed reports whether the add-on is as it was when it was last settled. Rights
// on the hub never rest on a seal.
func (s Seen) sealed() bool {
	hooked := slices.ContainsFunc(hookFinalizers[:], func(f finalizer) bool { return f.on(s.AddOn) })
	return s.Vouched && !s.deleting() && (!s.Registers || s.Source.NoRegistration) && (!hooked || s.HooksKept) && !s.Outdated()
}

// Outdated reports whether the add-on's status is known not to be that of its
// current input, with nothing left to write.
func (s Seen) Outdated() bool {
	return s.Version != "" && conditions.Get(s.AddOn.Status.Conditions, api.RenderedCondition).Message != s.seal(&s.AddOn.Status).Message
}

func (s Seen) seal(status *addonv1alpha1.ManagedClusterAddOnStatus) metav1.Condition {
	parts := []any{
		s.Version, s.canHost(), status.Namespace,
		s.Definition != nil && s.Definition.Annotations[api.DependsOnAnnotation] != "", s.AddOn.Annotations[api.AdmittedAnnotation],
		s.AddOn.Annotations[api.HookStepAnnotation], s.AddOn.Annotations[api.ConfigsAnnotation],
	}
	for _, f := range append(hookFinalizers[:], cleanupFinalizer) {
		parts = append(parts, f.carried(s.AddOn))
	}
	for _, kind := range fromRendering {
		condition := conditions.Get(status.Conditions, kind)
		parts = append(parts, condition.Status, condition.Reason, condition.Message)
	}
	for _, work := range s.Works {
		if work.DeletionTimestamp == nil {
			parts = append(parts, work.Content())
		}
	}
	return conditions.True(api.RenderedCondition, api.ReasonWorksUpToDate, "the works hold the rendering "+digest.Of(parts...))
}
