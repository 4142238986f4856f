package verdict

import (
	"cmp"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

const (
	defaultNamespace = "open-cluster-management-agent-addon"
	// installNamespaceAnnotation carries spec.installNamespace through v1beta1.
	installNamespaceAnnotation = "addon.open-cluster-management.io/v1alpha1-install-namespace"
)

// Place is where an add-on keeps its Lease, which has the add-on's name.
type Place struct {
	// Hosted places the Lease on the cluster where this service runs, and not
	// on the managed cluster.
	Hosted    bool
	Namespace string
}

// Locate returns where the add-on keeps its Lease. It returns false for an
// add-on whose health somebody else judges.
func Locate(addon *addonv1alpha1.ManagedClusterAddOn) (Place, bool) {
	if addon.Status.HealthCheck.Mode == addonv1alpha1.HealthCheckModeCustomized {
		return Place{}, false
	}
	return Place{
		Hosted: hostingCluster(addon) != "",
		Namespace: cmp.Or(
			addon.Status.Namespace,
			addon.Spec.InstallNamespace,
			addon.Annotations[installNamespaceAnnotation],
			defaultNamespace,
		),
	}, true
}

func hostingCluster(addon *addonv1alpha1.ManagedClusterAddOn) string {
	return addon.Annotations[addonv1alpha1.HostingClusterNameAnnotationKey]
}
