package enroll

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"pennant.dev/pennant/libs/heartbeat"
)

// ServiceAccount names a cluster's identity, which lives in its hub namespace.
const ServiceAccount = "pennant-agent"

// Objects returns what the hub must hold for the named cluster, in the order in
// which to create it.
func Objects(cluster string) []runtime.Object {
	meta := func(namespace, name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Namespace: namespace,
			Name:      name,
			Labels:    map[string]string{clusterv1.ClusterNameLabelKey: cluster},
		}
	}
	rbac := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	role := "pennant:cluster:" + cluster
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: cluster, Name: ServiceAccount}}

	return []runtime.Object{
		&corev1.Namespace{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
			ObjectMeta: meta("", cluster),
		},
		&corev1.ServiceAccount{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
			ObjectMeta: meta(cluster, ServiceAccount),
		},
		&rbacv1.Role{TypeMeta: rbac("Role"), ObjectMeta: meta(cluster, role), Rules: namespaceRules()},
		&rbacv1.RoleBinding{
			TypeMeta:   rbac("RoleBinding"),
			ObjectMeta: meta(cluster, role),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role},
			Subjects:   subjects,
		},
		&rbacv1.ClusterRole{TypeMeta: rbac("ClusterRole"), ObjectMeta: meta("", role), Rules: clusterRules(cluster)},
		&rbacv1.ClusterRoleBinding{
			TypeMeta:   rbac("ClusterRoleBinding"),
			ObjectMeta: meta("", role),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects:   subjects,
		},
		&clusterv1.ManagedCluster{
			TypeMeta:   metav1.TypeMeta{APIVersion: clusterv1.GroupVersion.String(), Kind: "ManagedCluster"},
			ObjectMeta: metav1.ObjectMeta{Name: cluster},
			Spec:       clusterv1.ManagedClusterSpec{HubAcceptsClient: true},
		},
	}
}

// namespaceRules are a cluster's rights in its own hub namespace. They are a
// subset of those that stock OCM grants, so agents that get by with them also
// run under a stock identity.
func namespaceRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		// A work is patched for its finalizer, which RBAC cannot single out.
		rule(workv1.GroupName, "manifestworks", "get", "list", "watch", "patch"),
		rule(workv1.GroupName, "manifestworks/status", "patch"),
		rule(addonv1alpha1.GroupName, "managedclusteraddons", "get", "list", "watch"),
		rule(addonv1alpha1.GroupName, "managedclusteraddons/status", "patch"),
		only(heartbeat.LeaseName, rule("coordination.k8s.io", "leases", "get", "list", "watch", "update")),
		rule("", "events", "create", "patch"),
		rule("events.k8s.io", "events", "create", "patch"),
	}
}

// clusterRules let a cluster write its status but not its labels or spec, so
// that it cannot put itself into a selector.
func clusterRules(cluster string) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		only(cluster, rule(clusterv1.GroupName, "managedclusters", "get", "list", "watch")),
		only(cluster, rule(clusterv1.GroupName, "managedclusters/status", "patch")),
	}
}

func rule(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// only narrows a rule to one object. To list or watch it, a client must select
// on metadata.name.
func only(name string, rule rbacv1.PolicyRule) rbacv1.PolicyRule {
	rule.ResourceNames = []string{name}
	return rule
}
