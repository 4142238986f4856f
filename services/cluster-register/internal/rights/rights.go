// Package rights says which identities and rights a cluster and its add-ons have on the
// hub. Every name comes from an object's name, never from status. All of it is pure.
package rights

import (
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"pennant.dev/pennant/libs/api"
	identity "pennant.dev/pennant/libs/api/identity/v1alpha1"
	"pennant.dev/pennant/libs/credential"
	"pennant.dev/pennant/libs/enroll"
	"pennant.dev/pennant/services/cluster-register/internal/ledger"
)

const (
	// Courier names the ServiceAccount that carries a cluster's requests.
	Courier = "pennant-courier"
	// RecoverySecret names the Secret with the courier's token that does not expire.
	RecoverySecret = "pennant-recovery"

	// IssuedFor marks the accounts that depend on a cluster's own. Its value holds the
	// UIDs of what they were made for, so that none outlives that under a reused name.
	IssuedFor = api.Group + "/issued-for"
	// CutOffLabel on a hub namespace makes an admission policy refuse changes to its works.
	CutOffLabel = api.Group + "/cut-off"
)

// Member is what the hub holds of one cluster.
type Member struct {
	Name string
	// Cluster and Account are nil if they do not exist.
	Cluster *clusterv1.ManagedCluster
	Account *corev1.ServiceAccount
	AddOns  []*addonv1alpha1.ManagedClusterAddOn
}

// Joined reports whether the cluster has an identity, accepted or not.
func (m Member) Joined() bool { return m.Cluster != nil && m.Account != nil }

// Accepted reports whether the cluster is to have its rights.
func (m Member) Accepted() bool { return m.Joined() && m.Cluster.Spec.HubAcceptsClient }

// Renews reports whether the hub knows the cluster's key.
func (m Member) Renews() bool { return m.Joined() && ledger.Of(m.Account) != nil }

// Revoked reports whether the cluster has had an identity, and has none now.
func (m Member) Revoked() bool {
	return m.Cluster != nil && m.Account == nil &&
		(m.Cluster.Annotations[api.CredentialExpiresAnnotation] != "" || m.Cluster.Annotations[api.IdentityAnnotation] != "")
}

// CutOff reports whether nothing may be written for the cluster.
func (m Member) CutOff() bool { return m.Revoked() || m.Joined() && !m.Accepted() }

// Grantee is a ServiceAccount whose token the cluster gets.
type Grantee struct {
	Purpose identity.Purpose
	AddOn   string
	Account *corev1.ServiceAccount
}

// Dependents returns the accounts that are to exist beside the cluster's own.
func (m Member) Dependents() []Grantee {
	if !m.Renews() {
		return nil
	}
	grantees := []Grantee{{Purpose: identity.ForCourier, Account: m.dependent(Courier, "")}}
	for _, addon := range m.AddOns {
		if name := credential.AddOnAccount(addon.Name); m.Accepted() && credential.NeedsToken(addon) && name != enroll.ServiceAccount {
			grantees = append(grantees, Grantee{identity.ForAddOn, addon.Name, m.dependent(name, "/"+string(addon.UID))})
		}
	}
	return grantees
}

func (m Member) dependent(name, suffix string) *corev1.ServiceAccount {
	account := &corev1.ServiceAccount{ObjectMeta: m.meta(m.Name, name)}
	account.Annotations = map[string]string{IssuedFor: string(m.Account.UID) + suffix}
	return account
}

// Request returns the object in which a joined cluster asks for credentials. Its name
// cannot be guessed, so a revoked token cannot reach it in the seconds for which the hub
// still takes that token.
func (m Member) Request() *identity.CredentialRequest {
	return &identity.CredentialRequest{ObjectMeta: m.meta(m.Name, string(m.Account.UID))}
}

// Renewal returns the right to that object, and who has it. A cluster that is cut off
// keeps its courier, so that it is still there when it is accepted again.
func (m Member) Renewal() (role *rbacv1.Role, subjects []rbacv1.Subject) {
	role = &rbacv1.Role{ObjectMeta: m.meta(m.Name, "pennant:cluster:"+m.Name+":renew")}
	if !m.Joined() {
		return role, nil
	}
	role.Rules = []rbacv1.PolicyRule{{
		APIGroups: []string{identity.GroupVersion.Group}, Resources: []string{identity.CredentialRequests.Resource},
		ResourceNames: []string{m.Request().Name}, Verbs: []string{"get", "list", "watch", "patch"},
	}}
	if m.Renews() {
		subjects = append(subjects, m.subject(Courier))
	}
	if m.Accepted() {
		subjects = append(subjects, m.subject(enroll.ServiceAccount))
	}
	return role, subjects
}

// Certificates returns the right to ask for add-ons' certificates, and whether the cluster
// is to have it. Asking gains nothing: addon-deploy judges each request.
func (m Member) Certificates() (role *rbacv1.ClusterRole, binding *rbacv1.ClusterRoleBinding, wanted bool) {
	meta := m.meta("", "pennant:cluster:"+m.Name+":certificates")
	role = &rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{certificatesv1.GroupName}, Resources: []string{"certificatesigningrequests"}, Verbs: []string{"create", "get"},
	}}}
	binding = &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, Subjects: []rbacv1.Subject{m.subject(enroll.ServiceAccount)},
		RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: meta.Name},
	}
	return role, binding, m.Accepted() && m.Renews() && slices.ContainsFunc(m.AddOns, func(addon *addonv1alpha1.ManagedClusterAddOn) bool {
		return slices.ContainsFunc(credential.Registrations(addon), func(r addonv1alpha1.RegistrationConfig) bool { return !credential.IsToken(r) })
	})
}

// Recovery returns the Secret that Kubernetes fills with a lasting token of the courier,
// which may be nil.
func (m Member) Recovery(courier *corev1.ServiceAccount) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: m.meta(m.Name, RecoverySecret), Type: corev1.SecretTypeServiceAccountToken}
	if courier != nil {
		secret.Annotations = map[string]string{corev1.ServiceAccountNameKey: courier.Name, corev1.ServiceAccountUIDKey: string(courier.UID)}
	}
	return secret
}

func (m Member) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabelKey: m.Name}}
}

func (m Member) subject(account string) rbacv1.Subject {
	return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: m.Name, Name: account}
}

// Enrolled returns the object of a type that [enroll.Objects] has for a cluster.
func Enrolled[T any](cluster string) (found *T) {
	for _, object := range enroll.Objects(cluster) {
		if typed, ok := any(object).(*T); ok {
			found = typed
		}
	}
	return found
}
