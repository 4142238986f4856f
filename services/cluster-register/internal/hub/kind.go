package hub

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"pennant.dev/pennant/libs/app"
	"pennant.dev/pennant/libs/informer"
	"pennant.dev/pennant/libs/patcher"
	"pennant.dev/pennant/libs/telemetry"
)

// Kind reads and writes the objects of one kind.
type Kind[T informer.Object] struct {
	*informer.Cache[T]
	*patcher.Patcher[T]
}

// Client is a typed client.
type Client[T informer.Object, L runtime.Object] interface {
	informer.Client[L]
	patcher.Client[T]
}

// WatchIn registers the cache of a namespaced kind, for one namespace or with "" for all.
func WatchIn[T informer.Object, L runtime.Object, C Client[T, L]](svc *app.Service, client func(string) C, namespace string, options informer.Options[T]) Kind[T] {
	cache := informer.New[T, L](client(namespace), options)
	svc.Watch(cache)
	return Kind[T]{cache, patcher.New(client, cache)}
}

// WatchOne registers the cache of a cluster-scoped kind.
func WatchOne[T informer.Object, L runtime.Object](svc *app.Service, client Client[T, L], options informer.Options[T]) Kind[T] {
	return WatchIn[T, L](svc, func(string) Client[T, L] { return client }, "", options)
}

// Keep creates an object or mends the live one. If it is not wanted, Keep deletes it.
func (k Kind[T]) Keep(ctx context.Context, object T, wanted bool, mend func(T)) (err error) {
	switch live, exists := k.Get(object.GetNamespace(), object.GetName()); {
	case wanted && exists:
		_, err = k.Patch(ctx, live, mend)
	case wanted:
		_, err = k.Create(ctx, object)
	case exists:
		err = k.Delete(ctx, live)
	}
	return err
}

// Notify calls add for each change of an object, with the key that keyOf gives for it.
func (k Kind[T]) Notify(add func(string, telemetry.Cause), keyOf func(T) string) {
	k.OnChange(func(change informer.Change[T]) { add(keyOf(change.Object()), change.Observed()) })
}

// Rights are the ServiceAccounts, Roles and RoleBindings that carry one label.
type Rights struct {
	Accounts Kind[*corev1.ServiceAccount]
	Roles    Kind[*rbacv1.Role]
	Bindings Kind[*rbacv1.RoleBinding]
	label    string
}

// WatchRights registers their caches, for one namespace or with "" for all.
func WatchRights(svc *app.Service, namespace, label string) Rights {
	core, rbac := svc.Hub.Kube.CoreV1(), svc.Hub.Kube.RbacV1()
	return Rights{
		Accounts: WatchIn(svc, core.ServiceAccounts, namespace, informer.Options[*corev1.ServiceAccount]{LabelSelector: label}),
		Roles:    WatchIn(svc, rbac.Roles, namespace, informer.Options[*rbacv1.Role]{LabelSelector: label}),
		Bindings: WatchIn(svc, rbac.RoleBindings, namespace, informer.Options[*rbacv1.RoleBinding]{LabelSelector: label}),
		label:    label,
	}
}

// Notify calls add with the label's value, for each change.
func (r Rights) Notify(add func(string, telemetry.Cause)) {
	r.Accounts.Notify(add, Labelled[*corev1.ServiceAccount](r.label))
	r.Roles.Notify(add, Labelled[*rbacv1.Role](r.label))
	r.Bindings.Notify(add, Labelled[*rbacv1.RoleBinding](r.label))
}

// Owners lists the label's values, with repeats.
func (r Rights) Owners() []string {
	return slices.Concat(valuesOf(r.Accounts, r.label), valuesOf(r.Roles, r.label), valuesOf(r.Bindings, r.label))
}

// Grant keeps a Role, and a binding to it of the same name. With no subjects, neither is there.
func (r Rights) Grant(ctx context.Context, role *rbacv1.Role, subjects []rbacv1.Subject) error {
	binding := &rbacv1.RoleBinding{
		ObjectMeta: role.ObjectMeta, Subjects: subjects,
		RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name},
	}
	wanted := len(subjects) > 0
	return errors.Join(
		r.Roles.Keep(ctx, role, wanted, func(live *rbacv1.Role) { live.Rules = role.Rules }),
		r.Bindings.Keep(ctx, binding, wanted, func(live *rbacv1.RoleBinding) { live.Subjects = subjects }),
	)
}

// Labelled returns a function that gives the value of an object's label.
func Labelled[T informer.Object](label string) func(T) string {
	return func(object T) string { return object.GetLabels()[label] }
}

func valuesOf[T informer.Object](kind Kind[T], label string) (values []string) {
	for _, object := range kind.List() {
		values = append(values, object.GetLabels()[label])
	}
	return values
}
