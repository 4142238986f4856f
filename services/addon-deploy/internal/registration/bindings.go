package registration

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"pennant.dev/pennant/libs/api"
	"pennant.dev/pennant/libs/credential"
)

// Bindings returns a RoleBinding for each permission. Each is for this cluster
// alone, also in a namespace that all clusters share.
func (p *Plan) Bindings(addon *addonv1alpha1.ManagedClusterAddOn) []*rbacv1.RoleBinding {
	subject := rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: p.group()}
	if p.Tokens || addon.Status.KubeClientDriver == tokenDriver {
		// Status picks between two subjects that are both the agent's. It names neither.
		subject = rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: p.AddOn.Namespace, Name: credential.AddOnAccount(p.AddOn.Name)}
	}
	bindings := make([]*rbacv1.RoleBinding, len(p.Permissions))
	for i, permission := range p.Permissions {
		bindings[i] = &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: permission.Namespace,
				Name:      bindingName(p.AddOn, permission.Role),
				Labels:    map[string]string{addonv1alpha1.AddonLabelKey: p.AddOn.Name, addonv1alpha1.AddonNamespaceLabelKey: p.AddOn.Namespace},
			},
			RoleRef:  permission.Role,
			Subjects: []rbacv1.Subject{subject},
		}
		if permission.Namespace == p.AddOn.Namespace && !worksOnWhileDeleted(addon) {
			bindings[i].OwnerReferences = []metav1.OwnerReference{{
				APIVersion: addonv1alpha1.GroupVersion.String(), Kind: "ManagedClusterAddOn", Name: addon.Name, UID: addon.UID,
			}}
		}
	}
	return bindings
}

// worksOnWhileDeleted is true of an add-on whose hooks or dependents still need its rights when
// a foreground deletion has taken all that it owns.
func worksOnWhileDeleted(addon *addonv1alpha1.ManagedClusterAddOn) bool {
	return slices.ContainsFunc([]string{
		addonv1alpha1.AddonPreDeleteHookFinalizer, addonv1alpha1.AddonHostingPreDeleteHookFinalizer, api.DependentsFinalizer,
	}, func(finalizer string) bool { return slices.Contains(addon.Finalizers, finalizer) })
}

// bindingName is unique, because only its last part can hold a colon.
func bindingName(addon types.NamespacedName, role rbacv1.RoleRef) string {
	return namePrefix(addon) + strings.ToLower(role.Kind) + ":" + role.Name
}

func namePrefix(addon types.NamespacedName) string {
	return "pennant:addon:" + addon.Name + ":" + addon.Namespace + ":"
}

// AddOnOf returns the add-on that we made a binding for.
func AddOnOf(binding *rbacv1.RoleBinding) (types.NamespacedName, bool) {
	addon := types.NamespacedName{Namespace: binding.Labels[addonv1alpha1.AddonNamespaceLabelKey], Name: binding.Labels[addonv1alpha1.AddonLabelKey]}
	return addon, strings.HasPrefix(binding.Name, namePrefix(addon))
}

// StockBindingName is the binding that stock makes in a cluster's namespace. It
// admits the add-on's agents of every cluster.
func StockBindingName(addon string) string {
	return "open-cluster-management:" + addon + ":clusterrole:agent"
}

// OwnedBy reports whether a binding goes when the add-on does.
func OwnedBy(binding *rbacv1.RoleBinding, addon *addonv1alpha1.ManagedClusterAddOn) bool {
	return slices.ContainsFunc(binding.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == addon.UID })
}
