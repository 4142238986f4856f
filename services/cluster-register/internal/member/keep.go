package member

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/services/cluster-register/internal/rights"
)

// keep brings a cluster's rights and accounts up to date, and returns the live accounts
// whose tokens it is to get.
func (c *controller) keep(ctx context.Context, m rights.Member) ([]rights.Grantee, error) {
	if namespace, _ := c.namespaces.Get("", m.Name); namespace != nil && namespace.DeletionTimestamp != nil && m.Accepted() {
		return nil, nil // Nothing can be created there, and what is left lets the agents clean up.
	}
	errs := []error{c.keepAgents(ctx, m), c.markNamespace(ctx, m)}
	grantees, err := c.keepDependents(ctx, m)
	role, subjects := m.Renewal()
	errs = append(errs, err, c.keepRecovery(ctx, m, grantees), c.Grant(ctx, role, subjects), c.keepRequest(ctx, m))

	clusterRole, binding, wanted := m.Certificates()
	errs = append(errs, c.keepClusterWide(ctx, clusterRole, binding, wanted))
	if m.Accepted() {
		grantees = append(grantees, rights.Grantee{Purpose: identity.ForAgents, Account: m.Account})
	}
	return grantees, errors.Join(errs...)
}

// keepAgents keeps the rights that "kubectl pennant join" also gives. Without a
// ManagedCluster they stay as they are: join creates that last, and the agents of a
// deleted one may still have to clean up. Their token is then not renewed.
func (c *controller) keepAgents(ctx context.Context, m rights.Member) error {
	if m.Cluster == nil && m.Account != nil {
		return nil
	}
	role, binding := rights.Enrolled[rbacv1.Role](m.Name), rights.Enrolled[rbacv1.RoleBinding](m.Name)
	return errors.Join(
		// The Role stays while a cluster is cut off, with whatever was added to it.
		c.Roles.Keep(ctx, role, m.Joined(), func(live *rbacv1.Role) { live.Rules = union(live.Rules, role.Rules) }),
		c.Bindings.Keep(ctx, binding, m.Accepted(), func(live *rbacv1.RoleBinding) { live.Subjects = union(live.Subjects, binding.Subjects) }),
		c.keepClusterWide(ctx, rights.Enrolled[rbacv1.ClusterRole](m.Name), rights.Enrolled[rbacv1.ClusterRoleBinding](m.Name), m.Accepted()),
	)
}

func (c *controller) keepClusterWide(ctx context.Context, role *rbacv1.ClusterRole, binding *rbacv1.ClusterRoleBinding, wanted bool) error {
	return errors.Join(
		c.clusterRoles.Keep(ctx, role, wanted, func(live *rbacv1.ClusterRole) { live.Rules = union(live.Rules, role.Rules) }),
		c.clusterBindings.Keep(ctx, binding, wanted, func(live *rbacv1.ClusterRoleBinding) { live.Subjects = union(live.Subjects, binding.Subjects) }),
	)
}

// union keeps what an administrator has added.
func union[T any](live, needed []T) []T {
	for _, item := range needed {
		if !slices.ContainsFunc(live, func(held T) bool { return reflect.DeepEqual(held, item) }) {
			live = append(live, item)
		}
	}
	return live
}

// markNamespace covers what RBAC cannot: a watch that is already open outlives its right.
func (c *controller) markNamespace(ctx context.Context, m rights.Member) error {
	namespace, exists := c.namespaces.Get("", m.Name)
	if !exists {
		return nil
	}
	_, err := c.namespaces.Patch(ctx, namespace, func(namespace *corev1.Namespace) {
		if delete(namespace.Labels, rights.CutOffLabel); m.CutOff() {
			metav1.SetMetaDataLabel(&namespace.ObjectMeta, rights.CutOffLabel, "true")
		}
	})
	return err
}

func (c *controller) keepDependents(ctx context.Context, m rights.Member) (grantees []rights.Grantee, _ error) {
	var errs []error
	for _, live := range c.surplus(m) {
		errs = append(errs, c.Accounts.Delete(ctx, live))
	}
	for _, grantee := range m.Dependents() {
		live, exists := c.Accounts.Get(m.Name, grantee.Account.Name)
		if !exists || !same(grantee.Account, live) {
			var err error
			if live, err = c.Accounts.Create(ctx, grantee.Account); apierrors.IsAlreadyExists(err) {
				err = fmt.Errorf("%w: no token is issued for an account that somebody else made, so delete it", err)
			}
			if errs = append(errs, err); err != nil {
				continue
			}
		}
		grantee.Account = live
		grantees = append(grantees, grantee)
	}
	return grantees, errors.Join(errs...)
}

// surplus returns the accounts that we made for a cluster, and that it is no longer to have.
func (c *controller) surplus(m rights.Member) []*corev1.ServiceAccount {
	wanted := m.Dependents()
	return slices.DeleteFunc(c.Accounts.InNamespace(m.Name), func(live *corev1.ServiceAccount) bool {
		return live.Annotations[rights.IssuedFor] == "" || slices.ContainsFunc(wanted, func(g rights.Grantee) bool { return same(g.Account, live) })
	})
}

func same(a, b *corev1.ServiceAccount) bool {
	return a.Name == b.Name && a.Annotations[rights.IssuedFor] == b.Annotations[rights.IssuedFor]
}

func (c *controller) keepRecovery(ctx context.Context, m rights.Member, grantees []rights.Grantee) error {
	var courier *corev1.ServiceAccount
	if len(grantees) > 0 && grantees[0].Purpose == identity.ForCourier {
		courier = grantees[0].Account
	}
	secret := m.Recovery(courier)
	live, exists := c.secrets.Get(m.Name, secret.Name)
	// One of an earlier courier is deleted, which brings the cluster back here for the next.
	stale := exists && live.Annotations[corev1.ServiceAccountUIDKey] != secret.Annotations[corev1.ServiceAccountUIDKey]
	return c.secrets.Keep(ctx, secret, c.options.Recovery && courier != nil && !stale, func(*corev1.Secret) {})
}

func (c *controller) keepRequest(ctx context.Context, m rights.Member) error {
	var errs []error
	for _, live := range c.Requests.InNamespace(m.Name) {
		// A cluster can patch its request, and so could hold it with a finalizer.
		live, err := c.Requests.RemoveFinalizers(ctx, live, live.Finalizers...)
		if err == nil && (!m.Joined() || live.Name != m.Request().Name) {
			err = c.Requests.Delete(ctx, live)
		}
		errs = append(errs, err)
	}
	if m.Joined() {
		errs = append(errs, c.Requests.Keep(ctx, m.Request(), true, func(*identity.CredentialRequest) {}))
	}
	return errors.Join(errs...)
}
