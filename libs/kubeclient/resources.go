package kubeclient

import "k8s.io/apimachinery/pkg/runtime/schema"

// The OCM resources that services need, in the versions that they speak.
var (
	ManagedClusters         = resource("cluster", "v1", "managedclusters")
	ManifestWorks           = resource("work", "v1", "manifestworks")
	AppliedManifestWorks    = resource("work", "v1", "appliedmanifestworks")
	ManagedClusterAddOns    = resource("addon", "v1alpha1", "managedclusteraddons")
	ClusterManagementAddOns = resource("addon", "v1alpha1", "clustermanagementaddons")
	AddOnTemplates          = resource("addon", "v1alpha1", "addontemplates")
	AddOnDeploymentConfigs  = resource("addon", "v1alpha1", "addondeploymentconfigs")

	// Klusterlets and ClusterManagers exist where stock OCM's operator is installed.
	Klusterlets     = resource("operator", "v1", "klusterlets")
	ClusterManagers = resource("operator", "v1", "clustermanagers")
)

func resource(group, version, name string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: group + ".open-cluster-management.io", Version: version, Resource: name}
}
