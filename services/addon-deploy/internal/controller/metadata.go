package controller

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/services/addon-deploy/config"
	"pennant.dev/pennant/services/addon-deploy/install"
	"pennant.dev/pennant/services/addon-deploy/works"
)

// finalizer is one of ours, with the name that old releases of stock gave it.
type finalizer struct{ name, legacy string }

var (
	hookFinalizers = [2]finalizer{
		works.Managed: {addonv1alpha1.AddonPreDeleteHookFinalizer, addonv1alpha1.AddonDeprecatedPreDeleteHookFinalizer},
		works.Hosting: {addonv1alpha1.AddonHostingPreDeleteHookFinalizer, addonv1alpha1.AddonDeprecatedHostingPreDeleteHookFinalizer},
	}
	cleanupFinalizer = finalizer{addonv1alpha1.AddonHostingManifestFinalizer, addonv1alpha1.AddonDeprecatedHostingManifestFinalizer}
)

func (f finalizer) is(name string) bool { return name == f.name || name == f.legacy }

func (f finalizer) on(addon *addOn) bool { return slices.ContainsFunc(addon.Finalizers, f.is) }

func (f finalizer) set(addon *addOn, held bool) {
	addon.Finalizers = slices.DeleteFunc(addon.Finalizers, func(name string) bool { return name == f.legacy || name == f.name && !held })
	if held && !f.on(addon) {
		addon.Finalizers = append(addon.Finalizers, f.name)
	}
}

func (p *pass) holds(f finalizer) bool { return f.on(p.AddOn) }

// hostingWorks returns the works that the cleanup finalizer still has to delete.
func (p *pass) hostingWorks() []*works.Work {
	return slices.DeleteFunc(slices.Clone(p.existing.all), func(w *works.Work) bool {
		return w.Side != works.Hosting || w.DeletionTimestamp != nil
	})
}

// syncMetadata gives a live add-on its owner and finalizers, in one write. While
// its works are halted, so are its finalizers.
func (p *pass) syncMetadata(ctx context.Context) (err error) {
	if p.AddOn.DeletionTimestamp != nil {
		return nil
	}
	p.AddOn, err = p.patchAddOn.Patch(ctx, p.AddOn, func(addon *addOn) {
		if p.Core && p.definition != nil && p.definition.DeletionTimestamp == nil {
			setOwner(addon, install.Owner(p.definition))
		}
		if p.Halt != nil {
			return
		}
		bundle := p.Rendered.Bundle
		managedHooks := bundle.HasHooks(works.Managed) || len(bundle.Sequence(true).Phases) > 0
		hostingHooks := p.CanHost() && bundle.HasHooks(works.Hosting)
		hostingWorks := hostingHooks || p.CanHost() && bundle.Deploys(works.Hosting) || len(p.hostingWorks()) > 0
		hookFinalizers[works.Managed].set(addon, managedHooks)
		hookFinalizers[works.Hosting].set(addon, hostingHooks)
		cleanupFinalizer.set(addon, hostingWorks)
		if hostingWorks || managedHooks {
			metav1.SetMetaDataAnnotation(&addon.ObjectMeta, api.ConfigsAnnotation, config.Record(p.Refs))
		} else {
			delete(addon.Annotations, api.ConfigsAnnotation)
		}
	})
	return err
}

func setOwner(addon *addOn, owner metav1.OwnerReference) {
	if slices.ContainsFunc(addon.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == owner.UID }) {
		return
	}
	addon.OwnerReferences = slices.DeleteFunc(addon.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == owner.Kind })
	if metav1.GetControllerOf(addon) != nil {
		owner.Controller = nil // An object may have only one.
	}
	addon.OwnerReferences = append(addon.OwnerReferences, owner)
}

// release drops the finalizers that have done their job.
func (p *pass) release(ctx context.Context) error {
	switch {
	case p.AddOn.DeletionTimestamp == nil && p.holds(cleanupFinalizer):
		return p.syncMetadata(ctx)
	case p.AddOn.DeletionTimestamp == nil || p.hooksPending:
		return nil
	}
	// Hooks run while their finalizer is held, so it goes before their work does.
	// In the other order, a restart in between would run them again.
	if err := p.drop(ctx, hookFinalizers[:]...); err != nil {
		return err
	}
	for _, work := range p.hostingWorks() {
		if err := p.patchWork.Delete(ctx, p.existing.cached[work]); err != nil {
			return err
		}
	}
	return p.drop(ctx, cleanupFinalizer)
}

func (p *pass) drop(ctx context.Context, finalizers ...finalizer) (err error) {
	p.AddOn, err = p.patchAddOn.Patch(ctx, p.AddOn, func(addon *addOn) {
		for _, f := range finalizers {
			f.set(addon, false)
		}
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
