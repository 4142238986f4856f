package enroll

import rbacv1 "k8s.io/api/rbac/v1"

// Subjects returns who a cluster's agents are on the hub, whether it was joined by
// [Hub.Join] or by stock OCM.
func Subjects(cluster string) []rbacv1.Subject {
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: cluster, Name: ServiceAccount}}
	// Stock puts every cluster into the group that a cluster of this name would have.
	if cluster != "managed-clusters" {
		subjects = append(subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: "system:open-cluster-management:" + cluster})
	}
	return subjects
}
