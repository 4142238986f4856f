package decide

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/internal/hooks"
	"pennant.dev/pennant/services/addon-deploy/internal/status"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// finalizer is one of ours, with the name that old versions of stock gave it.
type finalizer struct{ name, legacy string }

var (
	hookFinalizers = [2]finalizer{
		works.Managed: {addonv1alpha1.AddonPreDeleteHookFinalizer, addonv1alpha1.AddonDeprecatedPreDeleteHookFinalizer},
		works.Hosting: {addonv1alpha1.AddonHostingPreDeleteHookFinalizer, addonv1alpha1.AddonDeprecatedHostingPreDeleteHookFinalizer},
	}
	cleanupFinalizer = finalizer{addonv1alpha1.AddonHostingManifestFinalizer, addonv1alpha1.AddonDeprecatedHostingManifestFinalizer}
)

// carried returns the names by which an add-on carries the finalizer.
func (f finalizer) carried(addon metav1.Object) []string {
	return slices.DeleteFunc(slices.Clone(addon.GetFinalizers()), func(name string) bool { return name != f.name && name != f.legacy })
}

func (f finalizer) on(addon metav1.Object) bool { return len(f.carried(addon)) > 0 }

func (f finalizer) set(meta *metav1.ObjectMeta, wanted bool) {
	meta.Finalizers = slices.DeleteFunc(meta.Finalizers, func(name string) bool { return name == f.legacy || name == f.name && !wanted })
	if wanted && !f.on(meta) {
		meta.Finalizers = append(meta.Finalizers, f.name)
	}
}

// metadata returns the add-on's metadata as it should be, or nil if it is so.
// While its works are halted, so are its finalizers.
func (s Seen) metadata(halt *status.Halt, rendered *status.Rendered, steps stepping) *metav1.ObjectMeta {
	meta, owned := s.AddOn.ObjectMeta.DeepCopy(), false
	if owner := s.Mode.Owner(s.Definition); owner != nil && !s.deleting() {
		owned = setOwner(meta, *owner)
	}
	if halt == nil && rendered != nil && !s.deleting() {
		s.setFinalizers(meta, rendered.Bundle)
		s.setAdmitted(meta)
	}
	if steps.Action == hooks.Record {
		metav1.SetMetaDataAnnotation(meta, api.HookStepAnnotation, steps.sequence.Position(steps.Step))
		// A revision without steps is recorded too: it tells a restored add-on from a new one.
		if steps.sequence.ID == "" && len(steps.sequence.Phases) == 0 {
			delete(meta.Annotations, api.HookStepAnnotation)
		}
	}
	if !owned && slices.Equal(meta.Finalizers, s.AddOn.Finalizers) && maps.Equal(meta.Annotations, s.AddOn.Annotations) {
		return nil
	}
	return meta
}

func (s Seen) setFinalizers(meta *metav1.ObjectMeta, bundle *works.Bundle) {
	managedHooks := bundle.HasHooks(works.Managed) || len(bundle.Sequence(true).Phases) > 0
	hostingHooks := s.canHost() && bundle.HasHooks(works.Hosting)
	hostingWorks := hostingHooks || s.canHost() && bundle.Deploys(works.Hosting) || len(s.hostingWorks()) > 0
	hookFinalizers[works.Managed].set(meta, managedHooks)
	hookFinalizers[works.Hosting].set(meta, hostingHooks)
	cleanupFinalizer.set(meta, hostingWorks)
	if delete(meta.Annotations, api.HooksFirstAnnotation); managedHooks {
		metav1.SetMetaDataAnnotation(meta, api.HooksFirstAnnotation, "true")
	}
	if hostingWorks || managedHooks {
		metav1.SetMetaDataAnnotation(meta, api.ConfigsAnnotation, config.Record(s.Refs))
	} else {
		delete(meta.Annotations, api.ConfigsAnnotation)
	}
}

// setOwner reports whether the owner was missing.
func setOwner(meta *metav1.ObjectMeta, owner metav1.OwnerReference) bool {
	if slices.ContainsFunc(meta.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == owner.UID }) {
		return false
	}
	meta.OwnerReferences = slices.DeleteFunc(meta.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == owner.Kind })
	if metav1.GetControllerOf(meta) != nil {
		owner.Controller = nil // An object may have only one.
	}
	meta.OwnerReferences = append(meta.OwnerReferences, owner)
	return true
}

// departure returns what still keeps an add-on whose hooks are done, or nil.
func (s Seen) departure() *Departure {
	departure := &Departure{
		First: append(hookFinalizers[works.Managed].carried(s.AddOn), hookFinalizers[works.Hosting].carried(s.AddOn)...),
		Works: s.hostingWorks(),
		Last:  cleanupFinalizer.carried(s.AddOn),
	}
	if len(departure.First)+len(departure.Works)+len(departure.Last) == 0 {
		return nil
	}
	return departure
}
