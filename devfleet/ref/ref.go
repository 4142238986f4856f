// Package ref names objects in a cluster, so that one set of functions can
// read, change and wait for objects of any kind.
package ref

import "path"

// Object names one object. Namespace is empty if its kind has none.
type Object struct {
	APIVersion, Kind, Namespace, Name string
}

func (o Object) String() string { return o.Kind + " " + path.Join(o.Namespace, o.Name) }

// To names an object of any kind.
func To(apiVersion, kind, namespace, name string) Object {
	return Object{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
}

// Addon names a ManagedClusterAddOn.
func Addon(cluster, name string) Object {
	return To("addon.open-cluster-management.io/v1alpha1", "ManagedClusterAddOn", cluster, name)
}

// Work names a ManifestWork.
func Work(cluster, name string) Object {
	return To("work.open-cluster-management.io/v1", "ManifestWork", cluster, name)
}

// Cluster names a ManagedCluster.
func Cluster(name string) Object {
	return To("cluster.open-cluster-management.io/v1", "ManagedCluster", "", name)
}

// ClusterSet names an Antrea ClusterSet.
func ClusterSet(namespace, name string) Object {
	return To("multicluster.crd.antrea.io/v1alpha2", "ClusterSet", namespace, name)
}

// Deployment names a Deployment.
func Deployment(namespace, name string) Object { return To("apps/v1", "Deployment", namespace, name) }

// ConfigMap names a ConfigMap.
func ConfigMap(namespace, name string) Object { return To("v1", "ConfigMap", namespace, name) }

// Lease names a Lease.
func Lease(namespace, name string) Object {
	return To("coordination.k8s.io/v1", "Lease", namespace, name)
}
