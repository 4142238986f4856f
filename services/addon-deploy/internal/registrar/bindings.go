package registrar

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/services/addon-deploy/internal/registration"
)

// Bind gives an add-on's agent the plan's permissions, and takes all others from
// it. One that fails does not hold up the rest.
func (r *Registrar) Bind(ctx context.Context, addon *addonv1alpha1.ManagedClusterAddOn, plan registration.Plan) error {
	desired := plan.Bindings(addon)
	var errs []error
	for _, binding := range desired {
		errs = append(errs, r.ensure(ctx, binding))
	}
	// The agent of an adopted add-on needs stock's binding until ours are there.
	stock, ok := r.bindings.Get(addon.Namespace, registration.StockBindingName(addon.Name))
	if ok && registration.OwnedBy(stock, addon) && errors.Join(errs...) == nil {
		errs = append(errs, r.patchBinding.Delete(ctx, stock))
	}
	return errors.Join(append(errs, r.unbind(ctx, plan.AddOn, desired))...)
}

func (r *Registrar) ensure(ctx context.Context, desired *rbacv1.RoleBinding) error {
	existing, ok := r.bindings.Get(desired.Namespace, desired.Name)
	var err error
	switch {
	case !ok:
		_, err = r.patchBinding.Create(ctx, desired)
	case existing.RoleRef != desired.RoleRef:
		// That field is immutable. The deletion brings the add-on back for the create.
		err = r.patchBinding.Delete(ctx, existing)
	default:
		_, err = r.patchBinding.Patch(ctx, existing, func(binding *rbacv1.RoleBinding) {
			maps.Copy(binding.Labels, desired.Labels)
			binding.Subjects, binding.OwnerReferences = desired.Subjects, desired.OwnerReferences
		})
	}
	if apierrors.IsForbidden(err) {
		// The server's own message lists the role's every rule.
		return fmt.Errorf("binding %s %s in namespace %s is forbidden: add the role to registration.roles in addon-deploy's chart, "+
			"and see that the namespace is not being deleted", desired.RoleRef.Kind, desired.RoleRef.Name, desired.Namespace)
	}
	return err
}

// Bound lists the add-ons that have bindings, with repeats.
func (r *Registrar) Bound() []types.NamespacedName {
	var addons []types.NamespacedName
	for _, binding := range r.bindings.List() {
		if addon, ours := registration.AddOnOf(binding); ours {
			addons = append(addons, addon)
		}
	}
	return addons
}

// IsBound reports whether an add-on has a binding that is not on its way out.
func (r *Registrar) IsBound(addon types.NamespacedName) bool {
	return slices.ContainsFunc(r.bindings.ByIndex(byAddOn, addon.String()), func(b *rbacv1.RoleBinding) bool { return b.DeletionTimestamp == nil })
}

// Unbind deletes all the bindings of an add-on.
func (r *Registrar) Unbind(ctx context.Context, addon types.NamespacedName) error {
	return r.unbind(ctx, addon, nil)
}

func (r *Registrar) unbind(ctx context.Context, addon types.NamespacedName, keep []*rbacv1.RoleBinding) error {
	var errs []error
	for _, binding := range r.bindings.ByIndex(byAddOn, addon.String()) {
		if !slices.ContainsFunc(keep, func(b *rbacv1.RoleBinding) bool { return b.Namespace == binding.Namespace && b.Name == binding.Name }) {
			errs = append(errs, r.patchBinding.Delete(ctx, binding))
		}
	}
	return errors.Join(errs...)
}
